//! A ledger with a journal topic writes only while it holds the topic, and then gives each batch to the topic first.
//!
//! The journal so never has an entry that the topic might lack. What a failed commit leaves in doubt is settled by
//! reading the topic, as another writer's entries would be.

use std::time::{Duration, Instant};

use crossbeam_channel::bounded;
use parking_lot::{Condvar, Mutex};

use super::Mark;
use crate::{Engine, Error, Lane, Note, tasks::Task};

/// Past the time that Kafka's group takes to give up a member that was killed.
const MAX_WAIT: Duration = Duration::from_secs(30);

/// Takes entries and notes to where they outlast this machine.
pub trait Relay: Send {
    /// All of them or none, and only if no other writer has taken over. It is not used again after a failure.
    fn commit(&mut self, entries: Marked, notes: &mut dyn Iterator<Item = Note>) -> Result<(), Undelivered>;
}

/// Lines without their newlines.
pub type Marked<'a, 'b> = &'a mut dyn Iterator<Item = (Mark, &'b [u8])>;

#[derive(Debug, Clone)]
pub struct Undelivered {
    pub cause: String,
    /// They may have been delivered all the same.
    pub is_in_doubt: bool,
}

impl From<Undelivered> for Error {
    fn from(Undelivered { cause, is_in_doubt }: Undelivered) -> Self {
        if is_in_doubt { Self::InDoubt(cause) } else { Self::Unrelayed(cause) }
    }
}

#[derive(Clone, PartialEq)]
enum Standing {
    /// There is no topic.
    Alone,
    /// It will soon be held or denied, so a write waits.
    Awaited,
    Held,
    Denied(String),
}

/// How long writes wait for a lease that was lost.
#[derive(Default)]
struct Grace {
    length: Duration,
    ends: Option<Instant>,
}

pub(crate) struct Lease {
    standing: Mutex<Standing>,
    /// Locked after the standing.
    grace: Mutex<Grace>,
    changed: Condvar,
    /// Locked for as long as a commit takes.
    pub(crate) relay: Mutex<Option<Box<dyn Relay>>>,
    /// Asks for the lease, once something is to be written.
    on_demand: Mutex<Option<Box<dyn FnOnce() + Send>>>,
}

impl Lease {
    pub fn new(topic: Option<String>) -> Self {
        let denied = |topic| Standing::Denied(format!("no service is on the topic {topic}; start it, or use --server"));
        let standing = Mutex::new(topic.map_or(Standing::Alone, denied));
        let (grace, changed) = (Mutex::default(), Condvar::new());
        Self { standing, grace, changed, relay: Mutex::default(), on_demand: Mutex::default() }
    }

    pub fn has_topic(&self) -> bool {
        *self.standing.lock() != Standing::Alone
    }

    pub fn obstacle(&self) -> Option<String> {
        match &*self.standing.lock() {
            Standing::Alone | Standing::Held => None,
            Standing::Awaited => Some("Kafka has not said yet who writes".into()),
            Standing::Denied(cause) => Some(cause.clone()),
        }
    }

    pub fn await_answer(&self) {
        let demand = self.on_demand.lock().take();
        demand.into_iter().for_each(|ask| ask());
        self.changed.wait_while_for(&mut self.standing.lock(), |standing| *standing == Standing::Awaited, MAX_WAIT);
    }

    /// Waits for a lease that was lost a moment ago. Returns whether it is held.
    pub fn await_return(&self) -> bool {
        let mut standing = self.standing.lock();
        while *standing != Standing::Held {
            let ends = self.grace.lock().ends.filter(|ends| Instant::now() < *ends);
            let Some(ends) = ends else { return false };
            self.changed.wait_until(&mut standing, ends);
        }
        true
    }

    pub fn stop_waiting(&self) {
        self.on_demand.lock().take();
        let mut standing = self.standing.lock();
        *self.grace.lock() = Grace::default();
        if *standing == Standing::Awaited {
            *standing = Standing::Denied("the ledger is stopping".into());
        }
        self.changed.notify_all();
    }

    fn set(&self, new: Standing) {
        let mut standing = self.standing.lock();
        if std::mem::replace(&mut *standing, new) == Standing::Held {
            let mut grace = self.grace.lock();
            grace.ends = Some(Instant::now() + grace.length);
        }
        self.changed.notify_all();
    }

    pub fn commit(&self, entries: Marked, notes: &mut dyn Iterator<Item = Note>) -> Result<(), Undelivered> {
        self.commit_by(&mut self.relay.lock(), entries, notes)
    }

    /// For a caller that has locked the relay.
    pub fn commit_by(
        &self,
        relay: &mut Option<Box<dyn Relay>>,
        entries: Marked,
        notes: &mut dyn Iterator<Item = Note>,
    ) -> Result<(), Undelivered> {
        if let Some(cause) = self.obstacle() {
            return Err(Undelivered { cause, is_in_doubt: false });
        }
        let committed = relay.as_mut().map_or(Ok(()), |relay| relay.commit(entries, notes));
        committed.inspect_err(|Undelivered { cause, .. }| self.set(Standing::Denied(cause.clone())))
    }

    pub(super) fn go_alone(&self) {
        self.set(Standing::Alone);
    }
}

impl Engine {
    /// Writes wait from now on, for a while, until the lease is held or denied.
    pub fn await_lease(&self) {
        self.shared.lease.set(Standing::Awaited);
    }

    /// `ask` runs before the first write, and must see to it that the lease is held or denied.
    pub fn await_lease_on_demand(&self, ask: impl FnOnce() + Send + 'static) {
        *self.shared.lease.on_demand.lock() = Some(Box::new(ask));
    }

    /// The journal must be level with the topic, and every earlier writer fenced. If the lease is lost, a person's
    /// command waits for up to `grace` for it to come back.
    pub fn hold_lease(&self, relay: Box<dyn Relay>, grace: Duration) {
        self.shared.lease.grace.lock().length = grace;
        *self.shared.lease.relay.lock() = Some(relay);
        self.shared.lease.set(Standing::Held);
    }

    /// Why it is not held, if it is not.
    pub fn lease_obstacle(&self) -> Option<String> {
        self.shared.lease.obstacle()
    }

    /// Once it returns, the journal grows only by what is copied.
    pub fn deny_lease(&self, cause: String) {
        self.shared.lease.set(Standing::Denied(cause));
        if self.shared.lease.relay.lock().take().is_some() {
            let (done, finished) = bounded(1);
            _ = self.shared.ask(Lane::Interactive, Task::Finish(done), &finished);
        }
    }
}
