//! Signing in and out, cookies, headers, and forms from elsewhere.

use super::visit::Browser;
use crate::harness::Ledger;

#[test]
fn a_token_signs_in_until_it_is_revoked_and_the_api_takes_no_cookie() {
    let ledger = Ledger::new("");
    let (token, served) = (ledger.token("finance"), ledger.serve(""));
    let stranger = Browser::new(&served.url);
    assert_eq!(stranger.get("/").is(303).header("location"), "/sign-in");
    stranger.submit("/sign-in", "/sign-in", &[("token", "hb_wrong")]).is(401).shows("unknown, expired or revoked");
    stranger.get("/nowhere").is(404).shows("There is no page at this address");

    let browser = Browser::signed_in(&served.url, &token);
    browser.get("/").is(200).shows("token:finance").lacks("Tokens");
    for route in ["/v1/me", "/v1/nothing", "/metrics"] {
        assert_eq!(browser.get(route).is(401).header("content-type"), "application/problem+json");
    }
    ledger.run("token revoke finance").exits(0);
    browser.get("/").is(303);
}
