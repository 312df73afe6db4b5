//! The pages of administration.

use std::fs;

use reqwest::Method;
use serde_json::json;

use super::visit::Browser;
use crate::{
    credit::units::two_units,
    harness::{HEADER, Job, Ledger, Served, has},
};

const POLICY: &str = "[[rates]]\npartitions = ['standard']\ncore = 1\n";

fn as_admin() -> (Ledger, Served, Browser) {
    let ledger = Ledger::unmade();
    ledger.write("policy.toml", POLICY);
    ledger.run("init --policy policy.toml").exits(0);
    let token = ledger.token("admin");
    let served = ledger.serve("");
    let browser = Browser::signed_in(&served.url, &token);
    (ledger, served, browser)
}

#[test]
fn an_account_is_opened_found_and_given_credit_and_hardware() {
    let (ledger, served, browser) = as_admin();
    let (accounts, hardware) = ("/admin/accounts", "/admin/hardware");
    for name in ["kelp", "reef"] {
        browser.submit(accounts, "/admin/accounts/new", &[("name", name)]).shows(&format!("{name} is open"));
    }
    let grant = |amount| {
        let typed = [("account", "kelp"), ("amount", amount), ("reason", "<b>pilot</b>")];
        browser.submit("/admin/deposits", "/admin/grants", &typed)
    };
    assert!(grant("1,5").shows("commas only between thousands").body.contains("value=\"&lt;b&gt;pilot&lt;/b&gt;\""));
    assert!(!grant("1,500").shows("kelp 1,500.00").shows("<b>pilot</b>").body.contains("<b>"));
    browser.get("/admin/accounts?search=EL").shows("kelp 1,500.00").lacks("reef");

    let nodes =
        [("account", "kelp"), ("nodes", "4"), ("cores_per_node", "64"), ("asset", "rack/7"), ("price", "9,000")];
    browser.submit(hardware, hardware, &nodes).shows("rack/7 kelp 64 cores 4 of 4");
    let removal = [("asset", "rack/7"), ("nodes", "1"), ("reason", "burnt")];
    browser.confirm(hardware, "/admin/hardware/removals", &removal).shows("3 of 4");
    has(&ledger.items("hardware list")[0], json!({ "in_service": 3 }));

    let auditor = Browser::signed_in(&served.url, &ledger.token("auditor"));
    for view in ["", "/warnings", "/accounts", "/deposits", "/hardware", "/policy", "/rejected", "/unpriced", "/roles"]
    {
        let page = auditor.get(&format!("/admin{view}")).is(200).lacks("Contacts");
        assert_eq!(page.body.matches("method=\"post\"").count(), 1, "{view} has a form other than the sign-out");
    }
}

#[test]
fn a_policy_is_set_only_as_its_difference_was_shown_and_then_prices_what_waited() {
    let (ledger, _served, browser) = as_admin();
    ledger.import_rows(&[Job { partition: "gpu", ..Job::hour(7, "kelp", "2025-01-12", 10) }.row()]);
    let (policy, unpriced) = ("/admin/policy", "/admin/unpriced");
    browser.get("/admin").shows("Unpriced runs 1");
    browser.confirm(unpriced, unpriced, &[("reason", "new rates")]).shows("No run could be priced");
    browser.submit(policy, policy, &[("toml", "[[ratez]]")]).shows("unknown field").shows("[[ratez]]");

    let text = |rate| format!("{POLICY}[[rates]]\npartitions = ['gpu']\ncore = {rate}\n");
    let shown =
        browser.submit(policy, policy, &[("toml", &text(2)), ("from", "2025-01-01")]).shows("rates[gpu].core – 2");
    let seen = shown.body.split_once("name=\"confirmed\" value=\"").unwrap().1.split_once('"').unwrap().0;
    let confirm = |rate| {
        browser.post(policy, &shown.form(policy, &[("toml", &text(rate)), ("from", "2025-01-01"), ("confirmed", seen)]))
    };
    confirm(9).is(200).shows("rates[gpu].core – 9");
    assert_eq!(ledger.items("policy list").len(), 1);
    confirm(2).is(303);
    browser.get(policy).shows("1 Jan 2025 In force");
    browser
        .confirm(unpriced, unpriced, &[("reason", "new rates")])
        .shows("Priced 1 run, at 20.00 SU")
        .shows("None are");
}

#[test]
fn rejected_rows_are_retried_or_dismissed() {
    let (ledger, _served, browser) = as_admin();
    // Read as UTC, a time in Tokyo lies ahead.
    let (now, page) = (jiff::Timestamp::now(), "/admin/rejected");
    let in_tokyo = now.in_tz("Asia/Tokyo").unwrap().strftime("%FT%T").to_string();
    let early = format!("tern|1|1|ines|kelp|standard|normal|COMPLETED|{in_tokyo}|{in_tokyo}|{in_tokyo}|0|120|n1|cpu=1");
    let garbled = Job::hour(2, "kelp", "2025-01-12", 1).row().replace("|3600|", "|x|");
    ledger.write("rows.txt", format!("{HEADER}\n{early}\n{garbled}\n"));
    ledger.run("import rows.txt").exits(3);
    browser
        .submit(page, "/admin/rejected/retry", &[("timezone", "Asia/Tokyo")])
        .shows("1 charged")
        .shows("1 still rejected");
    browser.confirm(page, "/admin/rejected/dismissal", &[]).shows("This is needed");
    browser.confirm(page, "/admin/rejected/dismissal", &[("reason", "noise")]).shows("No rejected rows");
}

#[test]
fn people_get_and_lose_roles_tokens_and_contacts() {
    let (ledger, served, browser) = as_admin();
    let (roles, contacts) = ("/admin/roles", "/admin/contacts");
    let given = [("user", "noor"), ("role", "approver"), ("reason", "runs the nodes"), ("of", "credit")];
    browser.confirm(roles, roles, &given[..3]).shows("Name what they approve");
    browser.confirm(roles, roles, &given).shows("noor has the role approver:credit");
    let issued = browser.submit("/admin/tokens", "/admin/tokens", &[("user", "noor"), ("name", "first")]).text();
    let token = issued.split(' ').find(|word| word.starts_with("hb_")).unwrap();
    Browser::signed_in(&served.url, token).get("/").shows("noor");
    browser.confirm(roles, roles, &[("held", "false"), ("reason", "left")]).lacks(token).shows("Nobody has a role");

    browser
        .submit(contacts, contacts, &[("user", "noor"), ("name", "<i>N</i>"), ("email", "noor@example.edu")])
        .shows("<i>N</i>");
    has(&ledger.items("contact list")[0], json!({ "email": "noor@example.edu" }));
    browser.confirm(contacts, "/admin/contacts/erasure", &[]).shows("No contacts yet");
}

#[test]
fn an_audit_of_the_folder_leaves_its_verdict_and_does_without_if_it_cannot() {
    let (ledger, served, browser) = as_admin();
    browser.get("/admin").shows("No audit is on record");
    let (token, note) = (ledger.token("inspector"), ledger.data().join("last-audit.json"));
    let metrics = || served.request(Method::GET, "/metrics").bearer_auth(&token).send().unwrap().text().unwrap();
    let before = ledger.journal();
    ledger.assert_audit_passes();
    has(&ledger.json("status")["last_audit"], json!({ "ok": true, "entries": before.lines().count() }));
    browser.get("/admin").shows("Passed");
    assert!(metrics().contains("hourbook_last_audit_ok 1"));

    ledger.write("rows.txt", format!("{HEADER}\n{}\n", Job::hour(1, "kelp", "2025-01-12", 10).row()));
    ledger.run("audit verify --against rows.txt").exits(1);
    browser.get("/admin").shows("Failed: ");
    assert!(metrics().contains("hourbook_last_audit_ok 0"));

    // Unlike permissions, this stops root too.
    fs::remove_file(&note).unwrap();
    fs::create_dir(&note).unwrap();
    ledger.run("audit verify").exits(0).says("The verdict is not noted");
    assert_eq!(ledger.journal(), before);
}

#[test]
fn a_unit_is_awarded_extended_and_shown_apart() {
    let ledger = two_units();
    let token = ledger.token("admin");
    let served = ledger.serve("");
    let browser = Browser::signed_in(&served.url, &token);
    browser.get("/accounts/kelp").shows("900.00").shows("gpu-hour");
    browser.get("/accounts/kelp?unit=gpu-hour").shows("45.00").lacks("900.00");

    let whose = [("account", "reef"), ("unit", "gpu-hour")];
    let award = [("amount", "7"), ("each_period", "true"), ("at", "2025-01-01"), ("expires", "2025-07-01")];
    browser.submit("/admin/deposits", "/admin/grants", &[&whose[..], &award].concat()).is(200);
    browser.submit("/admin/deposits", "/admin/extensions", &[&whose[..], &[("until", "2025-11-01")]].concat()).is(200);
    has(&ledger.json("balance reef --unit gpu-hour --at 2025-10-31"), json!({ "granted": "7" }));
}
