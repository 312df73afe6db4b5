//! Finance's pages.

use serde_json::json;

use super::visit::Browser;
use crate::harness::{Job, Ledger, has};

const POLICY: &str = "[[rates]]\npartitions = ['standard']\ncore = 1\n[purchase]\nprice_per_su = 0.01
    [finance]\nfiscal_year_starts = 7\nusage_price_per_su = 0.02
    [finance.codes]\nreceivable = 1200\nprepaid = 2400\nearned = 4100\nbilled = 4200";

/// In January 2025 kelp uses 400 of 1,000 prepaid SU, and reef 1,500 on account.
fn january() -> Ledger {
    let ledger = Ledger::unmade();
    ledger.write("policy.toml", POLICY);
    for line in [
        "init --policy policy.toml",
        "account open science --at 2025-01-01",
        "account open kelp --parent science --at 2025-01-01",
        "account open reef --parent science --at 2025-01-01",
        "purchase kelp 1000 --fund =<i>NSF</i> --at 2025-01-02",
    ] {
        ledger.run(line).exits(0);
    }
    ledger
        .import_rows(&[Job::hour(1, "kelp", "2025-01-10", 400).row(), Job::hour(2, "reef", "2025-01-11", 1_500).row()]);
    ledger
}

#[test]
fn reports_and_files_are_those_of_the_command_line_and_an_auditor_only_looks() {
    let ledger = january();
    ledger.run("close 2025-01").exits(0);
    let (token, served) = (ledger.token("auditor"), ledger.serve(""));
    let browser = Browser::signed_in(&served.url, &token);
    browser.get("/finance").is(200).shows("2025-01 Closed USD 0.00 0.00 10.00 4.00 0.00 0.00 6.00");
    browser.get("/finance?by=year").shows("FY2025 Open USD 0.00 0.00 10.00 4.00");
    browser.get("/finance/costs").shows("science USD 34.00 4.00 0.00 30.00");
    assert!(!browser.get("/finance/costs?by=fund").shows("=<i>NSF</i> USD 4.00").body.contains("<i>"));
    assert!(browser.get("/finance/costs.csv?by=fund").body.contains("\n'=<i>NSF</i>,USD,10.00,4.00,"));
    assert!(browser.get("/finance/roll-forward.csv").body.contains(",USD,0.00,0.00,10.00,4.00,0.00,0.00,6.00,true,"));
    browser.get("/finance/invoices").shows("Invoice 1 (PDF) reef – 2025-01").shows("30.00 USD");
    for paper in ["/finance/invoices/1", "/finance/invoices.pdf"] {
        assert!(browser.get(paper).is(200).body.starts_with("%PDF-"));
    }
    for (address, command) in [
        ("general-ledger?from=2025-01&through=2025-01", "finance general-ledger --month 2025-01 --output csv"),
        ("entries?format=hledger&from=&through=2025-01-31", "export --format hledger --to 2025-02-01"),
    ] {
        assert_eq!(browser.get(&format!("/finance/exports/{address}")).body, ledger.run(command).exits(0).stdout);
    }
    browser.get("/finance/months").shows("January 2025").lacks("Close a month");
    browser.get("/finance/purchases").shows("fund =<i>NSF</i>").lacks("Record a purchase");
}

#[test]
fn a_month_closes_only_once_confirmed_and_with_a_reason_if_it_is_blocked() {
    let ledger = january();
    ledger.import_rows(&[Job { partition: "gpu", ..Job::hour(3, "kelp", "2025-01-12", 1) }.row()]);
    let (token, served) = (ledger.token("finance"), ledger.serve(""));
    let (browser, before) = (Browser::signed_in(&served.url, &token), ledger.journal());
    let (page, action) = ("/finance/close?month=2025-01", "/finance/close");
    browser.get(page).is(200).shows("Runs are unpriced or waiting (1)").shows("Nothing to accrue");
    let unconfirmed = browser.submit(page, action, &[("override", "year end")]).shows("Tick this to close");
    assert!(unconfirmed.body.contains("value=\"year end\""));
    browser.submit(page, action, &[("confirmed", "true")]).shows("2025-01 cannot close");
    assert_eq!(ledger.journal(), before);
    let closed = browser.submit(page, action, &[("override", "year end"), ("confirmed", "true")]);
    closed.shows("January 2025 is closed.").shows("token:finance year end");
    browser.get(page).shows("is closed already");
}

#[test]
fn the_kept_books_follow_every_change_as_a_fresh_reading_would() {
    let ledger = january();
    let (token, served) = (ledger.token("finance"), ledger.serve(""));
    let (browser, form) = (Browser::signed_in(&served.url, &token), "/finance/purchases");
    let reports = |browser: &Browser| {
        ["roll-forward.csv", "costs.csv?by=account"].map(|file| browser.get(&format!("/finance/{file}")).is(200).body)
    };
    let mut last = reports(&browser);
    let refused = browser.submit(form, form, &[("account", "kelpp"), ("amount", "2,000")]).shows("did you mean kelp");
    assert!(refused.body.contains("value=\"2,000\""));
    browser
        .submit(form, form, &[("account", "kelp"), ("amount", "2,000"), ("at", "2025-02-03")])
        .shows("bought 2,000.00");
    has(&ledger.items("finance roll-forward")[1], json!({ "sold": "20.00" }));
    ledger.import_rows(&[Job::hour(3, "kelp", "2025-02-12", 100).row()]);
    ledger.write("new.toml", POLICY.replace("0.02", "0.03"));
    for line in [
        "close 2025-01",
        "account rename reef atoll --reason moved",
        "transfer kelp atoll 200 --reason shared",
        "policy set new.toml --from 2025-01-01 --reason dearer",
    ] {
        ledger.run(line).exits(0);
        assert_ne!(std::mem::replace(&mut last, reports(&browser)), last, "{line}");
    }
    served.stop();
    let served = ledger.serve("");
    assert_eq!(reports(&Browser::signed_in(&served.url, &token)), last);
}

#[test]
fn finance_takes_a_month_from_payers_to_payments() {
    let ledger = crate::finance::billing::recharge();
    let (token, served) = (ledger.token("finance"), ledger.serve(""));
    let (browser, acme) = (Browser::signed_in(&served.url, &token), "/accounts/acme/billing");
    browser.submit(acme, "/accounts/acme/payers", &[("payers", "A=60\r\nB=30")]).shows("make 90");
    browser.submit(acme, "/accounts/acme/payers", &[("payers", "<b>A</b>=100")]).shows("<b>A</b> 100%");
    let details = [("fund", "<b>A</b>"), ("address", "Acme\r\n1 Road"), ("order", "PO-9")];
    browser.submit(acme, "/accounts/acme/addressee", &details).shows("PO-9 Acme, 1 Road");
    let fee = [("reason", "Support"), ("price", "1,000"), ("at", "2025-01-05")];
    browser.submit(acme, "/accounts/acme/charges", &fee).shows("1,000.00 USD");
    let rows = [("csv", "account\tmeter\tlevel\tdate\nacme\tstorage\t3T\t2025-01-01"), ("check", "true")];
    let checked =
        browser.submit("/finance/meters", "/finance/readings", &rows).shows("Found 1 new reading").lacks("3 TB");
    assert!(checked.body.contains("acme\tstorage\t3T"));
    browser.submit("/finance/meters", "/finance/readings", &rows[..1]).shows("3 TB");

    browser.get("/finance/close?month=2025-01").shows("Invoice 1 acme <b>A</b> 2025-01").shows("1,151.00 USD");
    browser.submit("/finance/close?month=2025-01", "/finance/close", &[("confirmed", "true")]).shows("Archive (zip)");
    assert!(browser.get("/finance/archive.zip?from=&through=2025-01").is(200).body.starts_with("PK"));
    let invoice = "/finance/invoices/1/payments";
    browser.submit(invoice, invoice, &[("amount", "2000")]).shows("cannot be overpaid");
    browser.submit(invoice, invoice, &[("amount", "83")]).shows("Outstanding 1,000.00 USD");
    browser.confirm(invoice, "/finance/reversals", &[("reason", "It bounced")]).shows("Outstanding 1,083.00 USD");
    browser.confirm(invoice, "/finance/invoices/1/write-offs", &[("reason", "Gone")]).shows("Outstanding 0.00 USD");
    let paid = [("csv", "invoice,amount,date\n2,40.80,2025-02-03\n3,7.20,2025-02-03")];
    browser.submit("/finance/payments", "/finance/payments", &paid).shows("2 new payments for 48.00 USD");
    browser.get("/finance/receivables").shows("Not overdue 20.00 USD").lacks("Invoice 2");
    ledger.assert_audit_passes();
}
