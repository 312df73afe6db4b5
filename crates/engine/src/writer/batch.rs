//! Decides one batch against the books, and settles after it.

use std::collections::BTreeSet;

use hourbook_journal::MAX_LINE_BYTES;
use hourbook_rules::{Command, Decision, Entry, EntryKind, Refusal, Request, State, limits::Limits};
use hourbook_types::{AccountName, Calendar, Day, Instant, Text};

use super::Unsynced;
use crate::{
    Error, Folder, Outcome, Release, Settle,
    books::Books,
    decider::Decider,
    replay::write_entry,
    views::{
        Store,
        listings::{Listings, Trace},
    },
};

const CHUNK_REQUESTS: usize = 128;

pub(crate) struct Batch<'a> {
    deciding: Deciding<'a>,
    listings: &'a mut Listings,
    /// The version of the rules before the batch.
    version: u8,
}

struct Deciding<'a> {
    decider: &'a mut Decider,
    folder: &'a Folder,
    now: Instant,
    limits: Limits,
    /// The `upgrade` or `zone` entry that is due, with the state after it. It is appended only with another entry, so a
    /// newer release that merely reads leaves the ledger open to the older one.
    prelude: Option<(Entry, State)>,
}

/// Decided requests, whose entries are yet to be written and listed.
struct Chunk {
    outcomes: Vec<Outcome>,
    /// For each entry, in order.
    traces: Vec<(Whence, Trace)>,
    calendar: Calendar,
}

enum Whence {
    Outcome(usize),
    /// A prelude, or the record of a message that was refused.
    Own(Box<Entry>),
}

impl Chunk {
    fn write(self, listings: &mut Listings, store: &Store, unsynced: &mut Unsynced) -> Result<Vec<Outcome>, Error> {
        for (whence, trace) in self.traces {
            let entry = match &whence {
                Whence::Outcome(place) => self.outcomes[*place].as_ref().ok().and_then(Decision::appended),
                Whence::Own(entry) => Some(&**entry),
            };
            let entry = entry.expect("only an entry leaves a trace");
            unsynced.lines.push(|line| write_entry(entry, line));
            if let Command::Reject(rejection) = &entry.facts {
                unsynced.rejected.push(rejection.id);
            }
            listings.record(store, &self.calendar, entry, trace)?;
        }
        Ok(self.outcomes)
    }
}

impl Deciding<'_> {
    fn take_chunk(&mut self, requests: &[Request]) -> Result<Chunk, Error> {
        let (mut outcomes, mut traces) = (Vec::with_capacity(requests.len()), Vec::with_capacity(requests.len()));
        for (place, request) in requests.iter().enumerate() {
            outcomes.push(self.decide(request)?);
            match &outcomes[place] {
                Ok(Decision::Append(entry)) => self.record(entry, Whence::Outcome(place), &mut traces)?,
                Ok(_) => {}
                Err(refusal) => {
                    if let Some(rejection) = self.folder.keep_refused_message(request, refusal)?
                        && let Ok(Decision::Append(entry)) = self.decide(&rejection)?
                    {
                        self.record(&entry, Whence::Own(Box::new(entry.clone())), &mut traces)?;
                    }
                }
            }
        }
        Ok(Chunk { outcomes, traces, calendar: self.decider.state.calendar.clone() })
    }

    fn decide(&mut self, request: &Request) -> Result<Outcome, Error> {
        let upgraded = self.prelude.as_ref().map(|(_, upgraded)| upgraded);
        let mut outcome = self.decider.decide(upgraded, request, self.now, &self.limits);
        // The journal would refuse the whole batch, and that stops the writer.
        if matches!(&outcome, Ok(Ok(Decision::Append(entry))) if is_too_long(entry)) {
            outcome = Ok(Err(Refusal::Conflict("it would make an entry of over 64 MiB; send it in parts".into())));
        }
        outcome
    }

    fn record(&mut self, entry: &Entry, whence: Whence, traces: &mut Vec<(Whence, Trace)>) -> Result<(), Error> {
        if self.prelude.is_some()
            && let Some((prelude, _)) = self.prelude.take()
        {
            let trace = self.decider.record(&prelude)?;
            traces.push((Whence::Own(Box::new(prelude)), trace));
        }
        traces.push((whence, self.decider.record(entry)?));
        Ok(())
    }
}

impl<'a> Batch<'a> {
    pub fn new(
        Books { decider, listings, .. }: &'a mut Books,
        folder: &'a Folder,
        now: Instant,
        release: &Release,
    ) -> Self {
        let (prelude, version) = (release.prelude(&decider.state, now), decider.state.version);
        Self { deciding: Deciding { decider, folder, now, limits: release.limits, prelude }, listings, version }
    }

    /// In a large batch, another thread writes, hashes and lists the entries of one chunk while the next is decided.
    pub fn take_all(&mut self, requests: &[Request], unsynced: &mut Unsynced) -> Result<Vec<Outcome>, Error> {
        let Self { deciding, listings, .. } = self;
        if requests.len() <= CHUNK_REQUESTS {
            return deciding.take_chunk(requests)?.write(listings, &deciding.decider.store, unsynced);
        }
        let (store, mut outcomes) = (deciding.decider.store.clone(), Vec::with_capacity(requests.len()));
        let write = |chunk: Chunk| chunk.write(listings, &store, unsynced).map(|mut some| outcomes.append(&mut some));
        std::thread::scope(|scope| {
            let (decided, unwritten) = crossbeam_channel::unbounded();
            let scribe = scope.spawn(|| unwritten.into_iter().try_for_each(write));
            let mut chunks = requests.chunks(CHUNK_REQUESTS);
            let taken = chunks.try_for_each(|chunk| deciding.take_chunk(chunk).map(|chunk| _ = decided.send(chunk)));
            drop(decided);
            scribe.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(taken)
        })?;
        Ok(outcomes)
    }

    /// What the requests would give, on a copy of the state. They must name no run, since history is not changed.
    pub fn try_all(&mut self, requests: &[Request]) -> Result<Vec<Outcome>, Error> {
        let Deciding { decider, now, limits, prelude, .. } = &mut self.deciding;
        let (mut decider, mut state) =
            (decider.clone(), prelude.as_ref().map_or(&*decider.state, |(_, after)| after).clone());
        let try_one = |request| {
            let outcome = decider.decide(Some(&state), request, *now, limits)?;
            outcome.iter().filter_map(Decision::appended).for_each(|entry| hourbook_rules::apply(&mut state, entry));
            Ok(outcome)
        };
        requests.iter().map(try_one).collect()
    }

    /// Returns what it appended.
    pub fn settle(
        &mut self,
        settle: Settle,
        outcomes: &[Outcome],
        unsynced: &mut Unsynced,
    ) -> Result<Vec<Entry>, Error> {
        let entries = outcomes.iter().filter_map(|outcome| outcome.as_ref().ok()?.appended());
        let (state, mut settled) = (&*self.deciding.decider.state, Vec::new());
        let (now, today) = (self.deciding.now, state.today(self.deciding.now));
        let all = || state.accounts.keys().cloned().collect();
        let (accounts, through): (BTreeSet<AccountName>, Day) = match settle {
            Settle::Later | Settle::Holds => (BTreeSet::new(), today),
            Settle::Touched
                if state.version != self.version || entries.clone().any(|it| it.kind == EntryKind::Policy) =>
            {
                (all(), today)
            }
            Settle::Touched => {
                (entries.flat_map(Entry::accounts).map(|name| state.resolve(name)).cloned().collect(), today)
            }
            Settle::All(through) => (all(), through.unwrap_or(today)),
        };
        if matches!(settle, Settle::Holds | Settle::All(_)) {
            let holds = state.accounts.values().flat_map(|account| &account.holds);
            let overdue = holds.filter(|(_, hold)| hold.overdue_at <= now);
            let releases =
                overdue.map(|((_, run), hold)| Command::Release { cluster: hold.cluster.clone(), run: *run });
            for release in releases.collect::<Vec<_>>() {
                settled.extend(self.take_own(release, unsynced)?);
            }
        }
        for account in accounts {
            while let Some(entry) = self.take_own(Command::Settle { account: account.clone(), through }, unsynced)? {
                settled.push(entry);
            }
        }
        Ok(settled)
    }

    fn take_own(&mut self, command: Command, unsynced: &mut Unsynced) -> Result<Option<Entry>, Error> {
        let request = Request { actor: Text::fitted("system:settling"), source: None, command };
        let outcome = self.take_all(&[request], unsynced)?.pop();
        Ok(if let Some(Ok(Decision::Append(entry))) = outcome { Some(entry) } else { None })
    }
}

/// The limits on a job's reports keep the entry of one far shorter, so those many are not written twice.
fn is_too_long(entry: &Entry) -> bool {
    let mut line = Vec::new();
    if !matches!(entry.facts, Command::Report(_)) {
        write_entry(entry, &mut line);
    }
    line.len() > MAX_LINE_BYTES
}
