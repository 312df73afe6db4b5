//! The inclusion and consistency proofs of RFC 6962.

use std::{cell::Cell, ops::RangeInclusive};

use tlog_tiles::HashReader;

use crate::{Error, Hash, Head};

/// A journal's limit. Sizes from outside are held to it, as the tree's arithmetic overflows near 2^64.
const MAX_ENTRIES: u64 = 1_000_000_000_000;

/// `root_over` gives the root over a range of entries.
///
/// # Panics
/// Unless `seq` is from 1 to `size`.
pub fn prove_inclusion<E>(
    seq: u64,
    size: u64,
    root_over: impl Fn(RangeInclusive<u64>) -> Result<Hash, E>,
) -> Result<Vec<Hash>, E> {
    let tree = Subtrees { root_over, failure: Cell::new(None) };
    tree.finish(tlog_tiles::prove_record(size, seq - 1, &tree))
}

/// # Panics
/// Unless `old_size` is from 1 to `size`.
pub fn prove_consistency<E>(
    old_size: u64,
    size: u64,
    root_over: impl Fn(RangeInclusive<u64>) -> Result<Hash, E>,
) -> Result<Vec<Hash>, E> {
    let tree = Subtrees { root_over, failure: Cell::new(None) };
    tree.finish(tlog_tiles::prove_tree(size, old_size, &tree))
}

/// That `line` is entry `seq` of the journal that has this head.
pub fn check_inclusion(line: &[u8], seq: u64, head: Head, proof: &[Hash]) -> Result<(), Error> {
    let (root, leaf) = (theirs(&head.root), tlog_tiles::record_hash(line));
    let holds = fits(seq, head.size) && tlog_tiles::check_record(&all(proof), head.size, root, seq - 1, leaf).is_ok();
    if holds { Ok(()) } else { Err(Error::NotIncluded { seq, head }) }
}

/// That the journal at `new` begins with the journal at `old`.
pub fn check_consistency(old: Head, new: Head, proof: &[Hash]) -> Result<(), Error> {
    let holds = fits(old.size, new.size)
        && tlog_tiles::check_tree(&all(proof), new.size, theirs(&new.root), old.size, theirs(&old.root)).is_ok();
    if holds { Ok(()) } else { Err(Error::NotConsistent { old, new }) }
}

fn fits(seq: u64, size: u64) -> bool {
    (1..=size).contains(&seq) && size < MAX_ENTRIES
}

fn theirs(hash: &Hash) -> tlog_tiles::Hash {
    tlog_tiles::Hash(hash.0)
}

fn all(hashes: &[Hash]) -> Vec<tlog_tiles::Hash> {
    hashes.iter().map(theirs).collect()
}

struct Subtrees<F, E> {
    root_over: F,
    /// The library's error type has no room for the reader's.
    failure: Cell<Option<E>>,
}

impl<F, E> Subtrees<F, E> {
    fn finish(&self, proof: Result<Vec<tlog_tiles::Hash>, tlog_tiles::Error>) -> Result<Vec<Hash>, E> {
        match self.failure.take() {
            Some(failure) => Err(failure),
            None => Ok(proof.expect("the sizes are in order").into_iter().map(|hash| Hash(hash.0)).collect()),
        }
    }
}

impl<F: Fn(RangeInclusive<u64>) -> Result<Hash, E>, E> HashReader for Subtrees<F, E> {
    fn read_hashes(&self, indexes: &[u64]) -> Result<Vec<tlog_tiles::Hash>, tlog_tiles::Error> {
        let roots = indexes.iter().map(|index| {
            let (level, place) = tlog_tiles::split_stored_hash_index(*index);
            (self.root_over)((place << level) + 1..=(place + 1) << level).map(|root| theirs(&root))
        });
        roots.collect::<Result<_, E>>().map_err(|failure| {
            self.failure.set(Some(failure));
            tlog_tiles::Error::IndexesNotInTree
        })
    }
}
