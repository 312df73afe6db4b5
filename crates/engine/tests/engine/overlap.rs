//! Bulk batches that are decided while the one before them is synced.

use std::{
    io,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use hourbook_engine::{Engine, Error, Lane, Queued, Settle};
use hourbook_journal::{
    disk::Step,
    simulation::{self, Mount},
};
use hourbook_rules::Request;
use parking_lot::Mutex;

use crate::{
    ledger::{DAY, Ledger, all_runs, grant, hour, open, reject, report, the},
    recovery::spoil_pages,
};

/// Enough that a batch's lines are written by another thread.
const RUNS: u32 = 130;
/// The first entry, the account and its grant.
const FIRST: u64 = 3;

struct Hook<F>(F);

impl<F: Fn(&Path, Step) -> io::Result<()> + Send + Sync> simulation::Disk for Hook<F> {
    fn before(&self, path: &Path, step: Step) -> io::Result<()> {
        self.0(path, step)
    }

    fn free_bytes(&self) -> u64 {
        u64::MAX
    }
}

/// The writer reads the clock as it begins to decide a batch, so a test can count those, and hold them up.
struct Watched {
    ledger: Ledger,
    begun: Arc<AtomicUsize>,
    gate: Arc<Mutex<()>>,
}

impl Watched {
    fn new() -> Self {
        let (mut ledger, begun, gate) = (Ledger::new(), Arc::new(AtomicUsize::new(0)), Arc::new(Mutex::new(())));
        ledger.take([open("lab", "2026-01-30")]);
        let (clock, count, pass) = (ledger.options.clock.clone(), begun.clone(), gate.clone());
        ledger.options.clock = Arc::new(move || {
            count.fetch_add(1, SeqCst);
            drop(pass.lock());
            clock()
        });
        ledger.restart(|_| {});
        Self { ledger, begun, gate }
    }

    fn before_each_step(&self, hook: impl Fn(&Path, Step) -> io::Result<()> + Send + Sync + 'static) -> Mount {
        simulation::mount(&self.ledger.path("data/journal"), Arc::new(Hook(hook)))
    }

    /// All three are waiting before the first is decided.
    fn queue_three(&self) -> Vec<Queued<'_>> {
        let _shut = self.gate.lock();
        (0..3).map(|number| queue(&self.ledger.engine, batch(number))).collect()
    }
}

/// Its first run is the last of the batch before, which is a duplicate whether or not that is synced yet.
fn batch(number: u32) -> Vec<Request> {
    let jobs = (number * RUNS).max(1)..=(number + 1) * RUNS;
    jobs.map(|job| report(hour(job, 40 * DAY, 1))).collect()
}

fn queue(engine: &Engine, requests: Vec<Request>) -> Queued<'_> {
    engine.queue(Lane::Bulk, requests, Settle::Later).unwrap()
}

fn seq_after(batches: usize) -> u64 {
    FIRST + batches as u64 * u64::from(RUNS)
}

fn wait_until(holds: impl Fn() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(60), "it never came to pass");
        thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn the_next_batch_is_begun_during_a_sync_and_shown_only_after_its_own() {
    let (watched, may_sync) = (Watched::new(), Arc::new(AtomicBool::new(false)));
    let (engine, allowed) = (&watched.ledger.engine, may_sync.clone());
    let _mount = watched.before_each_step(move |_, _| {
        wait_until(|| allowed.load(SeqCst));
        Ok(())
    });
    let queued = watched.queue_three();
    wait_until(|| watched.begun.load(SeqCst) == 2);
    assert_eq!((engine.state().seq, engine.head().size), (FIRST, FIRST));

    may_sync.store(true, SeqCst);
    let seqs: Vec<_> = queued.into_iter().map(|batch| batch.wait().unwrap().seq).collect();
    assert_eq!(seqs, [1, 2, 3].map(seq_after));
    assert_eq!(watched.ledger.balance("lab", None).balance, the("99610"));
    watched.ledger.passes_audit();
}

#[test]
fn whichever_step_fails_only_durable_batches_are_answered_or_shown() {
    for spared in 0.. {
        let (mut watched, steps) = (Watched::new(), AtomicUsize::new(0));
        // The frame hashes may fail without harm.
        let mount = watched.before_each_step(move |path, _| {
            let fails = !path.ends_with("HASHES") && steps.fetch_add(1, SeqCst) == spared;
            if fails { Err(io::Error::other("a simulated fault")) } else { Ok(()) }
        });
        let answers: Vec<_> = watched.queue_three().into_iter().map(Queued::wait).collect();
        let answered = answers.iter().take_while(|answer| answer.is_ok()).count();
        if answered == 3 {
            return assert!(spared >= 3 * 6, "a batch writes and syncs its lines, and HEAD twice");
        }
        assert!(answers[answered..].iter().all(|answer| matches!(answer, Err(Error::Stopped))), "step {spared}");
        let ledger = &mut watched.ledger;
        assert_eq!(ledger.engine.state().seq, seq_after(answered), "step {spared}");
        assert!(ledger.engine.runs(&all_runs()).ok().is_none_or(|shown| shown.seq == seq_after(answered)));
        assert!(ledger.engine.close().is_err());
        assert!(matches!(ledger.engine.runs(&all_runs()), Err(Error::Stopped)));

        drop(mount);
        ledger.restart(|_| {});
        let size = ledger.engine.head().size;
        assert!([answered, answered + 1].map(seq_after).contains(&size), "step {spared} left {size} entries");
        (0..3).for_each(|number| ledger.take(batch(number)));
        assert_eq!(ledger.balance("lab", None).balance, the("99610"));
        ledger.passes_audit();
    }
}

#[test]
fn views_that_fail_during_a_sync_are_rebuilt_with_the_batch_that_was_synced() {
    let mut watched = Watched::new();
    let far_off = || report(hour(1_000_000, 40 * DAY, 1));
    watched.ledger.take([far_off()]);
    // Only the run index, which the first batch finds empty and the second does not.
    let lose = |db: &sled::Db, key: &[u8]| _ = key.starts_with(b"i").then(|| db.remove(key));
    watched.ledger.restart(|ledger| spoil_pages(&ledger.path("data/views"), lose));
    let (ledger, shut, marker) = (&watched.ledger, watched.gate.lock(), watched.ledger.path("data/views/marker"));
    std::fs::write(&marker, "").unwrap();
    let queued = [batch(0), [batch(1), vec![far_off()]].concat()].map(|requests| queue(&ledger.engine, requests));
    drop(shut);
    assert_eq!(queued.map(|batch| batch.wait().unwrap().seq - 1), [1, 2].map(seq_after));
    assert!(!marker.exists(), "the views are made anew for the second batch");
    assert_eq!(ledger.balance("lab", None).balance, the("99739"));
    ledger.passes_audit();
}

#[test]
fn a_refused_batch_or_a_save_in_the_queue_loses_no_other() {
    let Watched { ledger, gate, .. } = &Watched::new();
    let shut = gate.lock();
    let first = queue(&ledger.engine, batch(0));
    let ahead = ledger.engine.queue(Lane::Bulk, batch(1), Settle::All(Some(the("2026-07-30")))).unwrap();
    let second = queue(&ledger.engine, batch(1));
    drop(shut);
    assert!(ahead.wait().unwrap_err().to_string().contains("a dry run forecasts it"));
    assert_eq!([first, second].map(|batch| batch.wait().unwrap().seq), [1, 2].map(seq_after));

    let shut = gate.lock();
    let first = queue(&ledger.engine, batch(2));
    ledger.engine.save_soon();
    let second = queue(&ledger.engine, batch(3));
    drop(shut);
    assert_eq!([first, second].map(|batch| batch.wait().unwrap().seq), [3, 4].map(seq_after));
    ledger.passes_audit();
}

#[test]
fn a_queue_that_is_never_empty_starves_no_query_and_no_command() {
    const MAX_BATCHES: u32 = 500;
    let (watched, is_served) = (Watched::new(), AtomicBool::new(false));
    let engine = &watched.ledger.engine;
    // So slow that the queue is always full again.
    let _mount = watched.before_each_step(|_, _| {
        thread::sleep(Duration::from_millis(5));
        Ok(())
    });
    thread::scope(|scope| {
        let feeder = scope.spawn(|| {
            let jobs = (1..=MAX_BATCHES).take_while(|_| !is_served.load(SeqCst));
            jobs.map(|job| queue(engine, vec![report(hour(job, 40 * DAY, 1))])).fold(0, |sent, _| sent + 1)
        });
        wait_until(|| engine.head().size > FIRST);
        let runs = engine.runs(&all_runs()).unwrap();
        assert!(runs.seq <= engine.head().size, "a query saw what was not synced");
        assert_eq!(runs.value.len() as u64, runs.seq - FIRST);
        engine.command(grant("lab", "1")).unwrap();
        is_served.store(true, SeqCst);
        assert!(feeder.join().unwrap() < MAX_BATCHES, "they were served only when the batches ran out");
    });
}

#[test]
fn a_query_that_has_not_ended_holds_up_no_write_and_no_other_query() {
    let ledger = Ledger::new();
    ledger.take([open("lab", "2026-01-30"), reject("a row")]);
    let (engine, seq) = (&ledger.engine, ledger.engine.state().seq);
    let meanwhile = |_: &_| {
        ledger.take(batch(0));
        assert_eq!(engine.runs(&all_runs()).unwrap().value.len(), RUNS as usize);
        true
    };
    let slow = engine.rejections(meanwhile, usize::MAX).unwrap();
    assert_eq!((slow.seq, slow.value.len(), engine.state().seq), (seq, 1, seq + u64::from(RUNS)));
}
