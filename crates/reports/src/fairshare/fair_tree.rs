//! Fair Tree: users are ranked by a walk that visits the least served sibling first.

use super::Association;

/// Sums of the same charges in another order differ in their last digits, and must still tie.
const SIGNIFICANT_BITS: u32 = 40;

pub(super) fn rank(tree: &mut [Association]) {
    let users = tree.iter().filter(|association| association.standing.user.is_some()).count();
    Walk { tree, users, rank: users, unranked: users }.visit(0, false);
}

struct Walk<'a> {
    tree: &'a mut [Association],
    users: usize,
    rank: usize,
    unranked: usize,
}

impl Walk<'_> {
    /// Tied accounts are not merged, as in Slurm: the later one passes the tie to its first child.
    fn visit(&mut self, account: usize, mut tied: bool) {
        let mut rivals: Vec<(f64, bool, usize)> = Vec::new();
        for place in &self.tree[account].rivals {
            let rival = &self.tree[*place];
            rivals.extend(level(rival).map(|level| (level, rival.standing.user.is_some(), *place)));
        }
        rivals.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        let mut previous_level = None;
        for (level, is_user, place) in rivals {
            tied = previous_level.replace(level).map_or(tied, |previous| previous == level);
            if !is_user {
                self.visit(place, tied);
                continue;
            }
            if !tied {
                self.rank = self.unranked;
            }
            self.unranked -= 1;
            self.tree[place].standing.factor = Some(self.rank as f64 / self.users as f64);
        }
    }
}

/// Shares over usage. Slurm divides each by the siblings' total, which leaves their order as it is.
fn level(association: &Association) -> Option<f64> {
    let level = match association.own_shares() {
        None if association.standing.user.is_none() => return None,
        None => f64::INFINITY,
        Some(0.0) => 0.0,
        Some(shares) => shares / association.standing.usage,
    };
    let dropped = 1_u64 << (f64::MANTISSA_DIGITS - SIGNIFICANT_BITS);
    Some(f64::from_bits((level.to_bits() + dropped / 2) & !(dropped - 1)))
}
