//! Roots of the journal's earlier sizes, and of the subtrees that proofs are made of.

use std::ops::RangeInclusive;

use hourbook_journal::{Hash, Head};

use crate::{Engine, Error};

impl Engine {
    /// The Merkle root over the first `size` entries, or over all if there are fewer. It reads one frame at most.
    pub fn head_at(&self, size: u64) -> Result<Head, Error> {
        let head = self.head();
        Ok(if size >= head.size { head } else { Head { size, root: self.root_over(1..=size)? } })
    }

    pub fn root_over(&self, entries: RangeInclusive<u64>) -> Result<Hash, Error> {
        Ok(self.shared.journal.root_over(entries)?)
    }
}
