//! What the writer, its callers and their dry runs have in common.

use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender, bounded, select_biased};
use hourbook_journal::Reader;
use hourbook_rules::{Refusal, State};
use hourbook_types::Instant;
use parking_lot::RwLock;

use crate::{ClockDoubt, Error, Folder, Lane, Role, books::Books, clock::Watch, replica::Lease, tasks::Task};

/// What was so after entry `seq`.
#[derive(Debug, Clone, PartialEq)]
pub struct Answer<T> {
    pub seq: u64,
    pub value: T,
}

pub(crate) struct Shared {
    pub folder: Folder,
    pub role: RwLock<Role>,
    pub clock: Watch,
    /// The free space that only a revocation may use.
    pub reserve_bytes: u64,
    pub release: crate::Release,
    pub journal: Reader,
    pub cache_percent: u16,
    pub lease: Arc<Lease>,
    pub published: RwLock<Published>,
    pub interactive: Sender<Task>,
    pub bulk: Sender<Task>,
    /// Disconnects when the writer's thread ends.
    pub stopped: Receiver<()>,
}

/// The ledger after the last durable batch. Every reader goes by it, so none waits for the writer or for another.
pub(crate) struct Published {
    pub state: Arc<State>,
    /// `None` once the writer has stopped, since the views must then be let go of.
    pub books: Option<Arc<Books>>,
}

impl Published {
    pub fn of(books: Books) -> Self {
        Self { state: books.decider.state.clone(), books: Some(Arc::new(books)) }
    }
}

impl Shared {
    pub fn publish(&self, books: Books) {
        // The old one is freed after the lock is, so that no reader waits for that.
        let _old = std::mem::replace(&mut *self.published.write(), Published::of(books));
    }

    pub fn books(&self) -> Result<Arc<Books>, Error> {
        self.published.read().books.clone().ok_or(Error::Stopped)
    }

    pub fn check_writes(&self) -> Result<(), Error> {
        let role = self.role.read().clone();
        role.check_writes()?;
        match (self.lease.obstacle(), role) {
            (Some(cause), Role::Standby { .. }) => Err(Refusal::ReadOnly(format!(
                "this is a read-only standby for now, and changes go to the writer, which --server must name too: {cause}"
            ))
            .into()),
            (obstacle, _) => obstacle.map_or(Ok(()), |cause| Err(Error::Unrelayed(cause))),
        }
    }

    pub fn set_role(&self, role: Role) -> Result<(), Error> {
        if !role.may_write() {
            *self.role.write() = role.clone();
        }
        self.folder.keep_role(&role).map(|()| *self.role.write() = role)
    }

    pub fn read_clock(&self) -> (Instant, Option<ClockDoubt>) {
        self.clock.read(|| self.published.read().state.latest_recorded_at)
    }

    pub fn ask<T>(&self, lane: Lane, task: Task, answer: &Receiver<T>) -> Result<T, Error> {
        self.send(lane, task)?;
        self.wait(answer)
    }

    pub fn send(&self, lane: Lane, task: Task) -> Result<(), Error> {
        let queue = if lane == Lane::Interactive { &self.interactive } else { &self.bulk };
        queue.send(task).map_err(|_| Error::Stopped)
    }

    pub fn wait<T>(&self, answer: &Receiver<T>) -> Result<T, Error> {
        select_biased! {
            recv(answer) -> answer => answer.map_err(|_| Error::Stopped),
            recv(self.stopped) -> _ => Err(Error::Stopped),
        }
    }

    /// Runs a query on a snapshot. If the views prove damaged, it is run again after a rebuild.
    pub fn read<T>(&self, mut query: impl FnMut(&mut Books) -> Result<T, Error>) -> Result<Answer<T>, Error> {
        let mut attempt = |books: &Books| Ok(Answer { value: query(&mut books.clone())?, seq: books.state().seq });
        let books = self.books()?;
        match attempt(&books) {
            Err(Error::Views(cause)) => self.have_rebuilt(&books, cause).and_then(|()| attempt(&*self.books()?)),
            answer => answer,
        }
    }

    pub fn have_rebuilt(&self, damaged: &Books, cause: String) -> Result<(), Error> {
        let ((done, rebuilt), damaged) = (bounded(1), damaged.decider.store.clone());
        self.ask(Lane::Interactive, Task::Rebuild { damaged, cause, done }, &rebuilt)
    }
}
