//! Makes durable what the books have taken in, and only then shows it to readers.

use std::{sync::Arc, time::Duration};

use hourbook_journal::{Frontier, HashedLines, Head, Journal};
use hourbook_types::Digest;

use crate::{
    Error, Notes,
    books::Books,
    replica::{Mark, Undelivered},
    shared::Shared,
};

pub(crate) struct Appender {
    shared: Arc<Shared>,
    pub journal: Journal,
    on_sync: Arc<dyn Fn(Duration) + Send + Sync>,
    /// Over what was last relayed, since each entry goes to the topic with its own root.
    tree: Frontier,
}

/// Entries that the books have taken in, and the journal has not.
#[derive(Default)]
pub(crate) struct Unsynced {
    pub lines: HashedLines,
    /// The rows that they reject, whose bytes go with them.
    pub rejected: Vec<Digest>,
    /// After them, if there are any.
    pub books: Option<Books>,
}

impl Unsynced {
    pub fn clear(&mut self) {
        self.lines.clear();
        self.rejected.clear();
        self.books = None;
    }

    pub fn end_at(&mut self, books: &Books) {
        self.books = (!self.lines.is_empty()).then(|| books.clone());
    }
}

impl Appender {
    pub fn new(shared: Arc<Shared>, journal: Journal, on_sync: Arc<dyn Fn(Duration) + Send + Sync>) -> Self {
        Self { shared, journal, on_sync, tree: Frontier::default() }
    }

    /// For this writer's own entries, which the journal topic must have first.
    pub fn commit(&mut self, unsynced: &mut Unsynced) -> Result<Result<(), Undelivered>, Error> {
        if let Err(undelivered) = self.relay(unsynced)? {
            return Ok(Err(undelivered));
        }
        self.append(unsynced).map(Ok)
    }

    fn relay(&mut self, Unsynced { lines, rejected, books }: &Unsynced) -> Result<Result<(), Undelivered>, Error> {
        let Shared { lease, folder, journal, .. } = &*self.shared;
        let Some(books) = books.as_ref().filter(|_| lease.has_topic()) else { return Ok(Ok(())) };
        let (Head { size, root }, notes) = (journal.head(), Notes::new(folder, lease.clone()));
        if (self.tree.size(), self.tree.root()) != (size, root) {
            self.tree = journal.frontier(size)?;
        }
        let mut marked = lines.iter().map(|(line, leaf)| {
            self.tree.push(leaf);
            (Mark::of(books.state(), Head { size: self.tree.size(), root: self.tree.root() }), line)
        });
        Ok(lease.commit(&mut marked, &mut rejected.iter().filter_map(|id| notes.rejected(*id))))
    }

    pub fn append(&mut self, unsynced: &mut Unsynced) -> Result<(), Error> {
        if let Some(books) = unsynced.books.take() {
            let began = std::time::Instant::now();
            self.journal.append_hashed(&unsynced.lines)?;
            (self.on_sync)(began.elapsed());
            self.shared.publish(books);
        }
        Ok(())
    }
}
