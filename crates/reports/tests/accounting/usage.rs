//! A run's charge stays on the day it starts, and its seconds go to the days it ran.

use hourbook_reports::usage::spread;
use hourbook_rules::runs::{Booked, Status};
use hourbook_types::{Calendar, Instant, RunRecord, Zone};

use crate::{
    bank::the,
    reports::{lasting, row, with_gpus},
};

fn run(start: &str, end: &str, cpus: u32) -> RunRecord {
    let (start, end) = (the::<Instant>(start), the::<Instant>(end));
    RunRecord { start, end: Some(end), ..row(0, 0, end - start, cpus) }
}

/// Each piece of a run that cost 10: its day, GPU type, runs, CPU-, GPU- and node-seconds, and charge.
#[track_caller]
fn check(zone: &str, run: RunRecord, expected: &[&str]) {
    let zone = Calendar::from(the::<Zone>(zone));
    let booked = Booked {
        unit: Default::default(),
        seq: 2,
        is_moved: false,
        status: Status::Charged,
        day: zone.day_of(run.start),
        amount: the("10"),
        policy: 1,
        flags: vec![],
    };
    let pieces = spread(&zone, &run, &booked).into_iter().map(|(day, gpu_type, m)| {
        let gpu_type = gpu_type.map_or("-", |name| name.as_str());
        format!("{day} {gpu_type} {} {} {} {} {}", m.runs, m.cpu_seconds, m.gpu_seconds, m.node_seconds, m.charged)
    });
    assert_eq!(pieces.collect::<Vec<_>>(), expected);
    for status in [Status::Held, Status::Waiting, Status::Overdue] {
        assert_eq!(spread(&zone, &run, &Booked { status, ..booked.clone() }), []);
    }
}

#[test]
fn days_are_those_of_the_ledgers_zone() {
    let late = || run("2026-01-31T23:59:50Z", "2026-02-01T00:00:20Z", 2);
    check("UTC", late(), &["2026-01-31 - 1 20 0 10 10", "2026-02-01 - 0 40 0 20 0"]);
    check("Australia/Adelaide", late(), &["2026-02-01 - 1 60 0 30 10"]);
    check("UTC", run("2026-01-31T23:59:50Z", "2026-02-01T00:00:00Z", 2), &["2026-01-31 - 1 20 0 10 10"]);
    check("UTC", run("2026-01-31T00:00:00Z", "2026-01-31T00:00:00Z", 2), &["2026-01-31 - 1 0 0 0 10"]);
}

#[test]
fn a_day_of_a_clock_change_has_23_or_25_hours() {
    check(
        "America/Los_Angeles",
        run("2026-03-07T23:59:59-08:00", "2026-03-09T00:00:02-07:00", 1),
        &["2026-03-07 - 1 1 0 1 10", "2026-03-08 - 0 82800 0 82800 0", "2026-03-09 - 0 2 0 2 0"],
    );
    check(
        "America/Los_Angeles",
        run("2026-10-31T23:59:59-07:00", "2026-11-02T00:00:02-08:00", 1),
        &["2026-10-31 - 1 1 0 1 10", "2026-11-01 - 0 90000 0 90000 0", "2026-11-02 - 0 2 0 2 0"],
    );
    // Here the missing hour is the first of its day.
    check(
        "America/Santiago",
        run("2026-09-05T23:59:59-04:00", "2026-09-06T01:00:02-03:00", 1),
        &["2026-09-05 - 1 1 0 1 10", "2026-09-06 - 0 2 0 2 0"],
    );
}

#[test]
fn each_day_loses_its_share_of_suspended_time() {
    let suspended = lasting(10, run("2026-01-31T23:59:50Z", "2026-02-01T00:00:20Z", 2));
    check("UTC", suspended, &["2026-01-31 - 1 6 0 3 10", "2026-02-01 - 0 14 0 7 0"]);
}

#[test]
fn gpu_types_share_a_run_and_add_up_to_it() {
    let ten_seconds = || run("2026-01-31T12:00:00Z", "2026-01-31T12:00:10Z", 4);
    check("UTC", with_gpus(2, &[], ten_seconds()), &["2026-01-31 untyped 1 40 20 10 10"]);
    check(
        "UTC",
        with_gpus(3, &[("a100", 1)], ten_seconds()),
        &["2026-01-31 a100 1 13 10 3 3.333333", "2026-01-31 untyped 0 27 20 7 6.666667"],
    );
}
