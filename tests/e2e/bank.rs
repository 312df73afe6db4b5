//! The published figures of the `hpc3` preset, and a bank's ordinary day.

use jiff::{Timestamp, ToSpan};
use serde_json::json;

use crate::harness::{Job, Ledger, has};

fn hpc3() -> Ledger {
    Ledger::new("--policy hpc3")
}

#[test]
fn the_reallocation_table_comes_out() {
    let table = [
        ("up", 70_000, "100000"),
        ("same", 58_000, "75000"),
        ("down", 37_000, "50000"),
        ("two", 15_000, "25000"),
        ("idle", 0, "12500"),
    ];
    let (ledger, mut rows) = (hpc3(), Vec::new());
    for (id, (lab, used, _)) in (1..).zip(table) {
        ledger.json(&format!("account open {lab} --at 2024-01-30"));
        // 30% of the opening grant leads to the table's 75,000.
        rows.push(Job::hour(id, lab, "2024-03-01", 30_000).row());
        rows.extend((used > 0).then(|| Job::hour(id + 10, lab, "2024-09-01", used).row()));
    }
    ledger.import_rows(&rows);

    let turns = ledger.items("reallocate --through 2025-01-30");
    for (lab, used, grant) in table {
        has(&ledger.json(&format!("balance {lab} --at 2024-07-30")), json!({ "granted": "75000" }));
        has(&ledger.json(&format!("balance {lab} --at 2025-01-30")), json!({ "granted": grant, "balance": grant }));
        let turn = turns.iter().find(|turn| turn["account"] == lab).unwrap();
        has(
            turn,
            json!({ "day": "2025-01-30", "used": used.to_string(), "lapsed": (75_000 - used).to_string(), "grant": grant }),
        );
    }
    ledger.assert_audit_passes();
}

#[test]
fn both_conversion_examples_come_out() {
    let ledger = hpc3();
    for (lab, nodes, yearly, half) in
        [("cpu", "48", "399456", "199728"), ("gpus", "32 --gpus-per-node 4", "1331520", "665760")]
    {
        ledger.json(&format!("account open {lab} --at 2024-01-30"));
        let added = ledger.json(&format!("hardware add {lab} --nodes 1 --cores-per-node {nodes} --at 2024-01-30"));
        has(&added["hardware"], json!({ "yearly": yearly, "ends": "2030-01-30" }));
        for (day, converted) in [("2024-01-30", half), ("2024-07-30", half), ("2030-01-29", half), ("2030-01-30", "0")]
        {
            has(&ledger.json(&format!("balance {lab} --at {day}")), json!({ "converted": converted }));
        }
    }
}

#[test]
fn credit_is_spent_in_order_and_a_purchase_is_forfeited() {
    let ledger = hpc3();
    ledger.json("account open kelp --at 2024-01-30");
    ledger.json("hardware add kelp --nodes 1 --cores-per-node 48 --at 2024-01-30");
    let sale = ledger.json("purchase kelp 20000 --at 2024-02-10");
    has(&sale, json!({ "expires": "2025-08-10", "price": { "amount": "200", "currency": "USD" } }));
    ledger.import_rows(&[
        Job::hour(1, "kelp", "2024-03-01", 250_000).row(),
        Job::hour(2, "kelp", "2024-04-01", 54_728).row(),
    ]);

    for (day, converted, granted, purchased) in [
        ("2024-03-01", "199728", "100000", "20000"),
        ("2024-03-02", "0", "49728", "20000"),
        ("2024-04-02", "0", "0", "15000"),
        ("2025-08-09", "199728", "12500", "15000"),
        ("2025-08-10", "199728", "12500", "0"),
    ] {
        let balance = ledger.json(&format!("balance kelp --at {day}"));
        has(&balance, json!({ "converted": converted, "granted": granted, "purchased": purchased, "overdraft": "0" }));
    }
    // The runs came after the forfeit was posted, so a second entry mends it.
    let postings = ledger.items("entries --kind lapse --all").into_iter().map(|entry| entry["postings"][1].clone());
    let forfeits = postings.filter(|posting| posting["book"] == "centre:forfeited");
    assert_eq!(forfeits.map(|posting| posting["amount"].clone()).collect::<Vec<_>>(), ["-5000", "20000"]);
}

#[test]
fn a_start_holds_credit_until_its_end() {
    let ledger = hpc3();
    ledger.json("account open ines --kind personal --at 2025-01-01");
    let job = Job {
        start: Timestamp::from_second(Timestamp::now().as_second()).unwrap() - 1.hour(),
        ..Job::hour(7, "ines", "2025-01-01", 16)
    };
    ledger.write("start.jsonl", job.start_message().to_string());
    ledger.write("end.jsonl", job.end_message().to_string());

    has(&ledger.json("import start.jsonl"), json!({ "held": 1, "charged": 0 }));
    has(&ledger.json("balance ines"), json!({ "balance": "1000", "held": "32", "available": "968" }));
    has(&ledger.json("import end.jsonl start.jsonl"), json!({ "charged": 1, "duplicates": 1 }));
    has(&ledger.json("balance ines"), json!({ "balance": "984", "held": "0", "available": "984" }));
}

#[test]
fn an_unknown_account_is_opened_unfunded_and_keeps_its_history() {
    let ledger = hpc3();
    ledger.import_rows(&[Job::hour(1, "Tidal", "2024-03-01", 500).row()]);
    has(&ledger.items("account list --flagged")[0], json!({ "name": "tidal", "opened": null }));
    has(&ledger.json("balance tidal"), json!({ "history": "500", "balance": "0" }));

    ledger.json("account open tidal --at 2024-04-01");
    has(&ledger.json("balance tidal --at 2024-04-01"), json!({ "history": "500", "granted": "100000" }));
    assert!(ledger.items("account list --flagged").is_empty());
}

#[test]
fn a_wrong_amount_date_or_name_is_refused_and_changes_nothing() {
    let ledger = hpc3();
    ledger.json("account open kelp --at 2024-01-30");
    let before = ledger.journal();
    for (line, code, words) in [
        ("grant kelp 0", 1, "amount: give more than 0"),
        ("grant kelp -5", 1, "amount: give more than 0"),
        ("grant kelp 1,000", 2, "no separators"),
        ("grant kelp 0.0000001", 2, "at most 6 decimals"),
        ("grant kelp 1e99", 2, "amount of SU"),
        ("grant kelp 9999999999999999", 1, "at most 10^12"),
        ("grant kelp 5 --at 2025-02-30", 2, "year-month-day"),
        ("grant kelp 5 --at 01/02/2025", 2, "year-month-day"),
        ("grant kelp 5 --at 2125-01-01", 1, "check the year"),
        ("grant kelp 5 --at 2025-03-01 --expires 2025-03-01", 1, "expires: give a day after"),
        ("grant klep 5", 1, "did you mean kelp?"),
        ("purchase kelp 9999", 1, "smallest purchase for kelp is 10000"),
        ("hardware add kelp --nodes 0 --cores-per-node 4", 1, "nodes: give from 1"),
        ("hardware add kelp --nodes 4000000000 --cores-per-node 4000000000", 1, "nodes: give from 1"),
        ("account open kelp", 1, "open already, since 2024-01-30"),
        ("account open other --kind class", 1, "[gpu, lab, personal]"),
        ("reallocate --through 2099-01-01 --dry-run", 1, "10 years"),
        ("usage --from 2025-02-01 --to 2025-01-01", 1, "swap them"),
        ("init", 1, "holds a ledger already"),
    ] {
        ledger.run(line).exits(code).says(words);
    }
    assert_eq!(ledger.journal(), before);
}

#[test]
fn a_forecast_needs_a_dry_run_and_posts_nothing() {
    let ledger = hpc3();
    ledger.json("account open kelp");
    let (before, next) = (ledger.journal(), ledger.json("balance kelp")["period"]["ends"].as_str().unwrap().to_owned());
    ledger.run(&format!("reallocate --through {next}")).exits(1).says("--dry-run");
    let forecast = ledger.json(&format!("reallocate --through {next} --dry-run"));
    has(&forecast, json!({ "forecast": true, "posted": false }));
    has(&forecast["items"][0], json!({ "day": next, "lapsed": "100000", "grant": "12500" }));
    assert_eq!(ledger.journal(), before);
}

#[test]
fn a_deposit_with_a_key_is_booked_once() {
    let ledger = Ledger::new("");
    ledger.json("account open kelp");
    let first = ledger.json("grant kelp 100 --idempotency-key ticket-7");
    has(
        &ledger.json("grant kelp 100 --idempotency-key ticket-7"),
        json!({ "repeated": true, "entry": first["entry"], "available": "100" }),
    );
    ledger.run("grant kelp 101 --idempotency-key ticket-7").exits(1).says("used for another request");
}

#[test]
fn a_new_policy_prices_only_runs_from_its_day() {
    let ledger = Ledger::new("");
    ledger.write("dear.toml", ledger.run("policy preset default").stdout.replace("core = 1", "core = 2.5"));
    ledger.write("wrong.toml", "[[rates]]\ncores = 1\n");
    ledger.run("policy set wrong.toml").exits(1).says("line 2").says("unknown field `cores`");
    ledger.json("policy set dear.toml --from 2025-03-01");
    ledger.import_rows(&[Job::hour(1, "kelp", "2025-02-28", 10).row(), Job::hour(2, "kelp", "2025-03-01", 10).row()]);

    let days = ledger.items("usage --by day");
    has(&days[0], json!({ "day": "2025-02-28", "charged": "10" }));
    has(&days[1], json!({ "day": "2025-03-01", "charged": "25" }));
    ledger.write("shown.toml", ledger.run("policy show").exits(0).stdout);
    has(&ledger.json("policy set shown.toml"), json!({ "entry": null }));
    ledger.assert_audit_passes();
}

#[test]
fn a_run_that_no_rate_fits_is_kept_as_usage() {
    let ledger = hpc3();
    let counts = ledger.import_rows(&[Job { partition: "quantum", ..Job::hour(1, "kelp", "2025-02-28", 10) }.row()]);
    has(&counts, json!({ "unpriced": 1, "charged": 0, "rejected": 0 }));
    has(&ledger.items("usage")[0], json!({ "runs": 1, "unpriced": 1, "cpu_seconds": 36_000, "charged": "0" }));
    ledger.run("jobs --status unpriced").exits(0).says("no rate in the policy fits");
}
