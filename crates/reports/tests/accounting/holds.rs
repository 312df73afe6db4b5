//! Credit set aside for running jobs.

use hourbook_rules::{Command, Decision, EntryKind, runs::Status};
use hourbook_types::{RunRecord, Swept};

use crate::{
    bank::{Bank, shipped, the},
    reports::{at, message, on, row, running, started, summary},
};

const HOUR: i64 = 3_600;

fn lab() -> Bank {
    let mut bank = Bank::new(&shipped("hpc3"), at(60));
    bank.open("lab", "2026-01-30");
    bank
}

fn limited(hours: Option<u32>, report: RunRecord) -> RunRecord {
    RunRecord { limit_seconds: hours.map(|hours| hours * 3_600), ..report }
}

/// The balance, what is held and what is available.
#[track_caller]
fn check(bank: &Bank, at: Option<&str>, expected: [&str; 3]) {
    let balance = bank.balance("lab", at);
    assert_eq!([balance.balance, balance.held, balance.available], expected.map(the));
}

#[test]
fn a_start_holds_its_whole_limit_and_the_end_releases_it() {
    let mut bank = lab();
    let hold = bank.take(Command::report(limited(Some(72), started(0, 0, 16))));
    assert_eq!((hold.kind, hold.postings), (EntryKind::Hold, vec![]));
    check(&bank, None, ["100000", "1152", "98848"]);
    check(&bank, Some("2026-03-02"), ["100000", "0", "100000"]);
    check(&bank, Some("2026-03-03"), ["100000", "1152", "98848"]);
    bank.report(&message(0, 0, HOUR, 16));
    check(&bank, None, ["99984", "0", "99984"]);
}

#[test]
fn an_end_may_come_first_and_may_exceed_its_hold() {
    let mut bank = lab();
    bank.now = at(3 * HOUR);
    bank.report(&message(0, 0, 2 * HOUR, 16));
    bank.report(&started(0, 0, 16));
    check(&bank, None, ["99968", "0", "99968"]);
}

#[test]
fn a_job_without_a_limit_holds_14_days_and_one_without_a_price_nothing() {
    let mut bank = lab();
    bank.report(&limited(None, started(0, 0, 2)));
    bank.report(&on("free", started(1, 1, 2)));
    bank.report(&on("unknown", started(2, 2, 2)));
    check(&bank, None, ["100000", "672", "99328"]);
    assert_eq!(bank.state.count_of(Status::Held), 3);
}

#[test]
fn a_raised_limit_takes_the_place_of_the_first_hold() {
    let mut bank = lab();
    bank.report(&started(0, 0, 2));
    bank.report(&limited(Some(10), running(row(0, 0, 0, 2))));
    check(&bank, None, ["100000", "20", "99980"]);
}

#[test]
fn a_vanished_job_holds_nothing_until_it_proves_alive_and_is_charged_if_its_end_turns_up() {
    let mut bank = lab();
    bank.report(&started(0, 0, 2));
    let vanish = Command::Vanish { cluster: the("hpc"), run: started(0, 0, 2).key() };
    assert_eq!(bank.take(vanish.clone()).kind, EntryKind::Release);
    assert_eq!(bank.ask(vanish.clone()), Ok(Decision::Nothing));
    bank.report(&limited(Some(1), running(row(0, 0, 0, 2))));
    check(&bank, None, ["100000", "0", "100000"]);
    bank.report(&limited(Some(10), running(row(0, 0, 0, 2))));
    check(&bank, None, ["100000", "20", "99980"]);
    bank.take(vanish.clone());
    bank.report(&row(0, 0, HOUR, 2));
    assert_eq!(bank.ask(vanish), Ok(Decision::Nothing));
    check(&bank, None, ["99998", "0", "99998"]);
}

#[test]
fn a_sweep_counts_only_where_it_joins_the_earlier_ones() {
    let mut bank = lab();
    bank.now = at(10 * HOUR);
    let swept = |from, through| Swept { from: at(from * HOUR), through: at(through * HOUR) };
    for (next, known) in [((2, 3), (2, 3)), ((4, 5), (2, 3)), ((3, 6), (2, 6)), ((0, 1), (2, 6)), ((0, 2), (0, 6))] {
        bank.ask(Command::Sweep { cluster: the("hpc"), swept: swept(next.0, next.1) }).unwrap();
        assert_eq!(bank.state.sweeps["hpc"], swept(known.0, known.1));
    }
    for wrong in [swept(6, 12), swept(7, 6)] {
        assert!(bank.ask(Command::Sweep { cluster: the("hpc"), swept: wrong }).is_err());
    }
}

#[test]
fn a_hold_a_day_past_its_limit_is_released_and_never_charged() {
    let mut bank = lab();
    bank.report(&started(0, 0, 2));
    let release = Command::Release { cluster: the("hpc"), run: started(0, 0, 2).key() };
    bank.now = at(25 * HOUR - 1);
    assert_eq!(bank.ask(release.clone()), Ok(Decision::Nothing));
    check(&bank, None, ["100000", "2", "99998"]);
    bank.now = at(25 * HOUR);
    check(&bank, None, ["100000", "0", "100000"]);
    assert_eq!(bank.take(release).kind, EntryKind::Release);
    assert_eq!(summary(&bank), ["x2 overdue"]);
    bank.report(&row(0, 0, HOUR, 2));
    assert_eq!(summary(&bank), ["0..3600 x2 = 2"]);
}

#[test]
fn a_job_shown_running_for_years_holds_nothing() {
    let mut bank = lab();
    bank.report(&running(row(-30_000 * HOUR, -30_000 * HOUR, 0, 2)));
    assert_eq!(summary(&bank), ["x2 overdue"]);
    check(&bank, None, ["100000", "0", "100000"]);
}
