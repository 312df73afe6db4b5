//! The one thread that decides. A batch is answered only once it is durable.

mod appender;
mod batch;
mod copying;

use std::sync::{Arc, atomic::Ordering};

use crossbeam_channel::{Receiver, select_biased};
use hourbook_rules::{Command, Request, check_not_ahead};
use hourbook_types::Instant;

pub(crate) use self::appender::Appender;
use self::{appender::Unsynced, batch::Batch};
use crate::{
    ClockDoubt, Error, Receipt, Settle,
    books::{Books, Saver},
    replica::Undelivered,
    shared::Shared,
    tasks::{Order, Reply, Task},
    threads::side_by_side,
};

/// A write that fails stops the ledger, so not even a revocation is tried with less.
const LAST_RESERVE_BYTES: u64 = 64 << 10;

pub(crate) struct Writer {
    shared: Arc<Shared>,
    appender: Appender,
    /// Ahead of those that are published by the batches that are not durable yet.
    books: Books,
    saver: Saver,
    interactive: Receiver<Task>,
    bulk: Receiver<Task>,
    /// Taken from the queue in the hope that it was a batch.
    put_off: Option<Task>,
    /// One is filled while the other is synced.
    buffers: [Unsynced; 2],
}

impl Writer {
    pub fn new(
        shared: Arc<Shared>,
        appender: Appender,
        books: Books,
        [interactive, bulk]: [Receiver<Task>; 2],
    ) -> Self {
        Self {
            shared,
            appender,
            books,
            saver: Saver::default(),
            interactive,
            bulk,
            put_off: None,
            buffers: Default::default(),
        }
    }

    /// After any error nobody knows what the disk holds, so the writer cannot go on.
    pub fn run(mut self) -> Result<(), Error> {
        hourbook_journal::give_way();
        loop {
            let task = match self.put_off.take_if(|_| self.interactive.is_empty()) {
                Some(task) => Ok(task),
                None => select_biased! {
                    recv(self.saver.ended()) -> _ => {
                        self.mending(Self::finish_save)?;
                        continue;
                    }
                    recv(self.interactive) -> task => task,
                    recv(self.bulk) -> task => task,
                },
            };
            match task {
                Ok(Task::Batch(order)) => self.answer(order)?,
                Ok(Task::Copy(copies)) => self.copy(copies)?,
                Ok(Task::Rebuild { damaged, cause, done }) => {
                    if damaged.shares_disk_with(&self.books.decider.store) {
                        self.rebuild(&cause)?;
                    }
                    _ = done.send(());
                }
                Ok(Task::Finish(done)) => _ = done.send(()),
                Ok(Task::Save) => self.mending(Self::begin_save)?,
                Ok(Task::Stop) | Err(_) => {
                    self.mending(|writer| {
                        [Self::finish_save, Self::begin_save, Self::finish_save]
                            .iter()
                            .try_for_each(|step| step(writer))
                    })?;
                    return Ok(self.appender.journal.close()?);
                }
            }
        }
    }

    /// If the views fail, rebuilds them from the journal and tries once more. Every batch must be durable by then.
    fn mending<T>(&mut self, mut work: impl FnMut(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        match work(self) {
            Err(Error::Views(cause)) => self.rebuild(&cause).and_then(|()| work(self)),
            done => done,
        }
    }

    fn rebuild(&mut self, cause: &str) -> Result<(), Error> {
        _ = self.saver.finish();
        let Shared { folder, journal, cache_percent, .. } = &*self.shared;
        self.books = Books::rebuild(&folder.views(), journal, *cache_percent, cause)?;
        self.shared.publish(self.books.clone());
        Ok(())
    }

    /// Of the published books, since a snapshot must never be ahead of the journal.
    fn begin_save(&mut self) -> Result<(), Error> {
        self.saver.begin(&*self.shared.books()?, &self.shared.journal)
    }

    fn finish_save(&mut self) -> Result<(), Error> {
        let Some(mut saved) = self.saver.finish()? else { return Ok(()) };
        let mut published = Books::clone(&*self.shared.books()?);
        let unsynced = self.buffers.iter_mut().filter_map(|unsynced| unsynced.books.as_mut());
        unsynced.chain([&mut self.books, &mut published]).for_each(|books| books.adopt(&mut saved));
        self.shared.publish(published);
        Ok(())
    }

    fn save_if_due(&mut self) -> Result<(), Error> {
        if self.saver.has_ended() || self.books.is_save_due(&self.saver) {
            self.finish_save()?;
        }
        if self.books.is_save_due(&self.saver) { self.begin_save() } else { Ok(()) }
    }

    /// Goes on to further bulk batches while nothing else waits, and decides each while the one before is committed.
    fn answer(&mut self, first: Order) -> Result<(), Error> {
        let (mut next, mut unanswered) = (Some(first), None);
        while let Some(Order { requests, settle, is_all_or_none, reply }) = next.take() {
            let now = match self.admit(&requests, settle, &reply)? {
                Ok(now) => now,
                Err(refusal) => {
                    reply.send(Err(refusal));
                    break;
                }
            };
            let mut earlier = Ok(());
            let receipt = self.mending(|Self { shared, appender, books, buffers: [before, unsynced], .. }| {
                let mut decide = || decide(shared, books, (&requests, is_all_or_none), (settle, now), unsynced);
                let Some(answer) = unanswered.take() else { return decide() };
                // The sync ends before any rebuild, which reads the journal.
                let (committed, receipt) = side_by_side(|| acknowledge(appender, before, answer), decide);
                earlier = committed?;
                receipt
            })?;
            if let Err(undelivered) = earlier {
                reply.send(Err(Error::Unrelayed(undelivered.cause)));
                return self.roll_back();
            }
            self.buffers.reverse();
            unanswered = Some((reply, Receipt { requests, ..receipt }));
            next = self.next_unless_awaited();
            if next.is_some()
                && let Err(failure) = self.save_if_due()
            {
                self.finish_batch(unanswered.take())?;
                self.rebuild(&failure.to_string())?;
            }
        }
        self.finish_batch(unanswered)?;
        self.mending(Self::save_if_due)
    }

    fn finish_batch(&mut self, unanswered: Option<(Reply, Receipt)>) -> Result<(), Error> {
        let Some(answer) = unanswered else { return Ok(()) };
        acknowledge(&mut self.appender, &mut self.buffers[0], answer)?.or_else(|_| self.roll_back())
    }

    /// Forgets the batches that the topic did not take, which the journal and readers never had.
    fn roll_back(&mut self) -> Result<(), Error> {
        self.buffers.iter_mut().for_each(Unsynced::clear);
        self.books = Books::clone(&*self.shared.books()?);
        Ok(())
    }

    /// The time to decide a batch at, or why none of its requests can be taken.
    fn admit(&self, requests: &[Request], settle: Settle, reply: &Reply) -> Result<Result<Instant, Error>, Error> {
        if let Err(refusal) = self.shared.check_writes() {
            return Ok(Err(refusal));
        }
        if reply.chain.is_broken.load(Ordering::Relaxed) {
            return Ok(Err(Error::ChainBroken));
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
        Ok(check_not_ahead(through, self.books.state().today(now)).map(|()| now).map_err(Error::from))
    }

    fn next_unless_awaited(&mut self) -> Option<Order> {
        if !self.interactive.is_empty() || self.put_off.is_some() {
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
    unsynced.clear();
    let mut batch = Batch::new(books, &shared.folder, now, &shared.release);
    let refused = is_all_or_none.then(|| batch.try_all(requests)).transpose()?;
    let (outcomes, settle) = match refused.filter(|tried| tried.iter().any(Result::is_err)) {
        Some(tried) => (tried, Settle::Later),
        None => (batch.take_all(requests, unsynced)?, settle),
    };
    let settled = batch.settle(settle, &outcomes, unsynced)?;
    unsynced.end_at(books);
    Ok(Receipt { seq: books.state().seq, requests: Vec::new(), outcomes, settled })
}

fn acknowledge(
    appender: &mut Appender,
    unsynced: &mut Unsynced,
    (reply, receipt): (Reply, Receipt),
) -> Result<Result<(), Undelivered>, Error> {
    let committed = appender.commit(unsynced)?;
    reply.send(committed.clone().map(|()| receipt).map_err(Error::from));
    Ok(committed)
}
