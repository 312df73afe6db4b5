//! A dry run gives what the real run then gives.

use std::sync::{
    Arc, Barrier,
    atomic::{AtomicU32, Ordering},
};

use hourbook_engine::Settle;
use hourbook_types::{Feed, RunRecord, Unit};
use uuid::Uuid;

use crate::ledger::{DAY, Ledger, grant, hour, keyed, open, reject, report, running, the};

#[test]
fn it_knows_the_ledgers_runs_keys_and_rejections_and_its_own_and_appends_nothing() {
    let message = |job| RunRecord { feed: Feed::Message, ..hour(job, 40 * DAY, 4) };
    let suspended = |job| RunRecord { elapsed_seconds: 900, ..hour(job, 40 * DAY, 4) };
    let known = [report(message(1)), report(message(200)), keyed("old", grant("lab", "5")), reject("old")];
    let new = [report(suspended(1)), report(message(400)), keyed("new", grant("lab", "7")), reject("new")];
    let last = [report(suspended(400)), report(hour(600, 59 * DAY, 1)), keyed("old", grant("lab", "6"))];
    let batches = [[known.clone(), new.clone()].concat(), [&new[..], &last].concat()];

    for cache_percent in [0, 100] {
        let ledger = Ledger::with(Uuid::nil(), cache_percent);
        ledger.take([open("lab", "2026-01-30"), report(running(hour(600, 59 * DAY, 1)))]);
        ledger.take(known.clone());
        let (answers, head) = (ledger.answers(), ledger.engine.head());

        let mut rehearsal = ledger.engine.rehearse().unwrap();
        let rehearsed = batches.each_ref().map(|batch| rehearsal.submit(batch).unwrap());
        assert_eq!((ledger.answers(), ledger.engine.head()), (answers, head));

        assert_eq!(rehearsed, batches.clone().map(|batch| ledger.submit(batch, Settle::Later).outcomes));
        assert_eq!(*rehearsal.state(), ledger.engine.state());
        assert_eq!(ledger.engine.head().size, head.size + 6);
        drop(rehearsal);
        assert_eq!(ledger.engine.folder().scratch().read_dir().unwrap().count(), 0);
    }
}

#[test]
fn a_run_that_is_booked_while_it_is_foreseen_counts_once() {
    let mut ledger = Ledger::new();
    ledger.take([open("lab", "2026-01-30")]);
    // The clock is read for the caps, and then after the state is taken and before any run is looked up.
    let (clock, turns) = (ledger.options.clock.clone(), Arc::new(Barrier::new(2)));
    let (readings, pause) = (Arc::new(AtomicU32::new(2)), turns.clone());
    let counted = readings.clone();
    ledger.options.clock = Arc::new(move || {
        if counted.fetch_add(1, Ordering::SeqCst) == 1 {
            _ = [pause.wait(), pause.wait()];
        }
        clock()
    });
    ledger.restart(|_| {});
    readings.store(0, Ordering::SeqCst);
    let runs = [report(hour(1, 40 * DAY, 4)), report(hour(2, 40 * DAY, 30))];
    let foreseen = std::thread::scope(|scope| {
        let foreseeing = scope.spawn(|| ledger.engine.foresee(&runs).unwrap().foreseen);
        turns.wait();
        ledger.take([runs[0].clone()]);
        turns.wait();
        foreseeing.join().unwrap()
    });
    assert_eq!(foreseen.account(&the("lab")).unwrap().posted_balance(Unit::SU), the("99966"));
}
