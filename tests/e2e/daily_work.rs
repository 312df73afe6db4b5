//! Refunds, transfers, reversals and what happens to accounts, through the command line.

use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};

use crate::harness::{Job, Ledger, has};

/// Two labs under `hpc3`, whose first periods run from 30 January and 15 February 2025.
fn two_labs() -> Ledger {
    let ledger = Ledger::new("--policy hpc3 --timezone UTC");
    ledger.json("account open kelp --at 2025-01-30");
    ledger.json("account open tidal --at 2025-02-15");
    ledger
}

/// Every account's postings must add up to its balance, and the audit must pass.
#[track_caller]
fn assert_books_agree(ledger: &Ledger) {
    let entries: Vec<Value> = ledger.journal().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let postings = entries.iter().flat_map(|entry| entry["postings"].as_array().unwrap());
    let amount = |value: &Value| value.as_str().unwrap().parse::<hourbook_core::amount::Su>().unwrap();
    for balance in ledger.items("balance") {
        let book = format!("account:{}", balance["account"].as_str().unwrap());
        let posted =
            postings.clone().filter(|posting| posting["book"] == book).map(|posting| amount(&posting["amount"]));
        assert_eq!(posted.sum::<hourbook_core::amount::Su>(), amount(&balance["balance"]), "{book}");
    }
    ledger.assert_audit_passes();
}

#[test]
fn one_job_is_refunded_up_to_its_charge_and_its_usage_stays() {
    let ledger = Ledger::new("");
    ledger.import_rows(&[Job::hour(1, "kelp", "2025-03-01", 100).row()]);
    has(&ledger.json("refund 1 --amount 30 --reason slow"), json!({ "runs": 1, "change": "30" }));
    ledger.run("refund 1 --amount 71 --reason slow").exits(1).says("only 70 SU");
    has(&ledger.json("refund 1 --reason lost"), json!({ "change": "70" }));
    has(&ledger.json("refund 1 --reason lost"), json!({ "runs": 0 }));
    ledger.run("refund 2 --reason lost").exits(1).says("no charged run");
    ledger.run("refund 1").exits(2).says("--reason");

    has(&ledger.json("balance kelp"), json!({ "balance": "0" }));
    has(&ledger.items("usage")[0], json!({ "charged": "100" }));
    let explained = &ledger.items("explain 1")[0];
    has(explained, json!({ "refunded": "100" }));
    has(&explained["history"][1], json!({ "kind": "refund", "change": "30", "source": "refunded: slow" }));
    has(&explained["history"][2], json!({ "kind": "refund", "change": "70", "source": "refunded: lost" }));
    assert_eq!(ledger.items("entries --kind refund")[0]["facts"]["refund"]["reason"], "lost");
    assert_books_agree(&ledger);
}

#[test]
fn an_id_that_was_used_again_must_be_told_apart_before_a_refund() {
    let ledger = Ledger::new("");
    ledger.import_rows(&[Job::hour(1, "kelp", "2025-03-01", 5).row(), Job::hour(1, "tidal", "2025-09-01", 7).row()]);
    ledger.run("refund 1 --reason lost").exits(1).says("names 2 runs");
    ledger.run("refund 1 --from 2025-01-01 --reason lost").exits(1).says("names 2 runs");
    has(&ledger.json("refund 1 --from 2025-09-01 --reason lost"), json!({ "change": "7" }));
}

#[test]
fn a_part_refund_that_is_sent_again_gives_its_first_answer() {
    let ledger = Ledger::new("");
    ledger.import_rows(&[Job::hour(1, "kelp", "2025-03-01", 100).row()]);
    let order = "refund 1 --amount 30 --reason slow --idempotency-key k1";
    has(&ledger.json(order), json!({ "runs": 1, "change": "30", "repeated": false }));
    has(&ledger.json(order), json!({ "runs": 1, "change": "30", "repeated": true }));
    has(&ledger.items("explain 1")[0], json!({ "refunded": "30" }));
}

#[test]
fn a_run_that_ended_as_an_outage_began_is_not_refunded() {
    let ledger = Ledger::new("--timezone UTC");
    ledger.import_rows(&[Job::hour(1, "kelp", "2025-03-01", 5).row()]);
    let outage = |from| format!("refund --from 2025-03-01T{from} --to 2025-03-02 --reason cooling --dry-run");
    has(&ledger.json(&outage("12:59:59")), json!({ "runs": 1, "warnings": [] }));
    has(&ledger.json(&outage("13:00:00")), json!({ "runs": 0 }));
    ledger.run(&outage("13:00:00")).exits(0).says("no charged run fits");
}

#[test]
fn credit_that_has_left_a_reversed_purchase_or_a_frozen_account_draws_a_warning() {
    let ledger = two_labs();
    let entry = ledger.json("purchase kelp 20000 --at 2025-03-01")["entry"].clone();
    let (transfer, reverse) = (
        "transfer kelp tidal 2500 --kind purchased --at 2025-04-01 --reason joint",
        format!("reverse {entry} --reason typo --dry-run"),
    );
    has(&ledger.json(&reverse), json!({ "warnings": [] }));
    has(&ledger.json(transfer), json!({ "warnings": [] }));
    ledger.json("account freeze kelp --reason unpaid");
    ledger.run(transfer).exits(0).says("kelp is frozen (unpaid)");
    ledger.run(&reverse).exits(0).says(&format!("kelp transferred 5000 SU of entry {entry} away"));
    ledger.run("reverse 9999 --reason typo").exits(1).says("there is no entry 9999");
}

#[test]
fn an_owner_who_has_run_nothing_sees_the_account() {
    let ledger = two_labs();
    ledger.json("account owner kelp tomo --reason head");
    has(&ledger.items("balance --user tomo")[0], json!({ "account": "kelp" }));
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
fn an_outage_refunds_the_runs_that_it_hit() {
    let ledger = Ledger::new("--timezone Europe/Berlin");
    let long = Job { seconds: 10 * 86_400, ..Job::hour(1, "kelp", "2025-02-25", 1) };
    let elsewhere = Job::hour(4, "tidal", "2025-03-01", 8).row().replace("|n1|", "|n[7-9]|");
    let failed = Job::hour(2, "tidal", "2025-03-01", 2).row().replace("COMPLETED", "NODE_FAIL");
    ledger.import_rows(&[long.row(), failed, Job::hour(3, "tidal", "2025-03-02", 4).row(), elsewhere]);
    let (outage, before) = ("refund --from 2025-03-01T13:30 --to 2025-03-01T18:00 --reason cooling", ledger.journal());
    for (more, runs, change) in
        [("", 3, "250"), ("--nodes n[1-8]", 3, "250"), ("--nodes n8", 1, "8"), ("--state node_fail", 1, "2")]
    {
        has(
            &ledger.json(&format!("{outage} {more} --dry-run")),
            json!({ "dry_run": true, "runs": runs, "change": change }),
        );
    }
    assert_eq!(ledger.journal(), before);

    let refunded = ledger.items(&format!("{outage} --nodes n1"));
    assert_eq!(
        refunded,
        [
            json!({ "account": "kelp", "runs": 1, "change": "240" }),
            json!({ "account": "tidal", "runs": 1, "change": "2" })
        ]
    );
    assert_books_agree(&ledger);
}

#[test]
fn a_transfer_keeps_kind_price_and_expiry_and_stays_in_its_pool() {
    let ledger = two_labs();
    ledger.json("account open kelp-gpu --kind gpu --at 2025-01-30");
    ledger.json("purchase kelp 20000 --at 2025-03-01");
    let moved = ledger.json("transfer kelp tidal 5000 --kind purchased --at 2025-04-01 --reason joint");
    has(
        &moved["lots"][0],
        json!({ "kind": "purchased", "expires": "2026-09-01", "price": { "amount": "50", "currency": "USD" } }),
    );
    has(&ledger.json("balance kelp --at 2025-04-01"), json!({ "purchased": "15000" }));
    has(&ledger.json("balance tidal --at 2025-04-01"), json!({ "purchased": "5000" }));
    has(&ledger.json("balance tidal --at 2026-09-01"), json!({ "purchased": "0" }));
    ledger.run("transfer kelp kelp-gpu 5 --reason gpus").exits(1).says("lets no credit pass");
    ledger
        .run("transfer kelp tidal 15001 --kind purchased --at 2025-04-01 --reason more")
        .exits(1)
        .says("has 15000 SU");
    assert_books_agree(&ledger);
}

#[test]
fn a_mistaken_deposit_is_reversed_once() {
    let ledger = two_labs();
    let entry = ledger.json("purchase kelp 500000 --at 2025-03-01")["entry"].clone();
    ledger.import_rows(&[Job::hour(1, "kelp", "2025-03-02", 100_040).row()]);
    ledger.json(&format!("reverse {entry} --reason typo"));
    has(&ledger.json("balance kelp --at 2025-03-03"), json!({ "purchased": "0", "overdraft": "40" }));
    ledger.run(&format!("reverse {entry} --reason typo")).exits(1).says("reversed already");
    assert_books_agree(&ledger);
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
    let balance = ledger.json("balance kelp");
    has(&balance["members"][0], json!({ "user": "ines", "used": "120", "cap": "300", "available": "180" }));
    has(&balance["members"][1], json!({ "user": "tomo", "used": "0", "available": "880" }));
    has(
        &ledger.items("balance --user tomo")[0],
        json!({ "used": "0", "account_used": "120", "limit": "1000", "available": "880" }),
    );
    ledger.run("balance kelp").exits(0).says("it is frozen: ticket-7");
    ledger.json("account unfreeze kelp --reason paid");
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
    assert_books_agree(&ledger);
}

#[test]
fn a_backdated_policy_is_shown_tried_and_then_repriced() {
    let ledger = two_labs();
    let unpriced = Job { partition: "quantum", ..Job::hour(2, "tidal", "2025-03-01", 7) };
    ledger.import_rows(&[Job::hour(1, "kelp", "2025-03-01", 45_000).row(), unpriced.row()]);
    let preset = ledger.run("policy preset hpc3").stdout.replacen("core = 1", "core = 3", 1);
    ledger.write("dear.toml", preset + "\n[[rates]]\npartitions = [\"quantum\"]\ncore = 10\n");
    let before = ledger.journal();

    let changed = json!({ "setting": "rates[standard, highmem, hugemem].core", "before": "1", "after": "3" });
    assert!(ledger.items("policy diff dear.toml").contains(&changed));
    assert!(ledger.items("policy set dear.toml --from 2025-01-01 --dry-run").contains(&changed));
    let tried = ledger.items("simulate dear.toml --from 2025-01-01 --to 2025-07-30");
    has(
        &tried[0],
        json!({ "account": "kelp", "charged_before": "45000", "charged_after": "135000", "overdraft_before": "0", "overdraft_after": "35000" }),
    );
    let tried = ledger.items("simulate dear.toml --from 2025-01-01 --to 2025-07-31");
    has(&tried[0], json!({ "granted_before": "175000", "granted_after": "200000" }));
    assert_eq!(ledger.journal(), before);

    ledger.json("policy set dear.toml --from 2025-01-01");
    has(&ledger.items("usage")[0], json!({ "charged": "45000", "unpriced": 1 }));
    has(&ledger.json("reprice --unpriced --reason new-rate"), json!({ "runs": 1, "change": "-70" }));
    has(&ledger.json("reprice --reason wrong-rate --dry-run"), json!({ "runs": 1, "change": "-90000" }));
    has(&ledger.json("reprice --reason wrong-rate"), json!({ "runs": 1, "change": "-90000" }));
    has(&ledger.json("reprice --reason wrong-rate"), json!({ "runs": 0 }));
    has(&ledger.json("balance kelp --at 2025-07-30"), json!({ "granted": "65000" }));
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
        has(&ledger.json("balance kelp"), json!({ "overdraft": "5", "warnings": warnings }));
    }
}
