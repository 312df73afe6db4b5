//! Usage, runs, entries and fairshare of one small ledger.

use hourbook_engine::{EntryQuery, RunQuery, Settle};
use hourbook_reports::usage::{Dimension, Filter};
use hourbook_rules::{Command, EntryKind, Opening, runs::Status};
use hourbook_types::{RunRecord, policy::Fairshare};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::ledger::{DAY, HOUR, Ledger, all_entries, all_runs, ask, at, hour, open, report, running, the};

/// `lab` and `kelp` lie below `school`, and `solo` below `root`. Each run has one hour.
///
/// | Entry | Job | Start | Account | User | Cluster | Partition | QOS | CPUs | GPUs | SU |
/// |---|---|---|---|---|---|---|---|---|---|---|
/// | 5 | 1 | 31 Jan 23:30 | lab | ada | hpc | standard | normal | 2 | | 2 |
/// | 6 | 2 | 1 Feb | lab | bo | hpc | gpu | high | 4 | a100, v100 | 136 |
/// | 7 | 3 (9+1) | 10 Feb | kelp | ada | hpc | free | | 8 | | 0 |
/// | 8 | 1 | 10 Feb | solo | ada | annex | new | normal | 16 | | unpriced |
/// | 9 | 5 | 2 Mar | solo | ada | hpc | standard | normal | 32 | | running |
fn campus() -> Ledger {
    let ledger = Ledger::new();
    let below =
        |name| ask(Command::OpenAccount(the(name), Opening { parent: Some(the("school")), ..Opening::default() }));
    let of =
        |account, partition, run| RunRecord { account: Some(the(account)), partition: Some(the(partition)), ..run };
    let gpu_types = [(the("a100"), 1), (the("v100"), 1)].into();
    let runs = [
        hour(1, 31 * DAY - HOUR / 2, 2),
        of(
            "lab",
            "gpu",
            RunRecord {
                user: Some(the("bo")),
                qos: Some(the("high")),
                gpus: Some(2),
                gpu_types,
                ..hour(2, 31 * DAY, 4)
            },
        ),
        of("kelp", "free", RunRecord { qos: None, shown: Some(the("9+1")), ..hour(3, 40 * DAY, 8) }),
        of("solo", "new", RunRecord { cluster: the("annex"), ..hour(1, 40 * DAY, 16) }),
        of("solo", "standard", running(hour(5, 60 * DAY, 32))),
    ];
    let accounts = [open("school", "2026-01-01"), below("lab"), below("kelp")];
    ledger.submit(accounts.into_iter().chain(runs.map(report)), Settle::Later);
    ledger
}

fn filter(fields: Value) -> Filter {
    serde_json::from_value(fields).unwrap()
}

/// Each row as its keys, then its runs, CPU-hours and charge.
#[track_caller]
fn check_usage(ledger: &Ledger, fields: Value, by: &str, expected: &[&str]) {
    let by: Vec<Dimension> = by.split_terminator(',').map(the).collect();
    let rows = ledger.engine.usage(&filter(fields), &by).unwrap().value.into_iter().map(|row| {
        let keys: String = row.keys.iter().map(|key| format!("{} ", key.as_deref().unwrap_or("-"))).collect();
        format!("{keys}{} {} {}", row.measures.runs, row.measures.cpu_seconds as f64 / 3_600.0, row.measures.charged)
    });
    assert_eq!(rows.collect::<Vec<_>>(), expected);
}

#[test]
fn usage_by_every_grouping() {
    let ledger = campus();
    let check = |by, expected| check_usage(&ledger, json!({}), by, expected);
    check("", &["4 30 138"]);
    check("account", &["kelp 1 8 0", "lab 2 6 138", "solo 1 16 0"]);
    check("subtree", &["school 3 14 138", "solo 1 16 0"]);
    check("user", &["ada 3 26 2", "bo 1 4 136"]);
    check("cluster", &["annex 1 16 0", "hpc 3 14 138"]);
    check("partition", &["free 1 8 0", "gpu 1 4 136", "new 1 16 0", "standard 1 2 2"]);
    check("qos", &["- 1 8 0", "high 1 4 136", "normal 2 18 2"]);
    check("gpu_type", &["- 3 26 2", "a100 1 2 68", "v100 0 2 68"]);
    check("day", &["2026-01-31 1 1 2", "2026-02-01 1 5 136", "2026-02-10 2 24 0"]);
    check("month", &["2026-01 1 1 2", "2026-02 3 29 136"]);
    check("user,month", &["ada 2026-01 1 1 2", "ada 2026-02 2 25 0", "bo 2026-02 1 4 136"]);
    let total = ledger.engine.usage(&Filter::default(), &[]).unwrap();
    let measures = total.value[0].measures;
    assert_eq!((total.seq, measures.gpu_seconds, measures.node_seconds, measures.unpriced), (9, 7_200, 14_400, 1));
}

#[test]
fn usage_by_every_filter() {
    let ledger = campus();
    let check = |fields, expected| check_usage(&ledger, fields, "", &[expected]);
    check(json!({ "account": "LAB" }), "2 6 138");
    check(json!({ "account": "school" }), "0 0 0");
    check(json!({ "subtree": "school" }), "3 14 138");
    check(json!({ "subtree": "root" }), "4 30 138");
    check(json!({ "user": "bo" }), "1 4 136");
    check(json!({ "cluster": "annex" }), "1 16 0");
    check(json!({ "partition": "free" }), "1 8 0");
    check(json!({ "qos": "normal" }), "2 18 2");
    check(json!({ "gpu_type": "a100" }), "1 2 68");
    check(json!({ "user": "ada", "subtree": "school" }), "2 10 2");
    check(json!({ "to": "2026-02-01" }), "1 1 2");
    check(json!({ "from": "2026-02-01", "to": "2026-03-01" }), "3 29 136");
    check(json!({ "from": "2026-01-31", "to": "2026-02-10" }), "2 6 138");
    check(json!({ "from": "2026-02-02" }), "2 24 0");
    check(json!({ "from": "2026-02-01", "to": "2026-02-01" }), "0 0 0");
    check_usage(&ledger, json!({ "subtree": "school" }), "subtree", &["kelp 1 8 0", "lab 2 6 138"]);
    check_usage(&ledger, json!({ "from": "2026-02-02" }), "month", &["2026-02 2 24 0"]);
}

#[test]
fn a_slip_in_a_filter_is_refused() {
    let ledger = campus();
    let refusal = |fields| ledger.engine.usage(&filter(fields), &[]).unwrap_err().to_string();
    assert!(refusal(json!({ "subtree": "shcool" })).contains("did you mean school?"));
    assert!(refusal(json!({ "from": "2026-02-02", "to": "2026-02-01" })).contains("swap them"));
}

#[test]
fn an_adjustment_leaves_no_trace_of_the_usage_it_mends() {
    let ledger = campus();
    let mended = RunRecord { user: Some(the("cy")), elapsed_seconds: 1_800, ..hour(1, 31 * DAY - HOUR / 2, 2) };
    ledger.take([report(mended)]);
    check_usage(&ledger, json!({ "account": "lab" }), "user", &["bo 1 4 136", "cy 1 1 1"]);
    check_runs(&ledger, RunQuery { flagged: true, ..all_runs() }, &[2]);
}

/// Runs are told apart by their CPUs. Pages of every size must give the same list.
#[track_caller]
fn check_runs(ledger: &Ledger, query: RunQuery, expected: &[u32]) {
    for limit in [1, 2, 100] {
        let (mut query, mut found) = (RunQuery { limit, ..query.clone() }, Vec::new());
        while let page @ [.., (last, _)] = &ledger.engine.runs(&query).unwrap().value[..] {
            assert!(page.len() <= limit);
            found.extend(page.iter().map(|(_, run)| run.facts.cpus));
            query.after = Some(the(&last.to_string()));
        }
        assert_eq!(found, expected);
    }
    assert_eq!(ledger.engine.runs(&RunQuery { limit: 0, ..query }).unwrap().value, []);
}

#[test]
fn runs_come_latest_first_through_every_filter() {
    let ledger = campus();
    let filtered = |fields| RunQuery { filter: filter(fields), ..all_runs() };
    check_runs(&ledger, all_runs(), &[32, 8, 16, 4, 2]);
    check_runs(&ledger, filtered(json!({ "subtree": "school", "user": "ada" })), &[8, 2]);
    check_runs(&ledger, filtered(json!({ "gpu_type": "v100" })), &[4]);
    check_runs(&ledger, filtered(json!({ "from": "2026-02-01", "to": "2026-02-10" })), &[4]);
    check_runs(&ledger, RunQuery { status: Some(Status::Unpriced), ..all_runs() }, &[16]);
    check_runs(&ledger, RunQuery { flagged: true, ..all_runs() }, &[]);
    for (job, expected) in [("1", &[16, 2][..]), ("3", &[8]), ("9+1", &[8]), ("9", &[8]), ("9+0", &[])] {
        check_runs(&ledger, RunQuery { job: Some(the(job)), ..all_runs() }, expected);
    }
}

#[test]
fn a_cursor_keeps_its_place_while_runs_are_added() {
    let ledger = campus();
    let (after, _) = ledger.engine.runs(&RunQuery { limit: 2, ..all_runs() }).unwrap().value.pop().unwrap();
    ledger.take([report(hour(6, 50 * DAY, 64)), report(hour(7, 35 * DAY, 128))]);
    check_runs(&ledger, RunQuery { after: Some(after), ..all_runs() }, &[16, 128, 4, 2]);
}

/// In both directions, `limit` at a time.
#[track_caller]
fn check_entries(ledger: &Ledger, query: EntryQuery, limit: usize, mut expected: Vec<u64>) {
    for newest_first in [false, true] {
        let (mut query, mut found) = (EntryQuery { newest_first, limit, ..query.clone() }, Vec::new());
        while let page @ [.., last] = &ledger.engine.entries(&query).unwrap().value[..] {
            assert!(page.len() <= limit);
            found.extend_from_slice(page);
            query.after = Some(*last);
        }
        assert_eq!(found, expected);
        expected.reverse();
    }
}

#[test]
fn entries_by_account_and_kind() {
    let ledger = campus();
    let moved = RunRecord { account: Some(the("kelp")), elapsed_seconds: 60, ..hour(1, 31 * DAY - HOUR / 2, 2) };
    ledger.submit([report(moved)], Settle::Later);
    let of = |account| EntryQuery { account: Some(the(account)), ..all_entries() };
    check_entries(&ledger, all_entries(), 3, (1..=10).collect());
    check_entries(&ledger, of("lab"), 1, vec![3, 5, 6, 10]);
    check_entries(&ledger, of("kelp"), 2, vec![4, 7, 10]);
    check_entries(&ledger, EntryQuery { kind: Some(EntryKind::Charge), ..of("lab") }, 9, vec![5, 6]);
    assert_eq!(ledger.engine.entries(&EntryQuery { after: Some(u64::MAX), ..all_entries() }).unwrap().value, [0; 0]);
    assert_eq!(ledger.engine.line(10).unwrap(), ledger.lines()[9].as_bytes());
}

#[test]
fn pages_that_left_memory_come_back_whole() {
    // At 1%, the index keeps 4,000 runs in memory; a page of entries has 4,096.
    let ledger = Ledger::with(Uuid::nil(), 1);
    let batch = |first: u32| (first..first + 600).map(|job| report(hour(job, i64::from(job) * 900, 1)));
    for first in (0..4_800).step_by(600).cycle().take(9) {
        ledger.submit(batch(first), Settle::Later);
    }
    ledger.submit([report(RunRecord { elapsed_seconds: 1_800, ..hour(700, 700 * 900, 1) })], Settle::Later);
    check_usage(&ledger, json!({}), "", &["4800 4799.5 4799.5"]);
    check_entries(&ledger, all_entries(), 1_365, (1..=4_802).collect());
    assert_eq!(ledger.engine.runs(&all_runs()).unwrap().value.len(), 4_800);
}

#[test]
fn fairshare_decays_each_charge_from_the_day_its_run_started() {
    let ledger = campus();
    let usage = |half_life_days, at: Option<&str>| {
        let settings = Fairshare { half_life_days: the(half_life_days), ..Fairshare::default() };
        let standings = ledger.engine.fairshare(&settings, at.map(the)).unwrap().value;
        let of_lab = standings.into_iter().filter(|standing| standing.account == the("lab"));
        of_lab.map(|standing| standing.usage).collect::<Vec<_>>()
    };
    // The account, then ada and bo.
    assert_eq!(usage("0", None), [138.0, 2.0, 136.0]);
    assert_eq!(usage("1", Some("2026-02-01")), [1.0, 1.0]);
    assert_eq!(usage("1", Some("2026-02-03")), [34.25, 0.25, 34.0]);
    assert_eq!(usage("29", None)[2], 68.0);
}

#[test]
fn a_run_that_went_on_into_some_days_is_found_however_early_it_started() {
    let mut ledger = Ledger::new();
    let lasting = |job, start, days: i64| {
        let run = hour(job, start, 1);
        RunRecord { end: Some(at(start + days * DAY)), elapsed_seconds: (days * DAY) as u32, ..run }
    };
    let jobs = |ledger: &Ledger, from: &str| {
        let query = RunQuery { filter: filter(json!({ "from": from })), overlapping: true, ..all_runs() };
        Vec::from_iter(ledger.engine.runs(&query).unwrap().value.iter().map(|(_, run)| run.facts.key().job.to_string()))
    };
    let held = |job, start| running(RunRecord { limit_seconds: Some(90 * DAY as u32), ..hour(job, start, 1) });
    let early = [held(1, HOUR), held(2, 2 * HOUR), hour(3, 3 * HOUR, 1)];
    ledger.submit(early.into_iter().chain([lasting(4, 40 * DAY + HOUR, 10)]).map(report), Settle::Later);
    assert_eq!(jobs(&ledger, "2026-02-20"), ["4", "2", "1"]);
    assert_eq!(jobs(&ledger, "2026-02-21"), ["2", "1"]);

    ledger.submit([report(hour(2, 2 * HOUR, 1))], Settle::Later);
    ledger.restart(|_| {});
    assert_eq!(jobs(&ledger, "2026-02-21"), ["1"]);
    ledger.submit([report(lasting(1, HOUR, 55))], Settle::Later);
    assert_eq!(jobs(&ledger, "2026-02-25"), ["1"]);
    assert_eq!(jobs(&ledger, "2026-02-26"), [""; 0]);
}
