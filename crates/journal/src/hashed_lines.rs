//! A batch that is hashed as it is put together, so that the append need not wait for that.

use crate::{Hash, leaf_hash};

#[derive(Default)]
pub struct HashedLines {
    pub(crate) bytes: Vec<u8>,
    pub(crate) leaves: Vec<Hash>,
}

impl HashedLines {
    /// `write` appends one line, without its newline.
    pub fn push(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.bytes.len();
        write(&mut self.bytes);
        self.leaves.push(leaf_hash(&self.bytes[start..]));
        self.bytes.push(b'\n');
    }

    /// Each line, without its newline, and its hash.
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], Hash)> {
        let mut start = 0;
        let line = move |end: usize| &self.bytes[std::mem::replace(&mut start, end + 1)..end];
        memchr::memchr_iter(b'\n', &self.bytes).map(line).zip(self.leaves.iter().copied())
    }

    pub fn is_empty(&self) -> bool {
        self.leaves.is_empty()
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.leaves.clear();
    }
}
