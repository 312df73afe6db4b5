//! Reads entries with the root that each gives. In order, that costs a few hashes an entry.

use hourbook_journal::{Frontier, Head, Lines, Reader, leaf_hash};

use crate::Error;

pub(super) struct Cursor {
    journal: Reader,
    tree: Frontier,
    lines: Lines,
    /// Where `lines` ends.
    last: u64,
}

impl Cursor {
    pub fn new(journal: &Reader) -> Self {
        Self { journal: journal.clone(), tree: Frontier::default(), lines: journal.lines(1..=1), last: 0 }
    }

    pub fn read(&mut self, seq: u64) -> Result<(Head, &[u8]), Error> {
        if self.tree.size() + 1 != seq {
            (self.tree, self.last) = (self.journal.frontier(seq.saturating_sub(1))?, 0);
        }
        if seq > self.last {
            self.last = self.journal.head().size;
            self.lines = self.journal.lines(seq..=self.last);
        }
        let line = self.lines.next_line()?.ok_or(hourbook_journal::Error::NoSuchEntry { seq, size: self.last })?;
        self.tree.push(leaf_hash(line));
        Ok((Head { size: seq, root: self.tree.root() }, line))
    }
}
