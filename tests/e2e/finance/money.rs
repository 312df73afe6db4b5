//! The finance reports, through the command line and REST.

use std::fs;

use reqwest::Method;
use serde_json::json;

use crate::harness::{Job, Ledger, answer, has};

const POLICY: &str = "[[rates]]\ncore = 1\n[purchase]\nprice_per_su = 0.01
    [finance]\norganisation = 'Tern Computing'\nfiscal_year_starts = 7\nusage_price_per_su = 0.02
    payment_terms = 'Pay within 30 days.'";
const CODES: &str = "[finance.codes]\nreceivable = '01-1200'\nprepaid = 2400\nearned = 4100\nbilled = 4200";

/// In January 2025 kelp uses 400 of 1,000 prepaid SU and reef 1,500 on account. The month is closed.
fn january(codes: &str) -> (Ledger, u64) {
    let ledger = Ledger::unmade();
    ledger.write("policy.toml", format!("{POLICY}\n{codes}"));
    for line in [
        "init --policy policy.toml",
        "account open science --at 2025-01-01",
        "account open kelp --parent science --at 2025-01-01",
        "account open reef --parent science --at 2025-01-01",
        "purchase kelp 1000 --fund =cmd(),\"x\" --at 2025-01-02",
    ] {
        ledger.run(line).exits(0);
    }
    ledger
        .import_rows(&[Job::hour(1, "kelp", "2025-01-10", 400).row(), Job::hour(2, "reef", "2025-01-11", 1_500).row()]);
    ledger.run("close 2025-01").exits(0);
    let close = ledger.items("entries --kind close")[0]["seq"].as_u64().unwrap();
    (ledger, close)
}

#[test]
fn a_closed_months_files_are_the_same_bytes_whatever_follows() {
    let (ledger, close) = january(CODES);
    let files = || {
        let lists = ["roll-forward", "costs --by department,fund", "general-ledger", "invoices"];
        let reports = lists.map(|list| format!("{list} --month 2025-01")).into_iter().chain(["invoice 1".into()]);
        let forms =
            reports.flat_map(|report| ["table", "json", "csv"].map(|form| format!("finance {report} --output {form}")));
        let mut files: Vec<_> = forms.map(|line| ledger.run(&line).exits(0).stdout.into_bytes()).collect();
        for report in ["invoice 1", "invoices --month 2025-01"] {
            ledger.run(&format!("finance {report} --pdf it.pdf")).exits(0);
            files.push(fs::read(ledger.path("it.pdf")).unwrap());
            assert!(files.last().unwrap().starts_with(b"%PDF-"));
        }
        files
    };
    let before = files();

    ledger.import_rows(&[Job::hour(3, "kelp", "2025-01-12", 100).row()]);
    ledger.write("new.toml", format!("{POLICY}\n{CODES}").replace("Tern", "Auk").replace("2400", "2500"));
    for line in [
        "grant reef 500 --at 2025-01-05",
        "account rename reef atoll --reason moved",
        "policy set new.toml --from 2025-01-01 --reason renamed",
        "close 2025-02",
    ] {
        ledger.run(line).exits(0);
    }
    assert!(files() == before);

    let rolls = ledger.items("finance roll-forward --to 2025-03-01");
    has(&rolls[0], json!({ "sold": "10.00", "earned": "4.00", "closing": "6.00", "closed": true, "seq": close }));
    has(&rolls[1], json!({ "period": "2025-02", "opening": "6.00", "earned": "1.00", "closing": "5.00" }));
    let years = ledger.items("finance roll-forward --by year");
    has(&years[0], json!({ "period": "FY2025", "to": "2025-07-01", "earned": "5.00", "closed": false }));
    let schools = ledger.items("finance costs --by school");
    has(&schools[0], json!({ "school": "science", "billed": "20.00", "cost": "25.00", "granted_value": "5.00" }));
    let bills = ledger.items("finance invoices --account atoll");
    has(&bills[0], json!({ "number": 1, "account": "reef", "total": "30.00", "issuer": "Tern Computing" }));
    has(&bills[1], json!({ "number": 2, "account": "atoll", "total": "-10.00", "kind": "credit_note" }));
    assert!(ledger.items("finance invoices --account kelp").is_empty());
    assert!(ledger.run("finance invoice 2").stdout.contains("Computing in January 2025, corrected"));
    ledger.assert_audit_passes();
}

#[test]
fn the_upload_needs_its_codes_and_keeps_text_as_text() {
    let (ledger, close) = january("");
    let upload = "finance general-ledger --month 2025-01 --output csv";
    let refused = ledger.run(upload).exits(1).says("no account code for billed, earned, prepaid, receivable");
    assert_eq!(refused.stdout, "");
    ledger.write("new.toml", format!("{POLICY}\n{CODES}"));
    ledger.run("policy set new.toml --reason codes").exits(0);
    let fund = r#""'=cmd(),""x""""#;
    let expected = format!(
        "month,date,code,head,debit,credit,currency,account,fund,description,closed,seq
2025-01,2025-01-31,01-1200,receivable,10.00,0.00,USD,kelp,{fund},Prepaid credit sold,true,{close}
2025-01,2025-01-31,2400,prepaid,0.00,10.00,USD,kelp,{fund},Prepaid credit sold,true,{close}
2025-01,2025-01-31,2400,prepaid,4.00,0.00,USD,kelp,{fund},Prepaid credit used,true,{close}
2025-01,2025-01-31,4100,earned,0.00,4.00,USD,kelp,{fund},Prepaid credit used,true,{close}
2025-01,2025-01-31,01-1200,receivable,30.00,0.00,USD,reef,,Usage billed for 2025-01 on invoice 1,true,{close}
2025-01,2025-01-31,4200,billed,0.00,30.00,USD,reef,,Usage billed for 2025-01 on invoice 1,true,{close}
"
    );
    assert_eq!(ledger.run(upload).exits(0).stdout, expected);
    assert!(ledger.run("finance costs --output csv").exits(0).stdout.contains(fund));

    ledger.run("purchase reef 100 --fund=-42 --at 2025-02-02").exits(0);
    ledger.run("finance general-ledger --month 2025-02 --output csv").exits(0).says(",reef,'-42,");
}

#[test]
fn rest_pages_its_lists_and_says_what_is_wrong_with_a_question() {
    let (ledger, close) = january(CODES);
    let (token, served) = (ledger.token("finance"), ledger.serve(""));
    let get = |route: &str| answer(served.request(Method::GET, route).bearer_auth(&token));
    let (_, first) = get("/v1/general-ledger?to=2025-02-01&limit=4");
    let (_, rest) = get(&format!("/v1/general-ledger?to=2025-02-01&cursor={}", first["next"].as_str().unwrap()));
    has(&rest, json!({ "seq": close, "next": null }));
    assert_eq!([&first, &rest].map(|page| page["items"].as_array().unwrap().len()), [4, 2]);
    for (route, words) in [
        ("/v1/roll-forward?from=2025-01-15", "give a first, such as 2025-01-01"),
        ("/v1/roll-forward?from=2025-02-01&to=2025-02-01", "give one after 2025-02-01"),
        ("/v1/costs?by=colour", "school department"),
        ("/v1/invoices?account=kelpp", "did you mean kelp"),
        ("/v1/invoices/2", "they run from 1 to 1"),
    ] {
        let (status, problem) = get(route);
        assert!(
            (400..500).contains(&status) && problem["detail"].as_str().unwrap().contains(words),
            "{route}: {problem}"
        );
    }
    served.stop();
}
