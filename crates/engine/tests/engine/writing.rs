//! What the writer takes, refuses and settles.

use std::sync::Arc;

use hourbook_engine::{Error, Lane, Receipt, RunQuery, Settle};
use hourbook_rules::{Command, Decision, EntryKind, Position, Rejection, Request, Resolution, Source, runs::Status};
use hourbook_types::{Branch, Policy, Shares, policy::preset};

use crate::ledger::{DAY, HOUR, Ledger, all_runs, ask, grant, hour, keyed, open, report, running, the};

fn lab() -> Ledger {
    let ledger = Ledger::new();
    ledger.take([open("lab", "2026-01-30")]);
    ledger
}

fn settled(receipt: Receipt) -> Vec<EntryKind> {
    receipt.settled.iter().map(|entry| entry.kind).collect()
}

#[test]
fn a_refusal_stops_only_its_own_request() {
    let ledger = lab();
    let receipt = ledger.submit([grant("lab", "1"), grant("lab", "0"), grant("lab", "20")], Settle::Touched);
    assert_eq!(receipt.outcomes.iter().map(Result::is_ok).collect::<Vec<_>>(), [true, false, true]);
    assert_eq!((receipt.seq, ledger.balance("lab", None).balance), (5, the("100021")));
}

#[test]
fn a_key_gives_its_first_entry_again_and_refuses_another_request() {
    let mut ledger = lab();
    let once = || keyed("order-1", grant("lab", "5"));
    let outcomes = ledger.submit([once(), once()], Settle::Touched).outcomes;
    let repeat = Decision::Repeat(Box::new(outcomes[0].clone().unwrap().appended().unwrap().clone()));
    assert_eq!(outcomes[1], Ok(repeat.clone()));

    ledger.restart(|ledger| ledger.set_clock(70 * DAY));
    assert_eq!(ledger.engine.command(once()).unwrap().value, repeat);
    let reused = ledger.engine.command(keyed("order-1", grant("lab", "6"))).unwrap_err();
    assert!(reused.to_string().contains("used for another request, entry 4"), "{reused}");
    // A refusal does not use its key up.
    assert!(ledger.engine.command(keyed("order-2", grant("lab", "0"))).is_err());
    ledger.take([keyed("order-2", grant("lab", "5"))]);
    assert_eq!(ledger.balance("lab", None).balance, the("100010"));
}

#[test]
fn callers_at_once_are_taken_one_after_another() {
    let ledger = lab();
    std::thread::scope(|scope| {
        for lane in [Lane::Bulk, Lane::Bulk, Lane::Bulk, Lane::Interactive] {
            let (engine, runs) = (&ledger.engine, (0..10).map(|job| report(hour(job, 40 * DAY, 1))));
            scope.spawn(move || runs.for_each(|run| drop(engine.submit(lane, vec![run], Settle::Touched).unwrap())));
        }
    });
    assert_eq!((ledger.engine.head().size, ledger.balance("lab", None).balance), (13, the("99990")));
}

#[test]
fn below_the_reserve_writes_are_refused_and_reads_go_on() {
    let mut ledger = lab();
    let answers = ledger.answers();
    ledger.options.journal.reserve_bytes = u64::MAX;
    ledger.restart(|_| {});
    assert!(matches!(ledger.engine.command(grant("lab", "1")), Err(Error::DiskFull)));
    assert_eq!(ledger.answers(), answers);
}

#[test]
fn an_entry_too_long_for_the_journal_is_refused_and_the_writer_goes_on() {
    let ledger = lab();
    let users = (0..17_000).map(|user| (the(&format!("{user:04000}")), Shares::Parent)).collect();
    let tree = [(the("lab"), Branch { users, ..Branch::default() })].into();
    let outcomes = ledger.submit([ask(Command::ImportTree(tree)), grant("lab", "1")], Settle::Later).outcomes;
    assert!(outcomes[0].as_ref().is_err_and(|refusal| refusal.to_string().contains("over 64 MiB")));
    assert_eq!((ledger.engine.head().size, ledger.balance("lab", None).balance), (4, the("100001")));
}

#[test]
fn a_rejected_row_is_recorded_once_kept_and_resolved_once() {
    let mut ledger = lab();
    let source = Source::File { name: the("dump.txt"), line: 3 };
    let id = ledger.engine.folder().keep_rejected(&source, b"7|\xff").unwrap();
    let rejection = Command::Reject(Rejection { id, cause: the("it is cut off"), timezone: None, cluster: None });
    let reject = || Request { source: Some(source.clone()), ..ask(rejection.clone()) };
    let resolve = |rejection, outcome| ask(Command::Resolve { rejection, outcome, reason: None });
    assert!(ledger.engine.command(resolve(id, Resolution::Retried)).is_err());
    ledger.take([reject(), reject()]);
    assert_eq!(ledger.engine.state().open_rejections, 1);

    ledger.restart(|_| {});
    assert_eq!(ledger.engine.folder().rejected_bytes(id).unwrap(), b"7|\xff");
    ledger.take([resolve(id, Resolution::Retried), resolve(id, Resolution::Dismissed), reject()]);
    let listed = ledger.engine.rejections(|_| true, 10).unwrap().value;
    let listed: Vec<_> = listed.into_iter().map(|known| (known.seq, known.source, known.resolution)).collect();
    assert_eq!(listed, [(4, Some(source), Some(Resolution::Retried))]);
    assert_eq!((ledger.engine.state().open_rejections, ledger.engine.head().size), (0, 5));
    ledger.passes_audit();
}

#[test]
fn a_kafka_position_moves_only_with_an_entry_and_a_gap_forgets_it() {
    let ledger = lab();
    let from = |offset, request| Request {
        source: Some(Source::Kafka(Position { topic: the("jobs"), partition: 0, offset, crc32: 0 })),
        ..request
    };
    let stored = || ledger.engine.state().positions.values().map(|position| position.offset).collect::<Vec<_>>();
    ledger.take([from(5, report(hour(1, 40 * DAY, 1))), from(6, report(hour(1, 40 * DAY, 1)))]);
    assert_eq!(stored(), [5]);
    ledger.take([from(6, ask(Command::Advance)), from(6, ask(Command::Advance))]);
    assert_eq!((stored(), ledger.engine.head().size), (vec![6], 5));
    ledger.take([ask(Command::Gap { topic: the("jobs"), partition: 0, cause: the("retention passed") })]);
    assert_eq!((stored(), ledger.engine.state().gaps), (vec![], 1));
    ledger.passes_audit();
}

#[test]
fn a_refused_message_is_kept_by_the_batch_that_moves_the_position_past_it() {
    let ledger = lab();
    let (ahead, fine) = (hour(1, 61 * DAY, 1), hour(2, 0, 1));
    let messages = [ahead.clone(), fine].into_iter().zip(0..).map(|(run, offset)| Request {
        source: Some(Source::Kafka(Position { topic: the("jobs"), partition: 0, offset, crc32: 0 })),
        ..report(run)
    });
    assert!(ledger.submit(messages, Settle::Later).outcomes[0].is_err());
    let [kept] = &ledger.engine.rejections(|_| true, 10).unwrap().value[..] else { panic!("one is kept") };
    assert_eq!(ledger.engine.folder().rejected_bytes(kept.rejection.id).unwrap(), serde_json::to_vec(&ahead).unwrap());
    assert_eq!(Vec::from_iter(ledger.engine.state().positions.values().map(|position| position.offset)), [1]);
    ledger.passes_audit();
}

#[test]
fn settling_releases_a_hold_once_it_is_overdue() {
    let ledger = lab();
    ledger.take([report(running(hour(1, 60 * DAY, 8)))]);
    ledger.set_clock(61 * DAY + 2 * HOUR - 1);
    assert_eq!(settled(ledger.submit([], Settle::Holds)), []);
    assert_eq!(ledger.balance("lab", None).held, the("16"));
    ledger.set_clock(61 * DAY + 2 * HOUR);
    assert_eq!(settled(ledger.submit([], Settle::Holds)), [EntryKind::Release]);
    assert_eq!(settled(ledger.submit([], Settle::All(None))), []);
    let flagged = ledger.engine.runs(&RunQuery { flagged: true, ..all_runs() }).unwrap().value;
    assert_eq!(flagged[0].1.booked.status, Status::Overdue);
    assert_eq!(ledger.balance("lab", None).available, the("100000"));
    ledger.passes_audit();
}

#[test]
fn each_way_of_settling_reaches_what_it_says() {
    use EntryKind::{Grant, Lapse};
    let ledger = lab();
    ledger.take([open("idle", "2026-01-30")]);
    ledger.set_clock(400 * DAY);
    assert_eq!(settled(ledger.submit([report(hour(1, 40 * DAY, 1))], Settle::Later)), []);
    assert_eq!(settled(ledger.submit([report(hour(2, 40 * DAY, 1))], Settle::Touched)), [Lapse, Grant, Lapse, Grant]);
    assert_eq!(settled(ledger.submit([], Settle::All(Some(the("2026-07-30"))))), [Lapse, Grant]);

    // A new policy touches every account: here it raises the first grant of both, and so what lapsed of it.
    let generous = Arc::new(Policy::from_toml(&preset("hpc3").unwrap().replace("100000", "200000")).unwrap());
    let set = ask(Command::SetPolicy { policy: generous, from: Some(the("2026-01-01")), reason: None });
    assert_eq!(settled(ledger.submit([set], Settle::Touched)), [Grant, Lapse, Lapse, Grant, Grant, Lapse]);
    ledger.passes_audit();
}

#[test]
fn settling_ahead_of_the_clock_is_refused_aloud() {
    let ledger = lab();
    let ahead = ledger.engine.submit(Lane::Interactive, vec![], Settle::All(Some(the("2026-07-30"))));
    assert!(ahead.unwrap_err().to_string().contains("a dry run forecasts it"));
    assert_eq!(ledger.submit([], Settle::All(Some(the("2026-03-02")))).seq, 3);
}

#[test]
fn after_the_writer_panics_no_query_sees_what_the_journal_lacks() {
    let mut ledger = lab();
    ledger.options.clock = Arc::new(|| panic!("the clock is broken"));
    ledger.restart(|_| {});
    assert!(matches!(ledger.engine.command(grant("lab", "1")), Err(Error::Stopped)));
    assert!(ledger.engine.runs(&all_runs()).ok().is_none_or(|shown| shown.seq == ledger.engine.head().size));
    assert!(ledger.engine.close().is_err());
    assert!(matches!(ledger.engine.runs(&all_runs()), Err(Error::Stopped)));
}
