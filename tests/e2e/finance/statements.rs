//! Statements, receipts and the closing of months.

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Job, Ledger, Ran, answer, has};

fn kelp() -> Ledger {
    let ledger = Ledger::new("--policy hpc3 --timezone UTC");
    ledger.run("account open kelp --at 2026-01-10").exits(0);
    ledger.run("purchase kelp 20000 --at 2026-02-03 --fund =NSF;7 --order PO-Ω").exits(0);
    let bo = Job { user: "bo".into(), partition: "highmem", ..Job::hour(3, "kelp", "2026-02-28", 5) };
    ledger.import_rows(
        &[Job::hour(1, "kelp", "2026-01-15", 10), Job::hour(2, "kelp", "2026-02-01", 20), bo].map(|job| job.row()),
    );
    ledger
}

fn lines(statement: &Value, section: &str, fields: &[&str]) -> Value {
    let items = statement["items"].as_array().unwrap().iter().filter(|item| item["section"] == section);
    items.map(|item| Value::from_iter(fields.iter().map(|field| item[*field].clone()))).collect()
}

#[test]
fn a_closed_month_keeps_its_bytes_and_what_comes_late_is_booked_after_it() {
    let ledger = kelp();
    let february = ledger.json("statement kelp --from 2026-02-01 --to 2026-03-01");
    has(
        &february,
        json!({ "opening": "99990", "deposits": "20000", "charges": "-25", "closing": "119965", "is_closed": false }),
    );
    let charges = lines(&february, "charges", &["user", "partition", "runs", "amount"]);
    assert_eq!(charges, json!([["bo", "highmem", 1, "-5"], ["ines", "standard", 1, "-20"]]));
    assert_eq!(february["checkpoint"]["root"], ledger.json("audit verify")["root"]);

    let close = ledger.json("close 2026-02");
    let forms = || {
        ledger.run("statement kelp --month 2026-02 --pdf s.pdf").exits(0);
        let texts =
            ["table", "json", "csv"].map(|form| ledger.run(&format!("statement kelp --month 2026-02 --output {form}")));
        (texts.map(|ran| ran.exits(0).stdout), std::fs::read(ledger.path("s.pdf")).unwrap())
    };
    let before = forms();
    assert!(
        before.0[0].contains("Final") && before.0[2].contains("\nclosing,2026-02-28,") && before.1.starts_with(b"%PDF")
    );
    ledger.import_rows(&[Job::hour(4, "kelp", "2026-01-20", 7).row()]);
    ledger.run("grant kelp 100 --at 2026-02-02").exits(0);
    ledger.run("account rename kelp kelp-lab --reason tidy").exits(0);
    assert!(forms() == before);
    has(
        &ledger.json("statement kelp-lab --month 2026-01"),
        json!({ "closing": "99990", "seq": close["entry"], "is_closed": true }),
    );
    has(&ledger.json("close 2026-01"), json!({ "entry": close["entry"], "month": "2026-02" }));

    let march = ledger.json("statement kelp-lab --month 2026-03");
    has(&march, json!({ "opening": "119965", "prior_period": "93", "charges": "0", "closing": "120058" }));
    assert_eq!(
        lines(&march, "prior_period", &["description"]),
        json!([["Charges, of 2026-01"], ["Grant, of 2026-02"]])
    );
    has(
        &ledger.json(&format!("statement kelp --month 2026-03 --as-of {}", close["entry"])),
        json!({ "closing": "119965" }),
    );
    has(
        &ledger.json(&format!("balance kelp --at 2026-03-01 --as-of {}", close["entry"])),
        json!({ "balance": "119965" }),
    );
    has(&ledger.json("balance kelp-lab --at 2026-03-01"), json!({ "balance": "120058" }));
    ledger.run("statement kelp --month 2026-03").exits(1).says("has become kelp-lab");
    ledger.run("balance kelp-lab --as-of 9999").exits(1).says("give an entry from 1");
    ledger.run("statement kelp-lab --from 2026-03-01 --to 2026-03-01").exits(1).says("give a day after");
    ledger.assert_audit_passes();
}

#[test]
fn a_month_stays_open_while_usage_may_be_missing() {
    let ledger = kelp();
    ledger.run("close 2199-01 --override x").exits(1).says("is not over");
    ledger.import_rows(&[Job { partition: "unknown", ..Job::hour(5, "kelp", "2026-02-10", 1) }.row()]);
    let (served, token) = (ledger.serve(""), ledger.token("agent"));
    let swept = json!({ "swept": { "from": "2026-01-01T00:00:00Z", "through": "2026-02-20T00:00:00Z" } });
    assert_eq!(
        answer(served.request(reqwest::Method::POST, "/v1/clusters/tern/sweeps").bearer_auth(token).json(&swept)).0,
        200
    );
    served.stop();
    ledger.run("close 2026-01 --dry-run").exits(0).says("can be closed");
    ledger.write("bad", "{\"jobid\": 9}\n");
    ledger.run("import bad").exits(3);
    let journal = ledger.journal();
    ledger.run("close 2026-02").exits(1).says("rejected rows").says("unpriced").says("tern is reconciled only through");
    assert_eq!(ledger.journal(), journal);

    let close = ledger.json("close 2026-02 --override year-end");
    assert_eq!((&close["override"], close["overridden"].as_array().unwrap().len()), (&json!("year-end"), 3));
    assert_eq!(ledger.items("close").len(), 1);
    ledger.assert_audit_passes();
}

#[test]
fn a_job_that_still_runs_is_an_accrual() {
    let (ledger, first) = (Ledger::new(""), jiff::Timestamp::now().strftime("%Y-%m-01").to_string());
    let month_began: jiff::Timestamp = format!("{first}T00:00:00Z").parse().unwrap();
    let job = Job { start: month_began - jiff::SignedDuration::from_hours(3), ..Job::hour(1, "kelp", &first, 2) };
    let mut start = job.start_message();
    start["time_limit"] = json!(1_000 * 3_600);
    ledger.write("start", start.to_string());
    ledger.run("import start").exits(0);
    let close = ledger.json(&format!("close {}", job.start.strftime("%Y-%m")));
    has(&close["accruals"][0], json!({ "account": "kelp", "job": "1", "accrued": "6", "held": "2000" }));
}

fn purchase_of(ledger: &Ledger) -> Value {
    ledger.items("entries --kind purchase")[0]["seq"].clone()
}

#[test]
fn a_receipt_has_the_sale_and_is_void_once_that_is_reversed() {
    let ledger = kelp();
    let (sale, price) = (purchase_of(&ledger), json!({ "amount": "200", "currency": "USD" }));
    has(
        &ledger.json(&format!("receipt {sale}")),
        json!({ "price": price, "fund": "=NSF;7", "expires": "2027-08-03", "is_reversed": false }),
    );
    ledger.run(&format!("receipt {sale} --output csv")).says("'=NSF;7");
    ledger.run(&format!("reverse {sale} --reason mistake")).exits(0);
    ledger.run(&format!("receipt {sale}")).says("VOID").says("200.00 USD");
    ledger.run("receipt 1").exits(1).says("no sale of credit");
}

mod outside {
    use super::*;

    #[test]
    #[ignore = "needs pdftotext"]
    fn poppler_reads_the_figures_and_names_in_a_statement() {
        let ledger = kelp();
        ledger.run("statement kelp --month 2026-02 --pdf s.pdf").exits(0);
        let read = Ran::of(Command::new("pdftotext").arg("-layout").arg(ledger.path("s.pdf")).arg("-")).exits(0);
        assert_eq!(read.stderr, "");
        read.says("119,965.00")
            .says("fund =NSF;7, order PO-Ω")
            .says(ledger.json("audit verify")["root"].as_str().unwrap());
    }
}

#[test]
fn a_late_run_without_a_price_holds_up_the_next_close_until_that_is_overridden() {
    let ledger = Ledger::new("--policy hpc3");
    let unpriced = |id| Job { partition: "unknown", ..Job::hour(id, "kelp", "2025-01-05", 1) };
    ledger.json("close 2025-01");
    ledger.import_rows(&[unpriced(1).row()]);
    ledger.run("close 2025-02").exits(1).says("unpriced or waiting (1)");
    ledger.json("close 2025-02 --override known");
    ledger.json("close 2025-03");

    // Mending the run that was overridden must not excuse another of its day.
    ledger.import_rows(&[unpriced(2).row(), Job { partition: "standard", seconds: 7_200, ..unpriced(1) }.row()]);
    ledger.run("close 2025-04").exits(1).says("unpriced or waiting (1)");
}
