//! The one thread that decides and appends. It answers a batch only once the batch is synced.

use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender, select_biased};
use hourbook_core::{
    calendar::Day,
    command::Request,
    decide::{Decision, check_not_ahead},
    entry::Entry,
    refusal::Refusal,
};
use hourbook_journal::{HashedLines, Journal};
use parking_lot::MutexGuard;

use crate::{
    Error,
    batch::Batch,
    books::{Books, write_entry},
    replica::Copies,
    shared::Shared,
};

pub type Outcome = Result<Decision, Refusal>;

/// Waiting interactive batches go ahead of waiting bulk ones.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Lane {
    Interactive,
    Bulk,
}

/// What is settled after a batch's own requests.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Settle {
    /// Nothing. An import settles once, at its end.
    Later,
    /// The accounts that the batch touched, up to today.
    Touched,
    /// Only releases the holds that are overdue.
    Holds,
    /// Overdue holds and every account, up to that day or today.
    All(Option<Day>),
}

#[derive(Debug)]
pub struct Receipt {
    /// The journal's size after the batch.
    pub seq: u64,
    /// Handed back, so that the caller need keep no copy and the writer need not free them.
    pub requests: Vec<Request>,
    /// One for each request.
    pub outcomes: Vec<Outcome>,
    /// What settling appended.
    pub settled: Vec<Entry>,
}

pub(crate) enum Task {
    Batch {
        requests: Vec<Request>,
        settle: Settle,
        reply: Sender<Result<Receipt, Error>>,
    },
    Copy(Copies),
    /// A query met damaged views.
    Rebuild {
        cause: String,
        done: Sender<()>,
    },
    Save,
    Stop,
}

pub(crate) struct Writer {
    pub shared: Arc<Shared>,
    pub journal: Journal,
    pub lines: HashedLines,
    pub on_sync: Arc<dyn Fn(std::time::Duration) + Send + Sync>,
}

impl Writer {
    /// Any error leaves memory ahead of the disk, so the writer cannot go on.
    pub fn run(mut self, interactive: &Receiver<Task>, bulk: &Receiver<Task>) -> Result<(), Error> {
        let shared = self.shared.clone();
        loop {
            let task = select_biased! { recv(interactive) -> task => task, recv(bulk) -> task => task };
            let mut guard = shared.books.lock();
            // Taken out, so that after an error or a panic no query can read what the journal does not hold.
            let mut books = guard.take();
            let stops = matches!(task, Ok(Task::Stop) | Err(_));
            match task {
                Ok(Task::Batch { requests, settle, reply }) => self.answer(&mut books, requests, settle, &reply),
                Ok(Task::Copy(copies)) => self.copy(&mut books, copies),
                Ok(Task::Rebuild { cause, done }) => self.rebuild(&mut books, &cause).map(|()| _ = done.send(())),
                Ok(Task::Save | Task::Stop) | Err(_) => {
                    self.mending(&mut books, |_, books| books.save(&shared.journal))
                }
            }?;
            if stops {
                drop(books);
                return Ok(self.journal.close()?);
            }
            *guard = books;
            // Otherwise an import would take the lock straight back, and queries would wait for its end.
            MutexGuard::unlock_fair(guard);
        }
    }

    fn answer(
        &mut self,
        books: &mut Option<Books>,
        requests: Vec<Request>,
        settle: Settle,
        reply: &Sender<Result<Receipt, Error>>,
    ) -> Result<(), Error> {
        // A caller that has gone away needs no answer.
        if let Err(refusal) = self.shared.role.read().check_writes() {
            _ = reply.send(Err(refusal.into()));
            return Ok(());
        }
        if !self.journal.has_room()? {
            _ = reply.send(Err(Error::DiskFull));
            return Ok(());
        }
        if let Settle::All(Some(through)) = settle {
            let today = books.as_ref().ok_or(Error::Stopped)?.state().today((self.shared.clock)());
            if let Err(refusal) = check_not_ahead(through, today) {
                _ = reply.send(Err(refusal.into()));
                return Ok(());
            }
        }
        let receipt = self.mending(books, |writer, books| writer.decide(books, &requests, settle))?;
        self.commit(books)?;
        _ = reply.send(Ok(Receipt { requests, ..receipt }));
        self.mending(books, |writer, books| books.save_if_due(&writer.shared.journal))
    }

    /// Syncs `lines`, which the books have taken in, and then shows the new state to readers.
    pub fn commit(&mut self, books: &Option<Books>) -> Result<(), Error> {
        if !self.lines.is_empty() {
            let began = std::time::Instant::now();
            self.journal.append_hashed(&self.lines)?;
            (self.on_sync)(began.elapsed());
            *self.shared.published.write() = Arc::new(books.as_ref().ok_or(Error::Stopped)?.state().clone());
        }
        Ok(())
    }

    /// If the views fail, rebuilds them from the journal and tries once more.
    pub fn mending<T>(
        &mut self,
        books: &mut Option<Books>,
        work: impl Fn(&mut Self, &mut Books) -> Result<T, Error>,
    ) -> Result<T, Error> {
        match work(self, books.as_mut().ok_or(Error::Stopped)?) {
            Err(Error::Views(cause)) => {
                self.rebuild(books, &cause)?;
                work(self, books.as_mut().ok_or(Error::Stopped)?)
            }
            done => done,
        }
    }

    fn rebuild(&self, books: &mut Option<Books>, cause: &str) -> Result<(), Error> {
        *books = None;
        *books =
            Some(Books::rebuild(&self.shared.folder.views(), &self.shared.journal, self.shared.cache_percent, cause)?);
        Ok(())
    }

    fn decide(&mut self, books: &mut Books, requests: &[Request], settle: Settle) -> Result<Receipt, Error> {
        self.lines.clear();
        let mut batch = Batch { books, folder: &self.shared.folder, now: (self.shared.clock)() };
        let outcomes = batch.take_all(requests, &mut self.lines)?;
        let settled = batch.settle(settle, &outcomes)?;
        settled.iter().for_each(|entry| self.lines.push(|line| write_entry(entry, line)));
        Ok(Receipt { seq: books.state().seq, requests: Vec::new(), outcomes, settled })
    }
}
