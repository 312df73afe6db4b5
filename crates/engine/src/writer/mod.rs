//! The one thread that decides. A batch is answered only once it is synced.

mod appender;
mod batch;
mod copying;

use std::sync::{Arc, atomic::Ordering};

use crossbeam_channel::{Receiver, select_biased};
use hourbook_rules::{Command, Request, check_not_ahead};
use hourbook_types::Instant;
use parking_lot::MutexGuard;

pub(crate) use self::{appender::Appender, copying::gives};
use self::{appender::Unsynced, batch::Batch};
use crate::{
    ClockDoubt, Error, Receipt, Settle,
    books::Books,
    shared::Shared,
    tasks::{Order, Reply, Task},
    threads::side_by_side,
};

/// A write that fails stops the ledger, so not even a revocation is tried with less.
const LAST_RESERVE_BYTES: u64 = 64 << 10;

pub(crate) struct Writer {
    pub shared: Arc<Shared>,
    pub appender: Appender,
    pub interactive: Receiver<Task>,
    pub bulk: Receiver<Task>,
    /// Taken from the queue in the hope that it was a batch.
    pub put_off: Option<Task>,
    /// One is filled while the other is synced.
    pub buffers: [Unsynced; 2],
}

impl Writer {
    /// Any error leaves memory ahead of the disk, so the writer cannot go on.
    pub fn run(mut self) -> Result<(), Error> {
        let shared = self.shared.clone();
        hourbook_journal::give_way();
        loop {
            let task = match self.put_off.take_if(|_| self.interactive.is_empty()) {
                Some(task) => Ok(task),
                None => select_biased! { recv(self.interactive) -> task => task, recv(self.bulk) -> task => task },
            };
            let mut guard = shared.books.lock();
            // Taken out, so that after an error or a panic no query can read what the journal does not hold.
            let mut books = guard.take();
            let stops = matches!(task, Ok(Task::Stop) | Err(_));
            match task {
                Ok(Task::Batch(order)) => self.answer(&mut books, order),
                Ok(Task::Copy(copies)) => self.copy(&mut books, copies),
                Ok(Task::Rebuild { cause, done }) => shared.rebuild(&mut books, &cause).map(|()| _ = done.send(())),
                Ok(Task::Save | Task::Stop) | Err(_) => shared.mending(&mut books, |books| books.save(&shared.journal)),
            }?;
            if stops {
                drop(books);
                return Ok(self.appender.journal.close()?);
            }
            *guard = books;
            // Otherwise an import would take the lock straight back, and queries would wait for its end.
            MutexGuard::unlock_fair(guard);
        }
    }

    /// Goes on to further bulk batches while nothing else waits, and decides each while the one before is synced.
    fn answer(&mut self, books: &mut Option<Books>, first: Order) -> Result<(), Error> {
        let (shared, mut next, mut unanswered) = (self.shared.clone(), Some(first), None);
        while let Some(Order { requests, settle, is_all_or_none, reply }) = next.take() {
            let now = match self.admit(books.as_ref().ok_or(Error::Stopped)?, &requests, settle)? {
                Ok(now) => now,
                Err(refusal) => {
                    _ = reply.send(Err(refusal));
                    break;
                }
            };
            let (appender, [earlier, later]) = (&mut self.appender, &mut self.buffers);
            let receipt = shared.mending(books, |books| {
                let mut decide = || decide(&shared, books, (&requests, is_all_or_none), (settle, now), later);
                let Some(answer) = unanswered.take() else { return decide() };
                // The sync ends before any rebuild, which reads the journal.
                let (synced, receipt) = side_by_side(|| acknowledge(appender, earlier, answer), decide);
                synced.and(receipt)
            })?;
            self.buffers.reverse();
            unanswered = Some((reply, Receipt { requests, ..receipt }));
            next = self.next_unless_awaited(books.as_ref().ok_or(Error::Stopped)?);
        }
        let Some(answer) = unanswered else { return Ok(()) };
        acknowledge(&mut self.appender, &mut self.buffers[0], answer)?;
        shared.mending(books, |books| books.save_if_due(&shared.journal))
    }

    /// The time to decide a batch at, or why none of its requests can be taken.
    fn admit(&self, books: &Books, requests: &[Request], settle: Settle) -> Result<Result<Instant, Error>, Error> {
        if let Err(refusal) = self.shared.role.read().check_writes() {
            return Ok(Err(refusal.into()));
        }
        // Shutting someone out cannot wait for the disk or the clock to be mended.
        let is_urgent =
            matches!(requests, [Request { command: Command::RevokeToken { .. } | Command::Dismiss { .. }, .. }]);
        let has_room = || Ok::<_, Error>(is_urgent && self.shared.folder.free_bytes()? >= LAST_RESERVE_BYTES);
        if !(self.appender.journal.has_room()? || has_room()?) {
            return Ok(Err(Error::DiskFull));
        }
        let now = match self.shared.read_clock() {
            _ if matches!(requests, [Request { command: Command::ConfirmDate(_), .. }]) => self.shared.clock.shown(),
            (_, Some(ClockDoubt::Unattested { last_entry, .. })) if is_urgent => last_entry,
            (_, Some(doubt @ ClockDoubt::Unattested { .. })) => return Ok(Err(Error::Clock(doubt))),
            (now, _) => now,
        };
        let Settle::All(Some(through)) = settle else { return Ok(Ok(now)) };
        Ok(check_not_ahead(through, books.state().today(now)).map(|()| now).map_err(Error::from))
    }

    /// Queries and saves need books that are level with the journal.
    fn next_unless_awaited(&mut self, books: &Books) -> Option<Order> {
        let is_awaited = !self.interactive.is_empty() || self.shared.waiting_queries.load(Ordering::Relaxed) > 0;
        if is_awaited || self.put_off.is_some() || self.bulk.is_empty() || books.is_save_due() {
            return None;
        }
        match self.bulk.try_recv().ok()? {
            Task::Batch(order) => return Some(order),
            other => self.put_off = Some(other),
        }
        None
    }
}

fn decide(
    shared: &Shared,
    books: &mut Books,
    (requests, is_all_or_none): (&[Request], bool),
    (settle, now): (Settle, Instant),
    unsynced: &mut Unsynced,
) -> Result<Receipt, Error> {
    unsynced.lines.clear();
    let mut batch = Batch::new(books, &shared.folder, now, &shared.release);
    let refused = is_all_or_none.then(|| batch.try_all(requests)).transpose()?;
    let (outcomes, settle) = match refused.filter(|tried| tried.iter().any(Result::is_err)) {
        Some(tried) => (tried, Settle::Later),
        None => (batch.take_all(requests, &mut unsynced.lines)?, settle),
    };
    let settled = batch.settle(settle, &outcomes, &mut unsynced.lines)?;
    unsynced.end_at(books.state());
    Ok(Receipt { seq: books.state().seq, requests: Vec::new(), outcomes, settled })
}

fn acknowledge(
    appender: &mut Appender,
    unsynced: &mut Unsynced,
    (reply, receipt): (Reply, Receipt),
) -> Result<(), Error> {
    appender.append(unsynced).map(|()| _ = reply.send(Ok(receipt)))
}
