//! Refunds, transfers, reversals and repricing, through the command line.

use serde_json::json;

use crate::{
    credit::daily_work::{assert_books_agree, two_labs},
    harness::{Job, Ledger, has},
};

#[test]
fn one_job_is_refunded_up_to_its_charge_and_its_usage_stays() {
    let ledger = Ledger::new("");
    ledger.json("account open kelp --at 2025-01-01");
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
fn a_refund_that_reaches_only_one_run_of_a_requeued_job_says_what_it_booked() {
    let ledger = Ledger::new("--timezone UTC");
    let first = Job { seconds: 86_400, ..Job::hour(1, "kelp", "2025-03-01", 1) };
    ledger.import_rows(&[first.row(), Job::hour(1, "kelp", "2025-03-02", 7).row()]);
    ledger.run("refund 1 --at 2025-02-28 --reason lost").exits(1).says("give that day or a later one");
    let refunded = ledger.json("refund 1 --at 2025-03-01 --reason lost");
    has(&refunded, json!({ "runs": 1, "change": "24" }));
    assert!(refunded["warnings"][0].as_str().unwrap().contains("started on 2025-03-02"), "{refunded}");
    assert_books_agree(&ledger);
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
