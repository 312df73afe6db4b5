//! What the writer, its callers and their dry runs have in common.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use crossbeam_channel::{Receiver, Sender, bounded, select_biased};
use hourbook_journal::Reader;
use hourbook_rules::State;
use hourbook_types::Instant;
use parking_lot::{Mutex, RwLock};

use crate::{ClockDoubt, Error, Folder, Lane, Role, books::Books, clock::Watch, tasks::Task};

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
    /// The writer holds this whenever the books are ahead of the journal. `None` once it has stopped.
    pub books: Mutex<Option<Books>>,
    /// So that a writer with more batches to do knows to let go of `books`.
    pub waiting_queries: AtomicUsize,
    /// The state after the last synced batch, which balances are read from without waiting for the writer.
    pub published: RwLock<Arc<State>>,
    pub interactive: Sender<Task>,
    pub bulk: Sender<Task>,
    /// Disconnects when the writer's thread ends.
    pub stopped: Receiver<()>,
}

impl Shared {
    pub fn read_clock(&self) -> (Instant, Option<ClockDoubt>) {
        self.clock.read(|| self.published.read().latest_recorded_at)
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

    /// Runs a query on the views between two batches. If they prove damaged, it is run again after a rebuild.
    pub fn read<T>(&self, query: impl Fn(&mut Books) -> Result<T, Error>) -> Result<Answer<T>, Error> {
        let attempt = || {
            self.waiting_queries.fetch_add(1, Ordering::Relaxed);
            let mut books = self.books.lock();
            self.waiting_queries.fetch_sub(1, Ordering::Relaxed);
            let books = books.as_mut().ok_or(Error::Stopped)?;
            Ok(Answer { value: query(books)?, seq: books.state().seq })
        };
        match attempt() {
            Err(Error::Views(cause)) => {
                let (done, rebuilt) = bounded(1);
                self.ask(Lane::Interactive, Task::Rebuild { cause, done }, &rebuilt)?;
                attempt()
            }
            answer => answer,
        }
    }

    /// For the writer. If the views fail, rebuilds them from the journal and tries once more.
    pub fn mending<T>(
        &self,
        books: &mut Option<Books>,
        mut work: impl FnMut(&mut Books) -> Result<T, Error>,
    ) -> Result<T, Error> {
        match work(books.as_mut().ok_or(Error::Stopped)?) {
            Err(Error::Views(cause)) => {
                self.rebuild(books, &cause)?;
                work(books.as_mut().ok_or(Error::Stopped)?)
            }
            done => done,
        }
    }

    pub fn rebuild(&self, books: &mut Option<Books>, cause: &str) -> Result<(), Error> {
        *books = None;
        *books = Some(Books::rebuild(&self.folder.views(), &self.journal, self.cache_percent, cause)?);
        Ok(())
    }
}
