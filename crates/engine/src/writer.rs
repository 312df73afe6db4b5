//! The one thread that decides and appends. It answers a batch only once the batch is synced.

use std::{collections::BTreeSet, sync::Arc};

use crossbeam_channel::{Receiver, Sender, select_biased};
use hourbook_core::{
    calendar::{Day, Instant},
    command::{Command, Request},
    decide::{Decision, check_not_ahead},
    entry::{Entry, EntryKind},
    name::{AccountName, Text},
    refusal::Refusal,
};
use hourbook_journal::{Journal, MAX_LINE_BYTES};
use parking_lot::MutexGuard;

use crate::{
    Error,
    books::{Books, write_line},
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
    pub lines: Vec<u8>,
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
            self.journal.append(&self.lines)?;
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
        let mut batch = Batch { books, lines: &mut self.lines, now: (self.shared.clock)(), settled: Vec::new() };
        let mut outcomes = Vec::with_capacity(requests.len());
        for request in requests {
            let outcome = batch.take(request)?;
            if let Err(refusal) = &outcome
                && let Some(rejection) = self.shared.folder.keep_refused_message(request, refusal)?
            {
                _ = batch.take(&rejection)?;
            }
            outcomes.push(outcome);
        }
        batch.settle(settle, &outcomes)?;
        Ok(Receipt { seq: batch.books.state().seq, requests: Vec::new(), outcomes, settled: batch.settled })
    }
}

struct Batch<'a> {
    books: &'a mut Books,
    lines: &'a mut Vec<u8>,
    now: Instant,
    settled: Vec<Entry>,
}

impl Batch<'_> {
    fn take(&mut self, request: &Request) -> Result<Outcome, Error> {
        let outcome = self.books.decider.decide(request, self.now)?;
        if let Ok(Decision::Append(entry)) = &outcome {
            let before = self.lines.len();
            write_line(entry, self.lines);
            // The journal would refuse the whole batch, and that stops the writer.
            if self.lines.len() - before > MAX_LINE_BYTES {
                self.lines.truncate(before);
                return Ok(Err(Refusal::Conflict("it would make an entry of over 64 MiB; send it in parts".into())));
            }
            self.books.record(entry)?;
        }
        Ok(outcome)
    }

    fn settle(&mut self, settle: Settle, outcomes: &[Outcome]) -> Result<(), Error> {
        let entries = outcomes.iter().filter_map(|outcome| outcome.as_ref().ok()?.appended());
        let state = self.books.state();
        let today = state.today(self.now);
        let all = || state.accounts.keys().cloned().collect();
        let (accounts, through): (BTreeSet<AccountName>, Day) = match settle {
            Settle::Later | Settle::Holds => (BTreeSet::new(), today),
            Settle::Touched if entries.clone().any(|entry| entry.kind == EntryKind::Policy) => (all(), today),
            Settle::Touched => {
                (entries.flat_map(Entry::accounts).map(|name| state.resolve(name)).cloned().collect(), today)
            }
            Settle::All(through) => (all(), through.unwrap_or(today)),
        };
        if matches!(settle, Settle::Holds | Settle::All(_)) {
            let holds = state.accounts.values().flat_map(|account| &account.holds);
            let overdue = holds.filter(|(_, hold)| hold.overdue_at <= self.now);
            let releases =
                overdue.map(|((_, run), hold)| Command::Release { cluster: hold.cluster.clone(), run: *run });
            for release in releases.collect::<Vec<_>>() {
                self.take_own(release)?;
            }
        }
        for account in accounts {
            while self.take_own(Command::Settle { account: account.clone(), through })? {}
        }
        Ok(())
    }

    /// Whether the ledger's own command gave an entry.
    fn take_own(&mut self, command: Command) -> Result<bool, Error> {
        let request = Request { actor: Text::fitted("system:settling"), source: None, command };
        let Ok(Decision::Append(entry)) = self.take(&request)? else { return Ok(false) };
        self.settled.push(entry);
        Ok(true)
    }
}
