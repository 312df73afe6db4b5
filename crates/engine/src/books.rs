//! The state and its views, which move through the journal together and are saved together.

use std::path::Path;

use hourbook_core::{
    apply::apply,
    calendar::Instant,
    command::Request,
    decide::{Decision, decide},
    entry::Entry,
    state::State,
};
use hourbook_journal::{Reader, leaf_hash};

use crate::{
    Error, Outcome, folder,
    replay::replay,
    views::{
        History, Store,
        listings::{Catalogue, Listings},
    },
};

/// Views of another layout are rebuilt. Raise the number with any change to a type that derives Borsh.
const LAYOUT: &str = concat!(env!("CARGO_PKG_VERSION"), "/1");
/// Bounds what a start after a crash must replay.
const MOST_UNSAVED_ENTRIES: u64 = 250_000;

/// The state with the history that deciding needs: all that an audit or a dry run keeps.
pub(crate) struct Decider {
    pub state: State,
    pub history: History,
    pub store: Store,
}

impl Decider {
    pub fn scratch(state: State, history: History, parent: &Path) -> Result<Self, Error> {
        Ok(Self { state, history, store: Store::scratch(parent)? })
    }

    pub fn decide(&mut self, request: &Request, now: Instant) -> Result<Outcome, Error> {
        let recalled = self.history.recall(&self.store, request)?;
        Ok(decide(&self.state, &recalled, request, now))
    }

    /// Decides, and takes the entry in. For a decider that nothing else follows.
    pub fn step(&mut self, request: &Request, now: Instant) -> Result<Outcome, Error> {
        let outcome = self.decide(request, now)?;
        if let Ok(Decision::Append(entry)) = &outcome {
            self.history.record(&self.store, entry)?;
            apply(&mut self.state, entry);
            if entry.seq.is_multiple_of(4_096) && self.history.is_full() {
                self.history.stage(&mut self.store)?;
                self.store.commit(&())?;
            }
        }
        Ok(outcome)
    }
}

pub(crate) struct Books {
    pub decider: Decider,
    pub listings: Listings,
    saved_seq: u64,
}

/// The layout, the hash of the last line taken in, the state and the catalogue.
type Snapshot = (String, [u8; 32], State, Catalogue);

impl Books {
    /// Catches up from the last snapshot, or from nothing if the views fail in any way.
    pub fn open(path: &Path, journal: &Reader) -> Result<Self, Error> {
        match Self::resume(path, journal) {
            Err(Error::Views(cause)) => Self::rebuild(path, journal, &cause),
            opened => opened,
        }
    }

    pub fn rebuild(path: &Path, journal: &Reader, cause: &str) -> Result<Self, Error> {
        tracing::warn!(cause, entries = journal.head().size, "rebuilding the views from the journal");
        folder::renew(path)?;
        Self::resume(path, journal)
    }

    fn resume(path: &Path, journal: &Reader) -> Result<Self, Error> {
        let mut store = Store::open(path)?;
        let (mut state, mut listings) = (State::default(), Listings::default());
        if let Some((layout, last_line, saved_state, catalogue)) = store.load_root::<Snapshot>()? {
            let seq = saved_state.seq;
            if layout != LAYOUT || seq > journal.head().size || leaf_hash(&journal.get(seq)?).0 != last_line {
                return Err(Error::views("they belong to another release or another journal"));
            }
            (state, listings.catalogue) = (saved_state, catalogue);
        }
        let saved_seq = state.seq;
        let mut books = Self { decider: Decider { state, history: History::default(), store }, listings, saved_seq };
        let mut tail = journal.lines(saved_seq + 1..=journal.head().size);
        let read = |line: &mut Vec<u8>| Ok(tail.next_line()?.map(|next| line.extend_from_slice(next)).is_some());
        replay(saved_seq, read, |entries| {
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
        self.listings.record(store, &state.zone, entry, &mended)
    }

    pub fn save_if_due(&mut self, journal: &Reader) -> Result<(), Error> {
        let unsaved = self.state().seq - self.saved_seq;
        let due = unsaved >= MOST_UNSAVED_ENTRIES || self.decider.history.is_full() || self.listings.is_full();
        if due { self.save(journal) } else { Ok(()) }
    }

    /// Only between batches: the snapshot must never be ahead of the journal.
    pub fn save(&mut self, journal: &Reader) -> Result<(), Error> {
        let Decider { state, history, store } = &mut self.decider;
        if state.seq > self.saved_seq {
            let last_line = leaf_hash(&journal.get(state.seq)?).0;
            history.stage(store)?;
            self.listings.stage(store)?;
            store.commit(&(LAYOUT, last_line, &*state, &self.listings.catalogue))?;
            self.saved_seq = state.seq;
        }
        Ok(())
    }
}

pub(crate) fn write_line(entry: &Entry, lines: &mut Vec<u8>) {
    serde_json::to_writer(&mut *lines, entry).expect("every entry has a JSON form");
    lines.push(b'\n');
}
