//! A researcher's pages: home, an account, jobs, the calculator and tokens.

use jiff::{Timestamp, ToSpan};
use reqwest::Method;

use super::visit::{Browser, personal_token};
use crate::harness::{Job, Ledger, answer, days_ago};

/// On `lab`, `ines` has run jobs 1 to 12 of 100 cores for an hour, and on `other`, `omar` has run job 13.
fn ledger_with_jobs(policy: &str) -> Ledger {
    let ledger = Ledger::new(&format!("--policy {policy} --timezone UTC"));
    ledger.write("tree.cfg", "Cluster - 'tern'\nParent - 'root'\nAccount - 'lab'\nParent - 'lab'\nUser - 'ines'\n");
    ledger.run("account import tree.cfg").exits(0);
    let job = |id: u32| Job {
        start: Timestamp::now() - (30 + i64::from(id)).hours(),
        ..Job::hour(id, "lab", "2026-01-01", 100)
    };
    let others = Job { account: "other", user: "omar".into(), ..job(13) };
    ledger.import_rows(&(1..=12).map(job).chain([others]).map(|job| job.row()).collect::<Vec<_>>());
    ledger
}

#[test]
fn a_researcher_finds_their_figures_and_nobody_elses() {
    let ledger = ledger_with_jobs("hpc3");
    ledger.run(&format!("account open lab --at {}", days_ago(20))).exits(0);
    let (token, served) = (personal_token(&ledger, "ines"), ledger.serve(""));
    let browser = Browser::signed_in(&served.url, &token);
    browser.get("/").is(200).shows("lab 98,800.00 1,200.00 1,200.00").lacks("omar");
    let account =
        browser.get("/accounts/lab").shows("Available SU 98,800.00").shows("SU a day 57.14 over the last 21 days");
    let account = account.shows("Period's grant 98,800.00").shows("ines 1,200.00 100.0%");
    assert!(account.body.contains("The balance was 100,000.00 SU") && account.body.contains("line forecast"));
    let next =
        account.body.split_once("rel=\"next\" href=\"").unwrap().1.split_once('"').unwrap().0.replace("&amp;", "&");
    browser.get(&next).shows("11 100.00").shows("12 100.00").lacks("10 100.00");
    browser
        .get("/jobs/1")
        .is(200)
        .shows("Charged 100.00 SU")
        .shows(ledger.items("explain 1")[0]["arithmetic"].as_str().unwrap());

    let month = &days_ago(20)[..7];
    assert!(browser.get(&format!("/accounts/lab/statements/{month}.pdf")).is(200).body.starts_with("%PDF"));
    let csv = browser.get(&format!("/accounts/lab/statements/{month}.csv")).is(200).body;
    assert_eq!(csv, ledger.run(&format!("statement lab --month {month} --output csv")).stdout);

    for page in [
        "/accounts/other",
        "/jobs/13",
        "/accounts/other/statements/2026-01.pdf",
        "/accounts/other/statements/2026-01.csv",
    ] {
        browser.get(page).is(404);
    }
    browser.get("/jobs?account=other").shows("No jobs match");
    browser.get("/accounts").shows("lab").lacks("other");

    let history =
        |name| answer(served.request(Method::GET, &format!("/v1/accounts/{name}/history")).bearer_auth(&token));
    assert_eq!(history("other").0, 404);
    let items = history("lab").1["items"].as_array().unwrap().clone();
    for item in [&items[69], &items[70], &items[89], &items[90]] {
        assert_eq!(
            item["balance"],
            ledger.json(&format!("balance lab --at {}", item["day"].as_str().unwrap()))["balance"]
        );
    }

    browser.get("/calculator?account=lab&ntasks=8&time=2:00:00&qos=").shows("may run").shows("Cost in SU 16.00");
    browser.get("/calculator?account=lab&time=20-0").shows("would be refused").shows("nearest request");
    let mistyped = browser.get("/calculator?account=lab&time=soon").is(200);
    assert!(mistyped.body.contains("role=\"alert\"") && mistyped.body.contains("value=\"soon\""));
}

#[test]
fn where_use_is_only_tracked_no_negative_balance_is_shown() {
    let ledger = ledger_with_jobs("nyu");
    ledger.json("account open lab --at 2020-01-01");
    let (served, used) = (ledger.serve(""), ledger.json("balance lab")["overdraft"].clone());
    assert_ne!(used, "0");
    for token in [personal_token(&ledger, "ines"), ledger.token("inspector")] {
        let browser = Browser::signed_in(&served.url, &token);
        for page in ["/", "/accounts", "/accounts/lab"] {
            browser.get(page).is(200).shows("SU used").lacks("Available").lacks(" -1");
        }
    }
    Browser::signed_in(&served.url, &personal_token(&ledger, "newcomer")).get("/").shows("You are in no account yet");
}

#[test]
fn markup_in_names_stays_text() {
    let ledger = Ledger::new("--policy hpc3");
    let (start, user) = (Timestamp::now() - 30.hours(), "<i>\"ines".into());
    // No rate fits this partition, so the run is unpriced.
    ledger.import_rows(&[Job { start, user, partition: "<i>part", ..Job::hour(1, "<i>a/b?c", "2026-01-01", 1) }.row()]);
    let served = ledger.serve("");
    let (browser, account) = (Browser::signed_in(&served.url, &ledger.token("admin")), "/accounts/%3Ci%3Ea%2Fb%3Fc");
    assert!(browser.get("/").shows("unpriced").body.contains(&format!("href=\"{account}\"")));
    for page in ["/", "/accounts", account, "/jobs", "/jobs/1", "/jobs/%3Ci%3E", "/calculator?account=%22%3E%3Ci%3Ea"] {
        let page = browser.get(page).shows("<i>");
        assert!(!page.body.contains("<i>"), "{}", page.body);
    }
}

#[test]
fn a_token_is_shown_once_even_after_a_double_click_and_a_refused_form_keeps_its_input() {
    let ledger = Ledger::new("");
    let (token, served) = (personal_token(&ledger, "ines"), ledger.serve(""));
    let browser = Browser::signed_in(&served.url, &token);
    let form = browser.get("/tokens").form("/tokens", &[("name", "laptop"), ("days", "7")]);
    (0..2).for_each(|_| _ = browser.post("/tokens", &form).is(303));
    let text = browser.get("/tokens").text();
    let second = Browser::signed_in(&served.url, text.split(' ').find(|word| word.starts_with("hb_")).unwrap());
    browser.get("/tokens").shows("laptop").lacks("hb_");

    let refused = browser.submit("/tokens", "/tokens", &[("name", "laptop"), ("days", "30")]).is(200);
    for kept in ["role=\"alert\"", "value=\"laptop\"", "value=\"30\" selected"] {
        assert!(refused.body.contains(kept), "{kept} in {}", refused.body);
    }
    assert!(!browser.get("/tokens").body.contains("role=\"alert\""));

    browser.confirm("/tokens", "/tokens/laptop/revoke", &[]).shows("laptop is revoked");
    second.get("/").is(303);
}
