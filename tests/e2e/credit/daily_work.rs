//! What happens to accounts and their hardware, through the command line.

use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};

use crate::harness::{Job, Ledger, has};

/// Two labs under `hpc3`, whose first periods run from 30 January and 15 February 2025.
pub fn two_labs() -> Ledger {
    let ledger = Ledger::new("--policy hpc3 --timezone UTC");
    ledger.json("account open kelp --at 2025-01-30");
    ledger.json("account open tidal --at 2025-02-15");
    ledger
}

/// Every account's postings must add up to its balance, and the audit must pass.
#[track_caller]
pub fn assert_books_agree(ledger: &Ledger) {
    let entries: Vec<Value> = ledger.journal().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let postings = entries.iter().flat_map(|entry| entry["postings"].as_array().unwrap());
    let amount = |value: &Value| value.as_str().unwrap().parse::<hourbook_types::Su>().unwrap();
    for balance in ledger.items("balance") {
        let book = format!("account:{}", balance["account"].as_str().unwrap());
        let posted =
            postings.clone().filter(|posting| posting["book"] == book).map(|posting| amount(&posting["amount"]));
        assert_eq!(posted.sum::<hourbook_types::Su>(), amount(&balance["balance"]), "{book}");
    }
    ledger.assert_audit_passes();
}

#[test]
fn an_owner_who_has_run_nothing_sees_the_account() {
    let ledger = two_labs();
    ledger.json("account owner kelp tomo --reason head");
    has(&ledger.items("balance --user tomo")[0], json!({ "account": "kelp" }));
}

#[test]
fn credit_has_run_out_at_a_balance_of_zero() {
    let (ledger, day) = (Ledger::new("--timezone UTC"), (Timestamp::now() - 72.hours()).strftime("%F").to_string());
    ledger.json("account open kelp --at 2025-01-01");
    assert!(!ledger.run("balance kelp").exits(0).stdout.contains("run out"), "it never had any");
    ledger.json(&format!("grant kelp 8 --at {day}"));
    ledger.import_rows(&[Job::hour(1, "kelp", &day, 7).row()]);
    ledger.run("balance kelp").exits(0).says("its credit runs out on");
    ledger.import_rows(&[Job::hour(2, "kelp", &day, 1).row()]);
    has(&ledger.json("balance kelp"), json!({ "balance": "0", "overdraft": "0" }));
    ledger.run("balance kelp").exits(0).says("Its credit has run out.");
}

#[test]
fn the_register_shows_no_earnings_for_nodes_of_the_centre_or_that_have_left() {
    let ledger = two_labs();
    has(&ledger.json("hardware add root --nodes 9 --cores-per-node 40")["hardware"], json!({ "yearly": null }));
    ledger.json("hardware add kelp --nodes 2 --cores-per-node 48 --asset pair --at 2025-03-01");
    ledger.json("hardware retire pair --nodes 1 --at 2025-06-01 --reason broken");
    has(&ledger.items("hardware list -A kelp --at 2025-05-31")[0], json!({ "yearly": "798912" }));
    has(&ledger.items("hardware list -A kelp --at 2025-06-01")[0], json!({ "yearly": "399456" }));
}

#[test]
fn nodes_without_a_price_draw_a_warning_where_shares_follow_it() {
    let ledger = Ledger::new("--policy nova");
    ledger.json("account open kelp");
    ledger.json("storage kelp 10");
    has(&ledger.json("hardware add kelp --nodes 4 --cores-per-node 64 --price 40000"), json!({ "warnings": [] }));
    ledger.run("hardware add kelp --nodes 4 --cores-per-node 64").exits(0).says("earn no shares");
}

#[test]
fn members_caps_owner_and_freeze_are_recorded_and_shown() {
    let ledger = Ledger::new("");
    ledger.json("account open kelp");
    ledger.json("grant kelp 1000 --at 2025-01-01");
    for change in [
        "add-member kelp ines --cap 300",
        "add-member kelp tomo",
        "add-member kelp rafa",
        "remove-member kelp rafa",
        "owner kelp tomo",
        "freeze kelp",
    ] {
        ledger.json(&format!("account {change} --reason ticket-7"));
    }
    has(
        &ledger.json("account show kelp"),
        json!({ "owner": "tomo", "members": { "ines": "300", "tomo": null }, "frozen": "ticket-7" }),
    );
    ledger.import_rows(&[Job::hour(1, "kelp", "2025-03-01", 120).row()]);
    has(&ledger.json("balance kelp")["members"][0], json!({ "user": "ines", "cap": "300", "available": "0" }));
    ledger.run("balance kelp").exits(0).says("it is frozen: ticket-7");
    ledger.json("account unfreeze kelp --reason paid");
    let balance = ledger.json("balance kelp");
    has(&balance["members"][0], json!({ "user": "ines", "used": "120", "cap": "300", "available": "180" }));
    has(&balance["members"][1], json!({ "user": "tomo", "used": "0", "available": "880" }));
    has(
        &ledger.items("balance --user tomo")[0],
        json!({ "used": "0", "account_used": "120", "limit": "1000", "available": "880" }),
    );
    has(&ledger.json("account show kelp"), json!({ "frozen": null }));
}

#[test]
fn closing_says_what_becomes_of_each_lot() {
    let ledger = two_labs();
    ledger.json("purchase kelp 20000 --at 2025-03-01");
    let close = "account close kelp --at 2025-04-01 --reason left";
    ledger.run(close).exits(1).says("20000 purchased SU are left");
    let said = ledger.run(&format!("{close} --purchased repay")).exits(0);
    said.says("100,000.00 granted SU of period:2025-01-30 lapse").says("are to be repaid, at 200.00 USD");
    has(&ledger.json("balance kelp --at 2025-08-01"), json!({ "balance": "0", "period": null }));
    ledger.run("grant kelp 5").exits(1).says("is closed");
    assert!(ledger.journal().contains(r#"{"book":"centre:repaid","amount":"20000"}"#));
    assert_books_agree(&ledger);
}

#[test]
fn a_rename_keeps_history_and_brings_no_second_grant() {
    let ledger = two_labs();
    // Slurm was renamed first, so runs under the new name have opened an account already.
    ledger.import_rows(&[
        Job::hour(1, "kelp", "2025-03-01", 60_000).row(),
        Job::hour(2, "reef", "2025-03-02", 1_000).row(),
    ]);
    ledger.json("account rename kelp reef --reason renamed");
    ledger.import_rows(&[Job::hour(3, "kelp", "2025-03-03", 10).row()]);

    has(&ledger.json("balance reef --at 2025-03-04"), json!({ "granted": "38990", "overdraft": "0" }));
    assert_eq!(ledger.items("usage --by account").len(), 1);
    assert_eq!(ledger.items("jobs --account reef").len(), 3);
    assert_eq!(ledger.items("entries --account reef --kind charge").len(), 3);
    ledger.run("balance kelp").exits(1).says("has become reef");
    ledger.run("account open kelp").exits(1).says("old name of reef");
    ledger.run("account rename reef tidal --reason oops").exits(1).says("account merge");
    assert_books_agree(&ledger);
}

#[test]
fn a_merge_passes_on_what_is_left_even_after_a_late_run() {
    let ledger = two_labs();
    ledger.json("account merge kelp tidal --at 2025-04-01 --reason one-group");
    ledger.import_rows(&[
        Job::hour(1, "kelp", "2025-03-01", 70_000).row(),
        Job::hour(2, "kelp", "2025-05-01", 1_000).row(),
    ]);
    for (day, granted) in [
        ("2025-03-31", "100000"),
        ("2025-04-01", "130000"),
        ("2025-05-02", "129000"),
        ("2025-07-30", "100000"),
        ("2025-08-15", "12500"),
    ] {
        has(&ledger.json(&format!("balance tidal --at {day}")), json!({ "granted": granted }));
    }
    assert_books_agree(&ledger);
}

#[test]
fn hardware_is_split_listed_and_retired() {
    let ledger = two_labs();
    let add = "hardware add kelp --nodes 2 --cores-per-node 48 --at 2025-01-30 --asset rack-1 --split tidal=25 --fund a=6000 --fund b=4000";
    ledger.run(add).exits(1).says("one person in charge");
    ledger.json(&format!("{add} --contact ines"));
    ledger.json("hardware retire rack-1 --nodes 1 --at 2026-01-30 --reason broken");

    has(
        &ledger.items("hardware list --account tidal")[0],
        json!({ "in_service": 1, "warranty_ends": "2030-01-30", "price": { "amount": "10000", "currency": "USD" } }),
    );
    for (lab, day, converted) in
        [("kelp", "2025-01-30", "299592"), ("tidal", "2025-02-15", "99864"), ("kelp", "2026-01-30", "149796")]
    {
        has(&ledger.json(&format!("balance {lab} --at {day}")), json!({ "converted": converted }));
    }
    ledger.import_rows(&[Job::hour(1, "kelp", "2025-03-01", 576).row()]);
    let cores = &ledger.items("utilisation --from 2025-03-01 --to 2025-03-02")[1];
    has(cores, json!({ "pool": "all", "resource": "cpu", "capacity": 96, "percent": 25.0 }));

    ledger.json("account merge kelp tidal --reason one-group");
    assert_eq!(ledger.items("hardware list")[0]["owners"], json!([{ "account": "tidal", "percent": "100" }]));
    assert_books_agree(&ledger);
}

#[test]
fn a_charge_is_explained_with_every_report_received() {
    let ledger = two_labs();
    let job = Job { partition: "gpu", ..Job::hour(9, "kelp", "2025-03-01", 2) };
    let with_gpu = |text: String| text.replace("node=1", "node=1,gres/gpu=1,gres/gpu:v100=1").replace("normal", "high");
    ledger.write("end.jsonl", with_gpu(job.end_message().to_string()));
    ledger.json("import end.jsonl");
    ledger.import_rows(&[with_gpu(job.row()).replace("|3600|", "|1800|")]);

    let explained = &ledger.items("explain 9")[0];
    let sum = "(2 core × 1 + 1 GPU v100 × 32) SU/h × 2 (QOS high) × 1800 s / 3600 = 34 SU";
    has(
        explained,
        json!({ "charged": "34", "arithmetic": sum, "policy": { "entry": 1, "from": null, "name": "hpc3" } }),
    );
    has(
        &explained["history"][0],
        json!({ "kind": "charge", "feed": "message", "change": "-68", "source": "end.jsonl, line 1" }),
    );
    has(
        &explained["history"][1],
        json!({ "kind": "adjustment", "feed": "sacct", "elapsed_seconds": 1_800, "change": "34" }),
    );
    ledger.run("explain 9").exits(0).says(sum);
    ledger.run("explain 10").exits(1).says("no run of job 10");
}

#[test]
fn a_balance_says_where_the_account_is_heading() {
    let ledger = two_labs();
    ledger.import_rows(&[Job::hour(1, "kelp", "2025-02-20", 30_000).row()]);
    let next = json!({ "day": "2025-07-30", "heading_for": "75000", "at_this_pace": "100000", "use_to_keep": "20000" });
    // 70,000 are left on 1 March, and last 70 days at 1,000 a day.
    has(
        &ledger.json("balance kelp --at 2025-03-01"),
        json!({ "pace": "1000", "runs_out": "2025-05-10", "next_reallocation": next }),
    );
    ledger.run("balance kelp --at 2025-03-01").exits(0).says("Using 20,000.00 more of the grant");

    let start = Timestamp::from_second(Timestamp::now().as_second()).unwrap() - 1.hour();
    ledger.write("start.jsonl", Job { start, ..Job::hour(7, "kelp", "2025-01-01", 16) }.start_message().to_string());
    ledger.json("import start.jsonl");
    assert_eq!((ledger.items("jobs --days 30").len(), ledger.items("jobs").len()), (1, 2));
    has(
        &ledger.json("balance kelp")["holds"][0],
        json!({ "job": "7", "user": "ines", "amount": "32", "limit_ends": (start + 2.hours()).to_string() }),
    );
}

#[test]
fn removing_the_last_member_does_not_open_an_account_to_everyone() {
    let ledger = Ledger::new("");
    ledger.json("account open kelp");
    ledger.json("grant kelp 100");
    let allowed = || ledger.json("quote -A kelp -t 10 --user ines")["allowed"].clone();
    assert_eq!(allowed(), true);
    ledger.json("account add-member kelp ines --reason joined");
    ledger.json("account remove-member kelp ines --reason left");
    assert_eq!(allowed(), false);
}

#[test]
fn an_overdraft_says_so_where_it_stops_no_job() {
    for (policy, warnings) in [("phoenix", json!(["the policy lets jobs run without credit"])), ("hpc3", json!([]))] {
        let ledger = Ledger::new(&format!("--policy {policy}"));
        let partition = if policy == "hpc3" { "standard" } else { "cpu" };
        ledger.import_rows(&[Job { partition, ..Job::hour(1, "kelp", "2025-03-01", 5) }.row()]);
        ledger.json("grant kelp 1 --at 2025-01-01 --expires 2025-01-02");
        has(&ledger.json("balance kelp"), json!({ "overdraft": "5", "warnings": warnings }));
    }
}
