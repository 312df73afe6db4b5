//! Journals with sound hashes and hostile values. Each is refused or read, and none panics or hangs.

use std::fs;

use hourbook_engine::{Engine, Error, Folder, Lane, Settle, audit::verify_folder};
use hourbook_journal::Journal;
use hourbook_reports::usage::{Dimension, Filter};
use hourbook_rules::{Command, Nodes, Purchase, balance::balance};
use hourbook_types::{Branch, RunRecord, Unit, policy::Fairshare};
use serde_json::{Value, json};

use crate::ledger::{DAY, Ledger, all_runs, ask, hour, open, report, running, the};

/// Entry 2 opens the lab, 3 is a tree, 4 hardware, 5 a purchase, 6 a hold, 7 a charge, 8 its adjustment and 9 a grant.
fn ledger() -> Ledger {
    let ledger = Ledger::new();
    ledger.take([
        open("lab", "2026-01-30"),
        ask(Command::ImportTree(
            [(the("lab"), Branch { parent: Some(the("root")), shares: the("5"), ..Branch::default() })].into(),
        )),
        ask(Command::AddHardware(the("lab"), Box::new(Nodes { nodes: 1, cores_per_node: 48, ..Nodes::default() }))),
        ask(Command::Purchase(the("lab"), Purchase { amount: the("10000"), ..Purchase::default() })),
        report(running(hour(1, 60 * DAY, 1))),
        report(hour(2, 40 * DAY, 1)),
        report(RunRecord { elapsed_seconds: 60, ..hour(2, 40 * DAY, 1) }),
    ]);
    ledger
}

/// Forges values of entry `seq`, which the audit must name. Returns how a start went, after using what it opened.
#[track_caller]
fn forge(seq: u64, values: &[(&str, Value)]) -> Result<(), Error> {
    let ledger = ledger();
    let mut entries: Vec<Value> = ledger.lines().iter().map(|line| the(line)).collect();
    for (pointer, value) in values {
        *entries[seq as usize - 1].pointer_mut(pointer).expect(pointer) = value.clone();
    }
    fs::create_dir(ledger.path("forged")).unwrap();
    let mut journal = Journal::create(&ledger.path("forged/journal"), ledger.options.journal.clone()).unwrap();
    journal.append(entries.iter().map(|entry| format!("{entry}\n")).collect::<String>().as_bytes()).unwrap();
    journal.close().unwrap();

    let folder = Folder::new(ledger.path("forged"));
    assert_eq!(verify_folder(&folder).unwrap().failure.and_then(|failure| failure.seq), Some(seq));
    let engine = Engine::open(&folder, ledger.options.clone())?;
    engine.submit(Lane::Bulk, vec![], Settle::All(None))?;
    engine.usage(&Filter::default(), &[Dimension::Subtree])?;
    engine.runs(&all_runs())?;
    engine.fairshare(&Fairshare::default(), None)?;
    let state = engine.state();
    balance(&state, &the("lab"), state.account(&the("lab"))?, Unit::SU, Some(the("2199-12-31")), engine.now());
    engine.close()
}

#[test]
fn a_value_that_no_sum_could_hold_stops_a_start_at_its_entry() {
    let huge = json!("9999999999999999999999");
    for (seq, pointer, value) in [
        (1, "/facts/begin/policy/credit/cycle_months", json!(0)),
        (1, "/facts/begin/policy/hardware/warranty_years", json!(u32::MAX)),
        (1, "/facts/begin/timezone", json!("../../etc")),
        (1, "/facts/begin/rules/offsets/initial", json!(i32::MAX)),
        (2, "/v", json!(0)),
        (2, "/seq", json!(u64::MAX)),
        (2, "/recorded_at", json!("9999-01-01T00:00:00Z")),
        (5, "/effect/deposit/amount", huge.clone()),
        (5, "/effect/deposit/amount", json!("-1")),
        (5, "/postings/0/amount", huge.clone()),
        (5, "/postings/0/amount", json!("79228162514264337593543950335")),
        (6, "/effect/runs/booked/0/amount", huge.clone()),
        (7, "/facts/report/cpus", json!(u64::MAX)),
        (8, "/effect/runs/mends/0/amount", huge.clone()),
        (9, "/effect/settled/total", huge),
    ] {
        let started = forge(seq, &[(pointer, value)]);
        assert!(matches!(started, Err(Error::Unreadable { seq: named, .. }) if named == seq), "{pointer}: {started:?}");
    }
}

#[test]
fn an_entry_that_claims_the_rules_of_an_earlier_time_fails_the_audit() {
    forge(5, &[("/v", json!(1))]).unwrap();
}

#[test]
fn a_mend_of_a_run_that_was_never_booked_stops_a_start() {
    let error = forge(8, &[("/effect/runs/mends/0/seq", json!(u64::MAX))]).unwrap_err();
    assert!(error.to_string().contains("is not in the index"), "{error}");
}

#[test]
fn other_forgeries_are_read_without_harm_and_left_to_the_audit() {
    let most = || json!(u32::MAX);
    forge(3, &[("/facts/import_tree/lab/parent", json!("lab"))]).unwrap();
    let counts = ["nodes", "cores_per_node", "gpus_per_node"].map(|count| format!("/effect/hardware/hardware/{count}"));
    forge(4, &counts.each_ref().map(|pointer| (pointer.as_str(), most()))).unwrap();
    forge(5, &[("/effect/deposit/expiry/on", json!("1970-01-01"))]).unwrap();
    forge(6, &[("/facts/report/limit_seconds", most()), ("/effect/runs/booked/0/status", json!("charged"))]).unwrap();
    forge(8, &[("/facts/report/cpus", most()), ("/facts/report/elapsed_seconds", most())]).unwrap();
    forge(
        8,
        &[("/facts/report/start", json!("2199-01-01T00:00:00Z")), ("/effect/runs/booked/0/day", json!("2026-01-01"))],
    )
    .unwrap();
}
