//! The fold's working, step by step, for those who put a price on it. Balances do without.

use hourbook_types::{Day, Su};

use super::DayOfUse;
use crate::credit::lots::{Lot, LotId};

#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    Arrived(Lot),
    Used {
        lot: LotId,
        amount: Su,
    },
    Ended {
        lot: LotId,
        amount: Su,
        is_repaid: bool,
    },
    /// A transfer took `amount`, of which the lot no longer had `lacking`.
    Withdrawn {
        lot: LotId,
        amount: Su,
        lacking: Su,
    },
    /// A change in how much of one day's use no credit covers.
    Owed {
        since: DayOfUse,
        amount: Su,
    },
}

#[derive(Debug, Default, Clone, PartialEq)]
pub(super) struct Trail {
    is_kept: bool,
    steps: Vec<(Day, Step)>,
}

impl Trail {
    pub fn kept() -> Self {
        Self { is_kept: true, ..Self::default() }
    }

    /// An empty one, kept if this is.
    pub fn like(&self) -> Self {
        Self { is_kept: self.is_kept, ..Self::default() }
    }

    pub fn into_steps(self) -> Vec<(Day, Step)> {
        self.steps
    }

    pub fn note(&mut self, day: Day, step: impl FnOnce() -> Step) {
        if self.is_kept {
            self.steps.push((day, step()));
        }
    }

    /// Those of an account that entry `seq` merged, whose lots bear its mark from then on.
    pub fn take_steps(&mut self, merged: &mut Self, seq: u64) {
        for (_, step) in &mut merged.steps {
            match step {
                Step::Arrived(Lot { id: lot, .. })
                | Step::Used { lot, .. }
                | Step::Ended { lot, .. }
                | Step::Withdrawn { lot, .. } => *lot = lot.merged_by(seq),
                Step::Owed { since, .. } => *since = since.merged_by(seq),
            }
        }
        self.steps.append(&mut merged.steps);
    }
}
