//! The state and its views, which move through the journal together and are saved together.

use std::path::Path;

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_journal::{Reader, leaf_hash};
use hourbook_rules::{
    Command, Decision, Entry, Recalled, Refusal, Request, State, apply, decide_again, limits::Limits,
};
use hourbook_types::{Instant, RunRecord};

use crate::{
    Error, folder,
    replay::{replay, stored},
    threads::side_by_side,
    views::{
        History, Store,
        listings::{Catalogue, Listings},
    },
};

/// Views of another layout are rebuilt. Raise the number with any change to a type that derives Borsh.
const LAYOUT: &str = concat!(env!("CARGO_PKG_VERSION"), "/18");
/// Bounds what a start after a crash must replay.
const MAX_UNSAVED_ENTRIES: u64 = 250_000;
const ENTRIES_BETWEEN_SPILLS: usize = 4_096;

pub type Outcome = Result<Decision, Refusal>;

/// The state with the history that deciding needs: all that an audit or a dry run keeps.
pub(crate) struct Decider {
    pub state: State,
    pub history: History,
    pub store: Store,
}

impl Decider {
    pub fn recall(&mut self, request: &Request) -> Result<Recalled, Error> {
        self.history.recall(&self.store, request)
    }

    /// Decides a new command.
    pub fn decide(&mut self, request: &Request, now: Instant, limits: &Limits) -> Result<Outcome, Error> {
        let changed = self.route(request)?.or_else(|| respelt(&self.state, request));
        let request = changed.as_ref().unwrap_or(request);
        let recalled = self.recall(request)?;
        Ok(limits.take(&self.state, &recalled, request, now))
    }

    /// A new request as `routed` changes its report, if it does.
    pub fn route(&mut self, request: &Request) -> Result<Option<Request>, Error> {
        let Command::Report(report) = &request.command else { return Ok(None) };
        let with = |report| Request {
            actor: request.actor.clone(),
            source: request.source.clone(),
            command: Command::Report(report),
        };
        Ok(self.routed(report)?.map(with))
    }

    /// Of a cluster with several names, a report goes to the one that has its run, or else to the one that stays.
    pub fn routed(&mut self, report: &RunRecord) -> Result<Option<RunRecord>, Error> {
        let Self { state, history, store } = self;
        if state.cluster_aliases.is_empty() {
            return Ok(None);
        }
        let (present, keys) = (state.cluster_named(&report.cluster), Vec::from_iter(report.keys()));
        let former = state.cluster_aliases.iter().filter(|(_, name)| *name == present).map(|(old, _)| old);
        let mut home = present;
        for name in [present].into_iter().chain(former) {
            if !history.runs.recall(store, name, &keys, false)?.reports.is_empty() {
                home = name;
                break;
            }
        }
        Ok((*home != report.cluster).then(|| RunRecord { cluster: home.clone(), ..report.clone() }))
    }

    pub fn decide_again(&mut self, stored: &Entry) -> Result<Outcome, Error> {
        let request = stored.request();
        let recalled = self.recall(&request)?;
        Ok(decide_again(&self.state, &recalled, &request, stored))
    }

    /// Takes in the entry of an outcome, if it has one. For a decider that nothing else follows.
    pub fn step(&mut self, outcome: Outcome) -> Result<Outcome, Error> {
        if let Ok(Decision::Append(entry)) = &outcome {
            self.history.record(&self.store, entry)?;
            apply(&mut self.state, entry);
            self.history.keep_books(&self.store, &self.state, entry)?;
            if entry.seq.is_multiple_of(self.store.cache_share(ENTRIES_BETWEEN_SPILLS).max(1) as u64)
                && self.history.is_full(&self.store)
            {
                let staged = self.history.stage(self.store.staging()?)?;
                self.store.commit([staged], &())?;
            }
        }
        Ok(outcome)
    }
}

/// A new request with the login that the ledger knows its person by, if it gives another.
pub(crate) fn respelt(state: &State, request: &Request) -> Option<Request> {
    let spelling = request.command.login().map(|login| state.spelling_of(login));
    let spelling = spelling.filter(|spelling| Some(spelling) != request.command.login())?;
    let mut request = request.clone();
    *request.command.login_mut()? = spelling;
    Some(request)
}

pub(crate) struct Books {
    pub decider: Decider,
    pub listings: Listings,
    saved_seq: u64,
}

/// The layout, the journal that was taken in, the state and the catalogue.
type Snapshot = (String, Origin, State, Catalogue);

/// Ties a snapshot to its journal. Lines are not chained, so two journals may well share one.
#[derive(BorshSerialize, BorshDeserialize)]
struct Origin {
    /// The hashes of the first line, which names the ledger, and of the last line taken in.
    lines: [[u8; 32]; 2],
    size: u64,
    root: [u8; 32],
}

impl Origin {
    fn of(journal: &Reader, seq: u64) -> Result<Self, Error> {
        let lines = [leaf_hash(&journal.get(1)?).0, leaf_hash(&journal.get(seq)?).0];
        let head = journal.head();
        Ok(Self { lines, size: head.size, root: head.root.0 })
    }

    /// The root can be compared only while the journal has not grown, as after every clean stop.
    fn fits(&self, journal: &Reader, seq: u64) -> Result<bool, Error> {
        if self.size > journal.head().size {
            return Ok(false);
        }
        let present = Self::of(journal, seq)?;
        Ok(self.lines == present.lines && (self.size < present.size || self.root == present.root))
    }
}

impl Books {
    /// Catches up from the last snapshot, or from nothing if the views fail in any way.
    pub fn open(path: &Path, journal: &Reader, cache_percent: u16) -> Result<Self, Error> {
        match Self::resume(path, journal, cache_percent) {
            Err(Error::Views(cause)) => Self::rebuild(path, journal, cache_percent, &cause),
            opened => opened,
        }
    }

    pub fn rebuild(path: &Path, journal: &Reader, cache_percent: u16, cause: &str) -> Result<Self, Error> {
        tracing::warn!(cause, entries = journal.head().size, "rebuilding the views from the journal");
        folder::renew(path)?;
        Self::resume(path, journal, cache_percent)
    }

    fn resume(path: &Path, journal: &Reader, cache_percent: u16) -> Result<Self, Error> {
        let mut store = Store::open(path, cache_percent)?;
        let (mut state, mut listings) = (State::default(), Listings::default());
        if let Some((layout, origin, saved_state, catalogue)) = store.load_root::<Snapshot>()? {
            if layout != LAYOUT || !origin.fits(journal, saved_state.seq)? {
                return Err(Error::views("they belong to another release or another journal"));
            }
            (state, listings.catalogue) = (saved_state, catalogue);
        }
        let saved_seq = state.seq;
        let mut books = Self { decider: Decider { state, history: History::default(), store }, listings, saved_seq };
        replay(saved_seq, stored(journal.lines(saved_seq + 1..=journal.head().size)), |entries| {
            entries.iter().try_for_each(|entry| books.record(entry))?;
            books.save_if_due(journal)
        })?;
        Ok(books)
    }

    pub fn state(&self) -> &State {
        &self.decider.state
    }

    pub fn record(&mut self, entry: &Entry) -> Result<(), Error> {
        let Decider { state, history, store } = &mut self.decider;
        apply(state, entry);
        let mended = history.record(store, entry)?;
        history.keep_books(store, state, entry)?;
        self.listings.record(store, state, entry, &mended)
    }

    pub fn is_save_due(&self) -> bool {
        let Decider { state, history, store } = &self.decider;
        state.seq - self.saved_seq >= MAX_UNSAVED_ENTRIES || history.is_full(store) || self.listings.is_full(store)
    }

    pub fn save_if_due(&mut self, journal: &Reader) -> Result<(), Error> {
        if self.is_save_due() { self.save(journal) } else { Ok(()) }
    }

    /// Only between batches: the snapshot must never be ahead of the journal.
    pub fn save(&mut self, journal: &Reader) -> Result<(), Error> {
        let Decider { state, history, store } = &mut self.decider;
        if state.seq > self.saved_seq {
            let origin = Origin::of(journal, state.seq)?;
            let (one, other) = (store.staging()?, store.staging()?);
            let (one, other) = side_by_side(|| self.listings.stage(one), || history.stage(other));
            store.commit([one?, other?], &(LAYOUT, origin, &*state, &self.listings.catalogue))?;
            self.saved_seq = state.seq;
        }
        Ok(())
    }
}
