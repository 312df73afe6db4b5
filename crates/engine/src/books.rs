//! The state and its views, which move through the journal together and are saved together.

use std::{path::Path, sync::Arc, thread::JoinHandle};

use borsh::{BorshDeserialize, BorshSerialize};
use crossbeam_channel::{Receiver, bounded, never};
use hourbook_journal::{Reader, leaf_hash};
use hourbook_rules::{Entry, EntryKind, State};

use crate::{
    Error,
    decider::Decider,
    folder,
    replay::{replay, stored},
    views::{
        Store, Unsaved,
        listings::{Catalogue, Listings},
    },
};

/// Views of another layout are rebuilt. Raise the number with any change to a type that derives Borsh.
const LAYOUT: &str = concat!(env!("CARGO_PKG_VERSION"), "/24");
/// Bounds what a start after a crash must replay.
const MAX_UNSAVED_ENTRIES: u64 = 250_000;
const ENTRIES_BETWEEN_LOOKS: u64 = 4_096;
/// Twice as much may be in memory, while the first half is being saved.
const MAX_UNSAVED_BYTES: usize = 40 << 20;

/// A clone is a snapshot: it shares nearly everything, and stays as it is while these go on.
#[derive(Clone)]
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
            (state, listings.catalogue) = (saved_state, Arc::new(catalogue));
        }
        let saved_seq = state.seq;
        let (mut books, mut saver) =
            (Self { decider: Decider::new(state, store), listings, saved_seq }, Saver::default());
        replay(saved_seq, stored(journal.lines(saved_seq + 1..=journal.head().size)), |entries| {
            // A close prices all of history, so the pages that wait to be saved make room for it.
            if entries.iter().any(|entry| entry.kind == EntryKind::Close) {
                books.save_next(&mut saver, journal)?;
                books.await_save(&mut saver)?;
            }
            entries.iter().try_for_each(|entry| books.record(entry))?;
            if entries.iter().any(|entry| entry.seq.is_multiple_of(ENTRIES_BETWEEN_LOOKS)) && books.is_save_due(&saver)
            {
                books.save_next(&mut saver, journal)?;
            }
            Ok(())
        })?;
        books.await_save(&mut saver).map(|()| books)
    }

    fn await_save(&mut self, saver: &mut Saver) -> Result<(), Error> {
        saver.finish().map(|saved| saved.into_iter().for_each(|mut saved| self.adopt(&mut saved)))
    }

    fn save_next(&mut self, saver: &mut Saver, journal: &Reader) -> Result<(), Error> {
        self.await_save(saver)?;
        saver.begin(self, journal)
    }

    pub fn state(&self) -> &State {
        &self.decider.state
    }

    pub fn record(&mut self, entry: &Entry) -> Result<(), Error> {
        let trace = self.decider.record(entry)?;
        self.listings.record(&self.decider.store, &self.decider.state.calendar, entry, trace)
    }

    fn unsaved(&mut self) -> impl Iterator<Item = &mut dyn Unsaved> {
        self.decider.history.unsaved().into_iter().chain(self.listings.unsaved())
    }

    /// While a save is under way, whether the next cannot wait for its end any longer.
    pub fn is_save_due(&mut self, saver: &Saver) -> bool {
        let saves = if saver.under_way.is_some() { 2 } else { 1 };
        let most_bytes = self.decider.store.cache_share(MAX_UNSAVED_BYTES) * saves;
        self.state().seq - self.saved_seq >= MAX_UNSAVED_ENTRIES * saves as u64
            || self.unsaved().map(|pages| pages.bytes()).sum::<usize>() > most_bytes
    }

    /// Goes over to the store that a save has left. `saved` must be these books as they were earlier.
    pub fn adopt(&mut self, Saved(saved): &mut Saved) {
        self.unsaved().zip(saved.unsaved()).for_each(|(pages, saved)| pages.forget(saved));
        (self.decider.store, self.saved_seq) = (saved.decider.store.clone(), saved.state().seq);
    }
}

/// Books whose store now has all that they had changed.
pub(crate) struct Saved(Books);

type Saving = JoinHandle<Result<Saved, Error>>;

/// Saves a snapshot on a thread of its own, so that the writer goes on meanwhile.
#[derive(Default)]
pub(crate) struct Saver {
    /// The receiver disconnects as the thread ends.
    under_way: Option<(Saving, Receiver<()>)>,
}

impl Saver {
    /// `books` must not be ahead of the journal, and must have adopted the last save.
    pub fn begin(&mut self, books: &Books, journal: &Reader) -> Result<(), Error> {
        if self.under_way.is_some() || books.state().seq == books.saved_seq {
            return Ok(());
        }
        let (mut books, origin, (running, ended)) =
            (books.clone(), Origin::of(journal, books.state().seq)?, bounded(0));
        let save = move || {
            let (_running, mut staged) = (running, books.decider.store.staging()?);
            books.unsaved().try_for_each(|pages| pages.stage(&mut staged))?;
            let Books { decider, listings, .. } = &mut books;
            decider.store.commit(staged, Some(&(LAYOUT, origin, &decider.state, &listings.catalogue)))?;
            Ok(Saved(books))
        };
        self.under_way =
            Some((std::thread::Builder::new().name("saver".into()).spawn(save).map_err(Error::views)?, ended));
        Ok(())
    }

    /// Is ready once `finish` has something to give at once.
    pub fn ended(&self) -> Receiver<()> {
        self.under_way.as_ref().map_or_else(never, |(_, ended)| ended.clone())
    }

    pub fn has_ended(&self) -> bool {
        self.under_way.as_ref().is_some_and(|(thread, _)| thread.is_finished())
    }

    /// Waits for the save that is under way, if there is one.
    pub fn finish(&mut self) -> Result<Option<Saved>, Error> {
        let join = |(thread, _): (Saving, _)| thread.join().unwrap_or_else(|_| Err(Error::views("a save panicked")));
        self.under_way.take().map(join).transpose()
    }
}

/// Nothing may write to the views once their folder is unlocked, or made anew.
impl Drop for Saver {
    fn drop(&mut self) {
        _ = self.finish();
    }
}
