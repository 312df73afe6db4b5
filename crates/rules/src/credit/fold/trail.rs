//! The fold's working, step by step, for those who put a price on it. Balances do without.

use std::collections::VecDeque;

use hourbook_types::{Day, Su};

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
    /// A change in how much of one day's charges no credit covers.
    Owed {
        since: Day,
        amount: Su,
    },
}

#[derive(Debug, Default, Clone, PartialEq)]
pub(super) struct Trail {
    is_kept: bool,
    steps: Vec<(Day, Step)>,
    /// The overdraft by the day it arose, oldest first. What came from another bank has no day.
    debts: VecDeque<(Option<Day>, Su)>,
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

    pub fn owe(&mut self, day: Day, since: Option<Day>, amount: Su) {
        if self.is_kept && !amount.is_zero() {
            self.debts.push_back((since, amount));
            self.steps.extend(since.map(|since| (day, Step::Owed { since, amount })));
        }
    }

    /// Credit pays the oldest debt first.
    pub fn draw(&mut self, day: Day, lot: LotId, mut amount: Su) {
        if !self.is_kept || amount.is_zero() {
            return;
        }
        self.steps.push((day, Step::Used { lot, amount }));
        while let Some((since, debt)) = self.debts.front_mut().filter(|_| !amount.is_zero()) {
            let paid = amount.min(*debt);
            (*debt, amount) = (*debt - paid, amount - paid);
            self.steps.extend(since.map(|since| (day, Step::Owed { since, amount: -paid })));
            if debt.is_zero() {
                self.debts.pop_front();
            }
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
                Step::Owed { .. } => {}
            }
        }
        self.steps.append(&mut merged.steps);
    }

    pub fn inherit_debts(&mut self, merged: Self) {
        self.debts.extend(merged.debts);
        self.debts.make_contiguous().sort_by_key(|(since, _)| *since);
    }
}
