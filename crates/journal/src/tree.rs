//! The Merkle tree of RFC 6962, whose leaves are the journal's lines.

use std::{fmt, ops::RangeInclusive};

use ring::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};

use crate::FRAME_ENTRIES;

/// The number of entries in a journal, and the root of the tree over them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub size: u64,
    pub root: Hash,
}

/// A SHA-256 digest, shown and serialised as lower-case hex.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(transparent)]
pub struct Hash(#[serde(with = "hex::serde")] pub [u8; 32]);

/// Each entry goes to a journal topic with one, and `hex::serde` would build a string letter by letter.
impl Serialize for Hash {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut digits = [0; 64];
        hex::encode_to_slice(self.0, &mut digits).expect("a byte has two digits");
        serializer.serialize_str(str::from_utf8(&digits).expect("they are ASCII"))
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&hex::encode(self.0))
    }
}

impl fmt::Debug for Hash {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Hash({self})")
    }
}

fn sha256(parts: &[&[u8]]) -> Hash {
    let mut context = Context::new(&SHA256);
    for part in parts {
        context.update(part);
    }
    Hash(context.finish().as_ref().try_into().expect("SHA-256 gives 32 bytes"))
}

/// The hash of a line, given without its newline.
pub fn leaf_hash(line: &[u8]) -> Hash {
    sha256(&[&[0], line])
}

fn node_hash(left: Hash, right: Hash) -> Hash {
    sha256(&[&[1], &left.0, &right.0])
}

/// The root over complete subtrees, given from the largest (leftmost) to the smallest.
fn join<'a>(peaks: impl DoubleEndedIterator<Item = &'a Hash>) -> Hash {
    peaks.rev().copied().reduce(|right, left| node_hash(left, right)).unwrap_or_else(|| sha256(&[]))
}

/// A growing tree that keeps only what its root depends on: one hash for each set bit of its size.
#[derive(Clone, Debug, Default)]
pub struct Frontier {
    size: u64,
    peaks: Vec<Hash>,
}

impl Frontier {
    /// The tree over the first `size` entries, from the roots of its subtrees and without hashing every line.
    pub(crate) fn resume<E>(size: u64, root_over: impl Fn(RangeInclusive<u64>) -> Result<Hash, E>) -> Result<Self, E> {
        let mut tree = Self::default();
        while tree.size < size {
            let leaves = 1 << (size - tree.size).ilog2();
            tree.peaks.push(root_over(tree.size + 1..=tree.size + leaves)?);
            tree.size += leaves;
        }
        Ok(tree)
    }

    pub fn push(&mut self, leaf: Hash) {
        self.push_subtree(leaf, 1);
    }

    /// `leaves` is a power of two that divides the size so far.
    pub(crate) fn push_subtree(&mut self, root: Hash, leaves: u64) {
        // As in adding one to a binary number, each carry merges two subtrees of equal size.
        let kept = self.peaks.len() - (self.size >> leaves.ilog2()).trailing_ones() as usize;
        let peak = self.peaks.drain(kept..).rfold(root, |right, left| node_hash(left, right));
        self.peaks.push(peak);
        self.size += leaves;
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn root(&self) -> Hash {
        join(self.peaks.iter())
    }
}

pub(crate) fn add_to_crc(crc: &mut crc32fast::Hasher, line: &[u8]) {
    crc.update(line);
    crc.update(b"\n");
}

/// The same tree, cut at the height of a frame, so that a stored hash can stand for a frame's lines.
#[derive(Default)]
pub(crate) struct FrameTree {
    frames: Vec<Hash>,
    /// Of each frame whose lines were pushed, with their newlines. A seal is held to it.
    crcs: Vec<Option<u32>>,
    above_frames: Frontier,
    open_frame: Frontier,
    open_crc: crc32fast::Hasher,
}

impl FrameTree {
    pub fn push_line(&mut self, line: &[u8]) {
        self.push_hashed(line, leaf_hash(line));
    }

    pub fn push_hashed(&mut self, line: &[u8], leaf: Hash) {
        self.open_frame.push(leaf);
        add_to_crc(&mut self.open_crc, line);
        if self.open_frame.size() == FRAME_ENTRIES {
            let (frame, crc) = (std::mem::take(&mut self.open_frame).root(), std::mem::take(&mut self.open_crc));
            self.close_frame(frame, Some(crc.finalize()));
        }
    }

    pub fn push_frame(&mut self, frame: Hash) {
        assert_eq!(self.open_frame.size(), 0, "segments begin where frames do");
        self.close_frame(frame, None);
    }

    fn close_frame(&mut self, frame: Hash, crc: Option<u32>) {
        self.frames.push(frame);
        self.crcs.push(crc);
        self.above_frames.push(frame);
    }

    pub fn crcs(&self) -> &[Option<u32>] {
        &self.crcs
    }

    /// The hashes of the complete frames.
    pub fn frames(&self) -> &[Hash] {
        &self.frames
    }

    pub fn head(&self) -> Head {
        Head {
            size: self.above_frames.size() * FRAME_ENTRIES + self.open_frame.size(),
            root: join(self.above_frames.peaks.iter().chain(&self.open_frame.peaks)),
        }
    }
}
