//! A rule, a limit, a hint and a zone's rules each change between releases, and what the earlier one wrote stands.

use std::{collections::BTreeMap, fs, path::Path};

use hourbook_engine::{Engine, Error, Folder, Release, Settle, audit::Audit};
use hourbook_reports::usage::{Dimension, Filter};
use hourbook_rules::{Command, Effect, EntryKind, Grant, Month, NEWEST, Position, Request, Source, limits::Limits, v1};
use hourbook_types::{Instant, Offsets, Zone};

use crate::ledger::{DAY, HOUR, Ledger, ask, at, grant, hour, open, reject, report, the};

const FIRST_RELEASE: Release = Release { version: v1::VERSION, ..Release::THIS };

fn close(month: &str, overriding: Option<&str>) -> Request {
    ask(Command::CloseMonth { month: the(month), overriding: overriding.map(the) })
}

fn heard_from(partition: i32, offset: i64) -> Request {
    let position = Position { topic: the("jobs"), partition, offset, crc32: 1 };
    Request { source: Some(Source::Kafka(position)), ..ask(Command::Advance) }
}

fn refusal_of(ledger: &Ledger, request: Request) -> String {
    ledger.submit([request], Settle::Touched).outcomes.remove(0).unwrap_err().to_string()
}

fn kinds_after(ledger: &Ledger, seq: u64) -> Vec<(u8, EntryKind)> {
    ledger.entries().iter().skip(seq as usize).map(|entry| (entry.v, entry.kind)).collect()
}

/// What is said of January: its statement, its use by day, and the state as of its close.
fn january(engine: &Engine) -> String {
    let days = the::<Month>("2026-01").days();
    let closed = engine.state_at(engine.state().months.closing_entry(days.end).unwrap()).unwrap();
    let usage =
        engine.usage(&Filter { from: Some(days.start), to: Some(days.end), ..Filter::default() }, &[Dimension::Day]);
    let statement = engine.statement(&the("lab"), days, None).unwrap();
    format!("{statement:?} {:?} {closed:?}", usage.unwrap().value)
}

/// Installs this release, and has it write. The journal then verifies and restores, and January is as it was.
#[track_caller]
fn upgrade(ledger: &mut Ledger) {
    let (before, lines) = (january(&ledger.engine), ledger.lines());
    ledger.options.release = Release::THIS;
    ledger.restart(|ledger| fs::remove_dir_all(ledger.path("data/views")).unwrap());
    ledger.take([grant("lab", "1")]);
    assert!(ledger.lines().starts_with(&lines));
    ledger.passes_audit();

    let copy = Folder::new(ledger.path("restored"));
    ledger.engine.folder().back_up(&ledger.path("backup")).unwrap();
    copy.restore(&ledger.path("backup"), &ledger.options).unwrap();
    let restored = Engine::open(&copy, ledger.options.clone()).unwrap();
    assert_eq!([january(&ledger.engine), january(&restored)], [before.clone(), before]);
}

fn with_a_run(release: Release, start: i64) -> Ledger {
    let ledger = Ledger::written_by(release);
    ledger.take([open("lab", "2026-01-01"), report(hour(1, start, 4))]);
    ledger
}

fn failure_in(ledger: &Ledger, lines: &[String]) -> Result<Option<String>, Error> {
    fs::write(ledger.path("export"), lines.join("\n")).unwrap();
    Ok(Audit::default().file(&ledger.path("export"))?.failure.map(|failure| failure.cause))
}

#[test]
fn a_rule_changes_from_the_upgrade_on() {
    // Partition 0 is last heard on one day, and its loss is found a month later, while partition 1 is being read.
    let lose_a_month = |ledger: &Ledger, day: i64| {
        ledger.set_clock(day * DAY);
        ledger.take([heard_from(0, day)]);
        ledger.set_clock((day + 31) * DAY);
        ledger
            .take([heard_from(1, day), ask(Command::Gap { topic: the("jobs"), partition: 0, cause: the("expired") })]);
        ledger.submit([], Settle::All(None));
    };
    let mut ledger = with_a_run(FIRST_RELEASE, 9 * DAY);
    lose_a_month(&ledger, 62);
    ledger.take([close("2026-03", None)]);
    let seq = ledger.engine.state().seq;

    upgrade(&mut ledger);
    assert_eq!(kinds_after(&ledger, seq - 1), [(1, EntryKind::Close), (2, EntryKind::Upgrade), (2, EntryKind::Grant)]);
    assert_eq!(ledger.entries()[seq as usize].effect, Some(Effect::Upgraded { from: the("2026-04-04") }));
    ledger.take([close("2026-03", None)]);
    ledger.set_clock(125 * DAY);
    ledger.take([close("2026-04", Some("known"))]);
    lose_a_month(&ledger, 126);
    assert!(refusal_of(&ledger, close("2026-05", None)).contains("may have lost messages from 2026-05-07"));
    ledger.passes_audit();
}

#[test]
fn a_limit_that_is_tightened_binds_only_new_commands() {
    let of_1980 =
        || ask(Command::Grant(the("lab"), Grant { amount: the("5"), at: Some(the("1980-01-01")), ..Grant::default() }));
    let mut ledger =
        with_a_run(Release { limits: Limits { years_back: 50, ..Limits::USUAL }, ..Release::THIS }, 9 * DAY);
    ledger.take([of_1980(), close("2026-01", None)]);
    upgrade(&mut ledger);
    assert!(refusal_of(&ledger, of_1980()).contains("30 years back"));
}

#[test]
fn a_stored_policy_is_not_held_to_advice_but_to_what_the_arithmetic_needs() {
    let ledger = Ledger::new();
    let first = ledger.lines().remove(0);
    let with_a_rate_that_hides_the_rest = first.replace(r#""rates":["#, r#""rates":[{"core":"1"},"#);
    assert_ne!(with_a_rate_that_hides_the_rest, first);
    assert_eq!(failure_in(&ledger, &[with_a_rate_that_hides_the_rest]).unwrap(), None);
    let endless = first.replace(r#""cycle_months":6"#, r#""cycle_months":0"#);
    assert!(failure_in(&ledger, &[endless]).unwrap().unwrap().contains("cycle_months"));
}

#[test]
fn a_hint_of_version_1_may_be_worded_otherwise_and_a_new_entry_holds_none() {
    let mut ledger = with_a_run(FIRST_RELEASE, 9 * DAY);
    ledger.take([reject("cut off"), close("2026-01", Some("agreed"))]);
    let hint = "\"rejected rows are open (1), see `hourbook rejected list`\"";
    let with = |other: &str| Vec::from_iter(ledger.lines().iter().map(|line| line.replace(hint, other)));
    assert!(ledger.lines().last().unwrap().contains(hint));
    assert_eq!(failure_in(&ledger, &with("\"one row could not be read\"")).unwrap(), None);
    assert!(failure_in(&ledger, &with("\"one\",\"two\"")).unwrap().is_some());

    upgrade(&mut ledger);
    ledger.take([close("2026-02", Some("agreed"))]);
    assert!(ledger.lines().last().unwrap().contains(r#"{"doubts":[{"open_rejections":1}],"accruals":[]}"#));
}

#[test]
fn a_newer_database_moves_no_run_and_rules_from_its_zone_entry_on() {
    fn two_hours_east(zone: &Zone, until: Instant) -> Offsets {
        let right = Offsets::of(zone, until);
        Offsets { initial: right.initial + 2 * HOUR as i32, ..right }
    }
    let day_of = |ledger: &Ledger| ledger.entries().iter().rev().find_map(|entry| Some(entry.bookings().first()?.day));
    let mut ledger = with_a_run(Release { offsets: two_hours_east, ..Release::THIS }, 10 * DAY - HOUR);
    assert_eq!(day_of(&ledger), Some(the("2026-01-11")));
    ledger.take([close("2026-01", None)]);
    let seq = ledger.engine.state().seq;

    upgrade(&mut ledger);
    ledger.set_clock(70 * DAY);
    ledger.take([report(hour(2, 50 * DAY - HOUR, 4))]);
    assert_eq!(day_of(&ledger), Some(the("2026-02-20")), "it came late, from the time of the old offsets");
    ledger.take([report(hour(3, 65 * DAY - HOUR, 4))]);
    assert_eq!(day_of(&ledger), Some(the("2026-03-06")));
    let kinds = [EntryKind::Zone, EntryKind::Grant, EntryKind::Charge, EntryKind::Charge];
    assert_eq!(kinds_after(&ledger, seq), kinds.map(|kind| (NEWEST, kind)));

    let rewriting = ask(Command::SetOffsets(Offsets::of(&the("Etc/GMT+8"), at(0))));
    assert!(refusal_of(&ledger, rewriting).contains("are in use"));
}

#[test]
fn offsets_are_journaled_further_before_they_run_out() {
    let ledger = Ledger::in_zone("Europe/Berlin", Release::THIS);
    let zone_entries_after = |years: i64| {
        ledger.set_clock(years * 365 * DAY);
        ledger.take([reject(&years.to_string())]);
        let state = ledger.engine.state();
        let midsummer = format!("{}-07-01", 2_031 + years);
        assert_eq!(state.calendar.start_of(the(&midsummer)), the(&format!("{midsummer}T00:00:00+02:00")));
        ledger.entries().iter().filter(|entry| entry.kind == EntryKind::Zone).count()
    };
    assert_eq!([1, 4, 5, 6, 30].map(zone_entries_after), [0, 0, 1, 1, 2]);
    ledger.passes_audit();
}

#[test]
fn version_1_has_offsets_of_its_own() {
    let berlin = v1::offsets(&the("Europe/Berlin")).unwrap();
    assert_eq!((berlin.initial, berlin.changes[0]), (3_600, (the("1980-04-06T01:00:00Z"), 7_200)));
    assert_eq!((berlin.changes.len(), berlin.is_well_formed()), (2 * (2_045 - 1_980), true));
    assert_eq!(v1::offsets(&Zone::default()).unwrap().changes, []);
}

fn files_in(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|item| item.unwrap().path());
    paths
        .flat_map(|path| match path.is_dir() {
            true => files_in(&path),
            false => BTreeMap::from([(path.display().to_string(), fs::read(&path).unwrap())]),
        })
        .collect()
}

#[test]
fn an_older_release_opens_a_ledger_until_a_newer_one_has_written_and_then_changes_nothing() {
    let mut ledger = with_a_run(FIRST_RELEASE, 9 * DAY);
    let older = ledger.options.clone();
    ledger.options.release = Release::THIS;
    ledger.restart(|_| {});
    refusal_of(&ledger, grant("nobody", "1"));
    ledger.take([report(hour(1, 9 * DAY, 4))]);
    ledger.restart(|ledger| drop(Engine::open(ledger.engine.folder(), older.clone()).unwrap()));

    ledger.take([grant("lab", "1")]);
    ledger.restart(|ledger| {
        let before = files_in(&ledger.path("data"));
        let refusal = Engine::open(ledger.engine.folder(), older).err().unwrap().to_string();
        assert!(refusal.contains("version 2 of the rules, and this release knows them only up to 1"), "{refusal}");
        assert!(files_in(&ledger.path("data")) == before);
    });

    let later = [ledger.lines(), vec![format!(r#"{{"v":{},"kind":"unheard-of"}}"#, NEWEST + 1)]].concat();
    assert!(matches!(failure_in(&ledger, &later), Err(Error::NewerRules { .. })), "it is no verdict on the journal");
}
