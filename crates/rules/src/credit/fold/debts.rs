//! Use that no credit covers. It is history, or it is billed, or it stays in the overdraft until credit repays it.

use std::collections::{BTreeMap, VecDeque};

use hourbook_types::{Day, Su, divide_half_even};

use super::{Fold, Step};
use crate::credit::lots::{LotEvent, LotId, Movement, Origin};

/// One day's use of one account.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct DayOfUse {
    pub day: Day,
    /// The entry that merged the account whose use it was.
    pub merge: Option<u64>,
}

impl DayOfUse {
    pub(super) fn merged_by(self, seq: u64) -> Self {
        Self { merge: self.merge.or(Some(seq)), ..self }
    }
}

/// What a day's use is, where no credit covers it.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub(super) struct Nature {
    pub is_billable: bool,
    pub is_history: bool,
}

#[derive(Debug, Clone, PartialEq)]
struct Debt {
    /// What came from another bank has no day.
    since: Option<DayOfUse>,
    amount: Su,
    nature: Nature,
}

/// Both are less the day's refunds so far.
#[derive(Debug, Default, Clone, PartialEq)]
struct BillableDay {
    used: Su,
    billed: Su,
}

#[derive(Debug, Default, Clone, PartialEq)]
pub(super) struct Debts {
    /// The overdraft, oldest first.
    owed: VecDeque<Debt>,
    billable_days: BTreeMap<DayOfUse, BillableDay>,
}

impl Debts {
    pub fn inherit(&mut self, merged: Self, seq: u64) {
        self.owed.extend(merged.owed.into_iter().map(|it| Debt { since: it.since.map(|it| it.merged_by(seq)), ..it }));
        self.owed.make_contiguous().sort_by_key(|debt| debt.since.map(|since| since.day));
        self.billable_days.extend(merged.billable_days.into_iter().map(|(since, day)| (since.merged_by(seq), day)));
    }
}

impl Fold {
    /// `day` is absent for another bank's overdraft.
    pub(super) fn owe(&mut self, day: Option<Day>, amount: Su, nature: Nature) {
        if !amount.is_zero() {
            let since = day.map(|day| self.note_use(day, amount, nature));
            self.overdraft += amount;
            self.debts.owed.push_back(Debt { since, amount, nature });
        }
    }

    fn note_use(&mut self, day: Day, amount: Su, nature: Nature) -> DayOfUse {
        let since = DayOfUse { day, merge: None };
        self.trail.note(day, || Step::Owed { since, amount });
        if nature.is_billable {
            self.debts.billable_days.entry(since).or_default().used += amount;
        }
        since
    }

    /// Credit pays the oldest debt first.
    pub(super) fn repay(&mut self, day: Day, lot: LotId, mut amount: Su) {
        self.overdraft -= amount;
        self.trail.note(day, || Step::Used { lot, amount });
        while let Some(debt) = self.debts.owed.front_mut().filter(|_| !amount.is_zero()) {
            let paid = amount.min(debt.amount);
            debt.amount -= paid;
            amount -= paid;
            debt.since.into_iter().for_each(|since| self.trail.note(day, || Step::Owed { since, amount: -paid }));
            if debt.amount.is_zero() {
                self.debts.owed.pop_front();
            }
        }
    }

    /// Use that is never overdraft. It is posted back on the day `dated`.
    pub(super) fn note_history(&mut self, day: Day, amount: Su, nature: Nature, dated: Day) {
        let since = Some(self.note_use(day, amount, nature));
        self.let_go(dated, &Debt { since, amount, nature });
    }

    /// Takes history out of the overdraft, and billable use from before the day `end`.
    pub(super) fn bill(&mut self, dated: Day, end: Day) {
        for debt in std::mem::take(&mut self.debts.owed) {
            if debt.nature.is_history || debt.nature.is_billable && debt.since.is_some_and(|since| since.day < end) {
                self.overdraft -= debt.amount;
                self.let_go(dated, &debt);
            } else {
                self.debts.owed.push_back(debt);
            }
        }
    }

    /// Lets go of all that is owed. What is billable has been billed by then.
    pub(super) fn forgive(&mut self, day: Day) {
        let owed = std::mem::take(&mut self.overdraft);
        self.debts.owed.clear();
        self.add(Movement::of_use(day, LotEvent::Forgiveness, Origin::Overdraft, self.unit), owed);
    }

    fn let_go(&mut self, dated: Day, Debt { since, amount, nature }: &Debt) {
        let event = if nature.is_billable { LotEvent::Billing } else { LotEvent::History };
        self.add(Movement::of_use(dated, event, Origin::Overdraft, self.unit), *amount);
        self.history += if nature.is_history { *amount } else { Su::ZERO };
        if let Some(day) = since.and_then(|since| self.debts.billable_days.get_mut(&since)) {
            day.billed += *amount;
        }
    }

    /// Takes a refund off what is billed for its run's day, by that day's billed share. Returns the rest.
    pub(super) fn refund_billed(&mut self, day: Day, since: DayOfUse, amount: Su) -> Su {
        let Some(billable) = self.debts.billable_days.get_mut(&since) else { return amount };
        let its = |debt: &&mut Debt| debt.since == Some(since);
        let uncovered = billable.billed + self.debts.owed.iter_mut().filter(its).map(|debt| debt.amount).sum();
        let product = amount.millionths().saturating_mul(uncovered.millionths());
        let share = divide_half_even(product, billable.used.millionths().max(1)).min(amount.millionths());
        let share = Su::from_millionths(share).min(uncovered);
        let invoiced = share.min(billable.billed);
        billable.used -= amount.min(billable.used);
        billable.billed -= invoiced;

        let mut rest = share - invoiced;
        self.overdraft -= rest;
        for debt in self.debts.owed.iter_mut().filter(its) {
            let cancelled = rest.min(debt.amount);
            debt.amount -= cancelled;
            rest -= cancelled;
        }
        self.add(Movement::of_use(day, LotEvent::CreditNote, Origin::Overdraft, self.unit), invoiced);
        self.trail.note(day, || Step::Owed { since, amount: -share });
        amount - share
    }
}
