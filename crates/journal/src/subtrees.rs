//! The roots of complete subtrees, so that an earlier root or a proof takes a few hashes at any size of journal.

use std::ops::Range;

use crate::{FRAME_ENTRIES, Frontier, Hash};

/// Only every fourth height is kept, which adds a fifteenth to the frames' own hashes.
const HEIGHT_STEP: u32 = 4;
const FAN: usize = 1 << HEIGHT_STEP;

/// The hashes of the frames, then the root of each 16 of those, and so on.
#[derive(Default)]
pub(crate) struct Subtrees(Vec<Vec<Hash>>);

impl Subtrees {
    pub fn extend(&mut self, frames: &[Hash]) {
        frames.iter().for_each(|frame| self.push(0, *frame));
    }

    fn push(&mut self, level: usize, root: Hash) {
        self.0.resize_with(self.0.len().max(level + 1), Vec::new);
        let roots = &mut self.0[level];
        roots.push(root);
        if roots.len().is_multiple_of(FAN) {
            let mut above = Frontier::default();
            roots[roots.len() - FAN..].iter().for_each(|root| above.push(*root));
            self.push(level + 1, above.root());
        }
    }

    /// The tree over just the entries of these frames, as far as their hashes are known.
    pub fn tree_over(&self, frames: Range<usize>) -> Frontier {
        let (mut tree, mut next) = (Frontier::default(), frames.start);
        loop {
            let fitting = self.0.iter().enumerate().rev().find_map(|(level, roots)| {
                let width = FAN.pow(level as u32);
                let fits = [frames.start, next].iter().all(|at| at.is_multiple_of(width)) && next + width <= frames.end;
                Some((width, *roots.get(next / width).filter(|_| fits)?))
            });
            let Some((width, root)) = fitting else { return tree };
            tree.push_subtree(root, width as u64 * FRAME_ENTRIES);
            next += width;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::leaf_hash;

    #[test]
    fn the_root_over_any_frames_is_that_of_their_hashes_one_by_one() {
        let (frames, mut subtrees) =
            (Vec::from_iter((0..600_u32).map(|it| leaf_hash(&it.to_le_bytes()))), Subtrees::default());
        frames.chunks(7).for_each(|some| subtrees.extend(some));
        for start in [0, 1, 8, 16, 48, 255, 256, 512] {
            let mut plain = Frontier::default();
            for end in start..=610 {
                let tree = subtrees.tree_over(start..end);
                assert_eq!((tree.size(), tree.root()), (plain.size() * FRAME_ENTRIES, plain.root()), "{start}..{end}");
                frames.get(end).into_iter().for_each(|frame| plain.push(*frame));
            }
        }
    }
}
