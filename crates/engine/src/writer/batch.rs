//! Decides one batch against the books, and settles after it.

use std::collections::BTreeSet;

use hourbook_journal::{HashedLines, MAX_LINE_BYTES};
use hourbook_rules::{Command, Decision, Entry, EntryKind, Refusal, Request, State, limits::Limits};
use hourbook_types::{AccountName, Day, Instant, Text};

use crate::{
    Error, Folder, Outcome, Release, Settle,
    books::{Books, respelt},
    replay::write_entry,
};

const CHUNK_REQUESTS: usize = 128;

pub(crate) struct Batch<'a> {
    books: &'a mut Books,
    folder: &'a Folder,
    now: Instant,
    limits: Limits,
    /// The `upgrade` or `zone` entry that is due, with the state after it. It is appended only with another entry, so a
    /// newer release that merely reads leaves the ledger open to the older one.
    prelude: Option<(Entry, State)>,
    /// That entry, once it is recorded and until it is written.
    unwritten_prelude: Option<Entry>,
    /// The version of the rules before the batch.
    version: u8,
}

/// What a request gave and, for a refused message, the entry that records that.
type Taken = (Outcome, Option<Box<Entry>>);

impl<'a> Batch<'a> {
    pub fn new(books: &'a mut Books, folder: &'a Folder, now: Instant, release: &Release) -> Self {
        let prelude = release.prelude(books.state(), now);
        Self {
            version: books.state().version,
            books,
            folder,
            now,
            limits: release.limits,
            prelude,
            unwritten_prelude: None,
        }
    }

    /// In a large batch, another thread writes and hashes the lines of one chunk while the next is decided.
    pub fn take_all(&mut self, requests: &[Request], lines: &mut HashedLines) -> Result<Vec<Outcome>, Error> {
        let mut outcomes = Vec::with_capacity(requests.len());
        let mut write = |(prelude, chunk): (Option<Entry>, Vec<Taken>)| {
            prelude.iter().for_each(|entry| lines.push(|line| write_entry(entry, line)));
            for (outcome, rejection) in chunk {
                let entry = outcome.as_ref().ok().and_then(Decision::appended).or(rejection.as_deref());
                entry.into_iter().for_each(|entry| lines.push(|line| write_entry(entry, line)));
                outcomes.push(outcome);
            }
        };
        if requests.len() <= CHUNK_REQUESTS {
            write(self.take_chunk(requests)?);
        } else {
            std::thread::scope(|scope| {
                let (decided, unwritten) = crossbeam_channel::unbounded();
                scope.spawn(|| unwritten.into_iter().for_each(write));
                let mut chunks = requests.chunks(CHUNK_REQUESTS);
                chunks.try_for_each(|chunk| self.take_chunk(chunk).map(|taken| _ = decided.send(taken)))
            })?;
        }
        Ok(outcomes)
    }

    /// What the requests would give, on a copy of the state. They must name no run, since history is not copied.
    pub fn try_all(&mut self, requests: &[Request]) -> Result<Vec<Outcome>, Error> {
        let mut state = self.prelude.as_ref().map_or(self.books.state(), |(_, upgraded)| upgraded).clone();
        let try_one = |request| {
            let recalled = self.books.decider.recall(request)?;
            let outcome =
                self.limits.take(&state, &recalled, respelt(&state, request).as_ref().unwrap_or(request), self.now);
            outcome.iter().filter_map(Decision::appended).for_each(|entry| hourbook_rules::apply(&mut state, entry));
            Ok(outcome)
        };
        requests.iter().map(try_one).collect()
    }

    fn take_chunk(&mut self, requests: &[Request]) -> Result<(Option<Entry>, Vec<Taken>), Error> {
        let mut taken = Vec::with_capacity(requests.len());
        for request in requests {
            let (outcome, mut recorded) = (self.take(request)?, None);
            if let Err(refusal) = &outcome
                && let Some(rejection) = self.folder.keep_refused_message(request, refusal)?
                && let Ok(Decision::Append(entry)) = self.take(&rejection)?
            {
                recorded = Some(Box::new(entry));
            }
            taken.push((outcome, recorded));
        }
        Ok((self.unwritten_prelude.take(), taken))
    }

    fn take(&mut self, request: &Request) -> Result<Outcome, Error> {
        let routed = self.books.decider.route(request)?;
        let request = routed.as_ref().unwrap_or(request);
        let recalled = self.books.decider.recall(request)?;
        let state = self.prelude.as_ref().map_or(self.books.state(), |(_, upgraded)| upgraded);
        let respelt = respelt(state, request);
        let request = respelt.as_ref().unwrap_or(request);
        let outcome = self.limits.take(state, &recalled, request, self.now);
        if let Ok(Decision::Append(entry)) = &outcome {
            // The journal would refuse the whole batch, and that stops the writer.
            if is_too_long(entry) {
                return Ok(Err(Refusal::Conflict("it would make an entry of over 64 MiB; send it in parts".into())));
            }
            if let Some((prelude, _)) = self.prelude.take() {
                self.books.record(self.unwritten_prelude.insert(prelude))?;
            }
            self.books.record(entry)?;
        }
        Ok(outcome)
    }

    /// Returns what it appended.
    pub fn settle(
        &mut self,
        settle: Settle,
        outcomes: &[Outcome],
        lines: &mut HashedLines,
    ) -> Result<Vec<Entry>, Error> {
        let entries = outcomes.iter().filter_map(|outcome| outcome.as_ref().ok()?.appended());
        let (state, mut settled) = (self.books.state(), Vec::new());
        let today = state.today(self.now);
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
            let overdue = holds.filter(|(_, hold)| hold.overdue_at <= self.now);
            let releases =
                overdue.map(|((_, run), hold)| Command::Release { cluster: hold.cluster.clone(), run: *run });
            for release in releases.collect::<Vec<_>>() {
                settled.extend(self.take_own(release)?);
            }
        }
        for account in accounts {
            while let Some(entry) = self.take_own(Command::Settle { account: account.clone(), through })? {
                settled.push(entry);
            }
        }
        self.unwritten_prelude.iter().chain(&settled).for_each(|entry| lines.push(|line| write_entry(entry, line)));
        Ok(settled)
    }

    fn take_own(&mut self, command: Command) -> Result<Option<Entry>, Error> {
        let request = Request { actor: Text::fitted("system:settling"), source: None, command };
        Ok(if let Ok(Decision::Append(entry)) = self.take(&request)? { Some(entry) } else { None })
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
