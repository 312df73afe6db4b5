//! Roots of the journal's earlier sizes.

use hourbook_journal::{Frontier, Head, leaf_hash};

use crate::{Engine, Error};

impl Engine {
    /// The Merkle root over the first `size` entries.
    pub fn head_at(&self, size: u64) -> Result<Head, Error> {
        let (mut tree, mut lines) = (Frontier::default(), self.lines(size));
        while let Some(line) = lines.next_line()? {
            tree.push(leaf_hash(line));
        }
        Ok(Head { size: tree.size(), root: tree.root() })
    }
}
