//! Takes up the tree at any size, without hashing every line before it.

use super::Frontier;
use crate::{Error, Reader};

impl Reader {
    /// The tree over the first `size` entries, to which later ones can be pushed.
    pub fn frontier(&self, size: u64) -> Result<Frontier, Error> {
        let mut tree = Frontier::default();
        while tree.size < size {
            let leaves = 1 << (size - tree.size).ilog2();
            tree.peaks.push(self.root_over(tree.size + 1..=tree.size + leaves)?);
            tree.size += leaves;
        }
        Ok(tree)
    }
}
