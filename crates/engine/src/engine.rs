//! The handle on an open ledger. Every call blocks, so async callers use a blocking thread.

use std::{panic::AssertUnwindSafe, sync::Arc, thread::JoinHandle};

use crossbeam_channel::bounded;
use hourbook_journal::{Head, Journal, Lines};
use hourbook_rules::{Decision, Recalled, Request, State};
use hourbook_types::Instant;
use parking_lot::{Mutex, RwLock};

use crate::{
    Answer, Chain, ClockDoubt, Error, Folder, Lane, Notes, Options, Outcome, Receipt, Role, Settle,
    books::Books,
    clock::Watch,
    decider::respelt,
    replica::Lease,
    shared::{Published, Shared},
    tasks::{Order, Reply, Task},
    writer::{Appender, Writer},
};

const INTERACTIVE_QUEUE: usize = 256;
const BULK_QUEUE: usize = 2;

pub struct Engine {
    pub(crate) shared: Arc<Shared>,
    writer: Mutex<Option<JoinHandle<Result<(), Error>>>>,
}

impl Engine {
    /// Locks the folder, recovers the journal and brings the views up to it.
    pub fn open(folder: &Folder, options: Options) -> Result<Self, Error> {
        let lock = folder.lock()?;
        folder.check_rules_known(options.release.version)?;
        let reserve_bytes = options.journal.reserve_bytes;
        let journal = Journal::open(&folder.journal(), options.journal)?;
        if journal.head().size == 0 {
            return Err(Error::NoLedger(folder.path().into()));
        }
        folder.clear_scratch()?;
        let books = Books::open(&folder.views(), &journal.reader(), options.cache_percent)?;
        let ((interactive, interactive_tasks), (bulk, bulk_tasks)) = (bounded(INTERACTIVE_QUEUE), bounded(BULK_QUEUE));
        let (running, stopped) = bounded(0);
        let shared = Arc::new(Shared {
            folder: folder.clone(),
            role: RwLock::new(folder.role()?),
            clock: Watch::new(options.clock, options.uptime),
            reserve_bytes,
            release: options.release,
            journal: journal.reader(),
            cache_percent: options.cache_percent,
            lease: Arc::new(Lease::new(folder.journal_topic()?)),
            published: RwLock::new(Published::of(books.clone())),
            interactive,
            bulk,
            stopped,
        });
        shared.clock.start(|| shared.published.read().state.latest_recorded_at);
        let appender = Appender::new(shared.clone(), journal, options.on_sync);
        let (writer, left) =
            (Writer::new(shared.clone(), appender, books, [interactive_tasks, bulk_tasks]), shared.clone());
        let work = move || {
            let _held = (running, lock);
            let ended = std::panic::catch_unwind(AssertUnwindSafe(|| writer.run()));
            left.published.write().books = None;
            ended.unwrap_or(Err(Error::Stopped)).inspect_err(options.on_failure)
        };
        let writer = std::thread::Builder::new().name("writer".into()).spawn(work).map_err(Error::at(folder.path()))?;
        Ok(Self { shared, writer: Mutex::new(Some(writer)) })
    }

    pub fn folder(&self) -> &Folder {
        &self.shared.folder
    }

    pub fn now(&self) -> Instant {
        self.shared.read_clock().0
    }

    pub fn clock_doubt(&self) -> Option<ClockDoubt> {
        self.shared.read_clock().1
    }

    /// For what acts on the time without writing, such as the limits that Slurm is given.
    pub fn check_clock(&self) -> Result<(), Error> {
        match self.clock_doubt() {
            Some(doubt @ ClockDoubt::Unattested { .. }) => Err(Error::Clock(doubt)),
            Some(ClockDoubt::Jumped { .. }) | None => Ok(()),
        }
    }

    /// Why a write would be refused now, whatever it is.
    pub fn check_can_write(&self) -> Result<(), Error> {
        if self.folder().free_bytes()? < self.shared.reserve_bytes { Err(Error::DiskFull) } else { self.check_clock() }
    }

    pub fn state(&self) -> Arc<State> {
        self.shared.published.read().state.clone()
    }

    pub fn head(&self) -> Head {
        self.shared.journal.head()
    }

    /// The stored lines from the first to `through`.
    pub fn lines(&self, through: u64) -> Lines {
        self.shared.journal.lines(1..=through)
    }

    /// Decides the requests in order and returns once their entries are durable. A refusal stops only its own.
    pub fn submit(&self, lane: Lane, requests: Vec<Request>, settle: Settle) -> Result<Receipt, Error> {
        let submit = |requests| self.queue(lane, requests, settle)?.wait();
        if lane == Lane::Interactive { self.outlasting_a_lapse(requests, submit) } else { submit(requests) }
    }

    /// As `submit`, for a caller that has more to do meanwhile. Batches of one lane are booked in order.
    pub fn queue(&self, lane: Lane, requests: Vec<Request>, settle: Settle) -> Result<Queued<'_>, Error> {
        self.queue_in(&Chain::default(), lane, requests, settle)
    }

    pub fn queue_in(
        &self,
        chain: &Chain,
        lane: Lane,
        requests: Vec<Request>,
        settle: Settle,
    ) -> Result<Queued<'_>, Error> {
        self.send(chain, lane, |reply| Order { requests, settle, is_all_or_none: false, reply })
    }

    /// For commands that name no run. If any is refused, none is booked, and the outcomes are what each would have had.
    pub fn submit_all_or_none(&self, requests: Vec<Request>) -> Result<Receipt, Error> {
        self.outlasting_a_lapse(requests, |requests| {
            let order = |reply| Order { requests, settle: Settle::Touched, is_all_or_none: true, reply };
            self.send(&Chain::default(), Lane::Interactive, order)?.wait()
        })
    }

    /// What the journal topic has surely not taken is decided once more, if the lease comes back within its grace.
    fn outlasting_a_lapse(
        &self,
        requests: Vec<Request>,
        submit: impl Fn(Vec<Request>) -> Result<Receipt, Error>,
    ) -> Result<Receipt, Error> {
        let again = self.shared.lease.has_topic().then(|| requests.clone());
        match (submit(requests), again) {
            (Err(Error::Unrelayed(_)), Some(again)) if self.shared.lease.await_return() => submit(again),
            (answer, _) => answer,
        }
    }

    fn send(&self, chain: &Chain, lane: Lane, order: impl FnOnce(Reply) -> Order) -> Result<Queued<'_>, Error> {
        let (sender, answer) = bounded(1);
        self.shared.lease.await_answer();
        self.shared.send(lane, Task::Batch(order(Reply { sender, chain: chain.clone() })))?;
        Ok(Queued { shared: &self.shared, answer })
    }

    /// One command from a person.
    pub fn command(&self, request: Request) -> Result<Answer<Decision>, Error> {
        let Receipt { seq, mut outcomes, .. } = self.submit(Lane::Interactive, vec![request], Settle::Touched)?;
        Ok(Answer { seq, value: outcomes.pop().ok_or(Error::Stopped)?? })
    }

    /// What a command that names no run would give now. Unlike a rehearsal, it needs no scratch copy.
    pub fn preview(&self, state: &State, request: &Request) -> Outcome {
        let respelt = respelt(state, request);
        self.shared.release.limits.take(state, &Recalled::default(), respelt.as_ref().unwrap_or(request), self.now())
    }

    /// Asks for a snapshot, which shortens the next start after a crash.
    pub fn save_soon(&self) {
        _ = self.shared.bulk.try_send(Task::Save);
    }

    pub(crate) fn read<T>(&self, query: impl FnMut(&mut Books) -> Result<T, Error>) -> Result<Answer<T>, Error> {
        self.shared.read(query)
    }

    pub fn role(&self) -> Role {
        self.shared.role.read().clone()
    }

    /// Whether it would take a write now, as far as its role and the journal topic go.
    pub fn writes(&self) -> bool {
        self.shared.check_writes().is_ok()
    }

    /// As `writes`, but it says why not, and waits while the turn to write is about to be settled.
    pub fn check_writes(&self) -> Result<(), Error> {
        self.shared.lease.await_answer();
        self.shared.lease.await_return();
        self.shared.check_writes()
    }

    /// As `check_writes`, and asks the journal topic too. It comes before what no fence could undo, such as a mail.
    pub fn confirm_writes(&self) -> Result<(), Error> {
        self.check_writes()?;
        Ok(self.shared.lease.commit(&mut std::iter::empty(), &mut std::iter::empty())?)
    }

    pub fn notes(&self) -> Notes {
        Notes::new(self.folder(), self.shared.lease.clone())
    }

    /// It holds after a restart too. One that writes no more takes effect at once, even if the disk is full.
    pub fn set_role(&self, role: Role) -> Result<(), Error> {
        self.shared.set_role(role)
    }

    /// Finishes the batches under way, saves the views and unlocks the folder. Later calls fail with `Stopped`.
    pub fn close(&self) -> Result<(), Error> {
        let Some(writer) = self.writer.lock().take() else { return Ok(()) };
        self.shared.lease.stop_waiting();
        _ = self.shared.interactive.send(Task::Stop);
        writer.join().unwrap_or(Err(Error::Stopped))
    }
}

/// A batch that is booked whether or not anyone waits for it, unless the writer stops first.
pub struct Queued<'a> {
    shared: &'a Shared,
    answer: crossbeam_channel::Receiver<Result<Receipt, Error>>,
}

impl Queued<'_> {
    pub fn wait(self) -> Result<Receipt, Error> {
        self.shared.wait(&self.answer)?
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        if let Err(error) = self.close() {
            tracing::error!(%error, "the ledger did not close cleanly");
        }
    }
}
