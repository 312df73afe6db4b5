//! Signing in and out, cookies, headers, and forms from elsewhere.

use super::visit::{Browser, personal_token};
use crate::harness::Ledger;

const POLICY: &str = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; \
                      frame-ancestors 'none'; base-uri 'none'";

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

#[test]
fn cookies_and_headers_are_strict() {
    let ledger = Ledger::new("");
    let token = ledger.token("admin");
    ledger.write("https.toml", "[portal]\nurl = 'https://hourbook.uni.example'");
    for (arguments, name, is_secure) in
        [("", "hourbook_session", false), ("--config https.toml", "__Host-hourbook_session", true)]
    {
        let served = ledger.serve(arguments);
        let browser = Browser::new(&served.url);
        let answer = browser.post("/sign-in", &browser.get("/sign-in").form("/sign-in", &[("token", &token)]));
        let cookie: Vec<_> = answer.header("set-cookie").split("; ").collect();
        assert!(cookie[0].starts_with(&format!("{name}=")), "{cookie:?}");
        assert!(["HttpOnly", "SameSite=Strict", "Path=/"].iter().all(|flag| cookie.contains(flag)), "{cookie:?}");
        assert_eq!(cookie.contains(&"Secure"), is_secure);

        for page in
            [browser.get("/").is(200), browser.get("/nowhere").is(404), Browser::new(&served.url).get("/sign-in")]
        {
            assert_eq!(
                ["content-security-policy", "cache-control", "x-content-type-options", "referrer-policy"]
                    .map(|name| page.header(name)),
                [POLICY, "no-store", "nosniff", "same-origin"]
            );
            assert!(!page.body.contains("<script") && !page.body.contains(" style="));
        }
        served.stop();
    }
}

#[test]
fn signing_out_or_in_again_ends_the_session_itself() {
    let ledger = Ledger::new("");
    let (token, served) = (ledger.token("admin"), ledger.serve(""));
    let (browser, copy) = (Browser::new(&served.url), Browser::new(&served.url));
    let sign_in = browser.get("/sign-in").form("/sign-in", &[("token", &token)]);
    browser.post("/sign-in", &sign_in).is(303);
    copy.cookies.replace(browser.cookies.borrow().clone());
    copy.get("/").is(200);
    browser.post("/sign-in", &sign_in).is(303);
    copy.get("/").is(303);

    copy.cookies.replace(browser.cookies.borrow().clone());
    browser.get("/sign-out").is(405);
    browser.submit("/", "/sign-out", &[]).shows("Sign in");
    copy.get("/").is(303);
}

#[test]
fn a_form_needs_its_sessions_token_and_this_site() {
    let ledger = Ledger::new("");
    let (token, served) = (personal_token(&ledger, "ines"), ledger.serve(""));
    let [browser, other] = [(); 2].map(|()| Browser::signed_in(&served.url, &token));
    let form_of = |browser: &Browser| browser.get("/tokens").form("/tokens", &[("name", "laptop")]);
    let (form, journal) = (form_of(&browser), ledger.journal());

    browser.post("/tokens", &vec![("name".into(), "laptop".into())]).is(403).shows("out of date");
    browser.post("/tokens", &form_of(&other)).is(403);
    for (name, value) in [("origin", "https://other.example"), ("origin", "null"), ("sec-fetch-site", "same-site")] {
        browser.send(browser.posting("/tokens", &form).header(name, value)).is(403).shows("another site");
    }
    Browser::new(&served.url).post("/tokens", &form).is(401).shows("session has ended");
    assert_eq!(ledger.journal(), journal);
    browser.send(browser.posting("/tokens", &form).header("origin", &served.url)).is(303);
    assert_ne!(ledger.journal(), journal);

    let guest = Browser::new(&served.url);
    let sign_in = guest.get("/sign-in").form("/sign-in", &[("token", &token)]);
    Browser::new(&served.url).post("/sign-in", &sign_in).is(403);
    guest.send(guest.posting("/sign-in", &sign_in).header("sec-fetch-site", "cross-site")).is(403);
    guest.get("/").is(303);
}

#[test]
fn signing_in_leads_back_only_to_this_site() {
    let ledger = Ledger::new("");
    let (token, served) = (ledger.token("admin"), ledger.serve(""));
    let browser = Browser::new(&served.url);
    let page = browser.get(browser.get("/jobs?user=ines").header("location"));
    let form = page.form("/sign-in", &[("token", &token)]);
    assert_eq!(browser.post("/sign-in", &form).header("location"), "/jobs?user=ines");

    for next in ["https://other.example", "//other.example", "/\\other.example", "/\t/other.example", "other.example"] {
        let changed = form.iter().map(|(name, value)| (name.clone(), if name == "next" { next } else { value }.into()));
        assert_eq!(browser.post("/sign-in", &changed.collect()).header("location"), "/", "{next}");
        let query = serde_urlencoded::to_string([("next", next)]).unwrap();
        assert_eq!(browser.get(&format!("/sign-in?{query}")).header("location"), "/", "{next}");
    }
}

#[test]
fn serve_has_neither_the_demos_link_nor_its_switch() {
    let ledger = Ledger::new("");
    let (token, served) = (ledger.token("admin"), ledger.serve(""));
    let browser = Browser::signed_in(&served.url, &token);
    let form = browser.get("/").lacks("View as").form("/sign-out", &[("login", "alder")]);
    browser.post("/demo/role", &form).is(404);
    browser.get("/demo?key=").is(404);
}

#[test]
fn the_service_starts_while_its_provider_is_broken_but_not_with_wrong_settings() {
    let (ledger, no_provider) = (Ledger::new(""), Ledger::new(""));
    let (oidc, url) = ("[portal.oidc]\nclient_id = 'hourbook'\n", "[portal]\nurl = 'https://hourbook.uni.example'\n");
    let no_provider = no_provider.serve("");
    for (settings, words) in [
        (format!("{oidc}issuer = '{}'", no_provider.url), "also give url"),
        (format!("{url}{oidc}issuer = 'http://id.uni.example'"), "must be https"),
        (format!("{url}{oidc}issuer = '{}'\nclient_secret_file = 'gone'", no_provider.url), "cannot read gone"),
        ("[portal]\nurl = 'https://uni.example/hourbook'".into(), "without a path"),
    ] {
        ledger.write("wrong.toml", settings);
        ledger.run("serve --listen 127.0.0.1:0 --config wrong.toml").exits(1).says(words);
    }

    ledger.write("broken.toml", format!("{url}{oidc}issuer = '{}'", no_provider.url));
    let served = ledger.serve("--config broken.toml");
    let browser = Browser::new(&served.url);
    browser.get("/sign-in").is(200).shows("Sign in with your institution");
    browser.get("/sign-in/start").is(502).shows("Try again in a few minutes");
    served.process.wait_for("discovery failed");
    browser.get("/sign-in/return?code=a&state=b").is(401).shows("another browser");
}
