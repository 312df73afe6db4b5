//! The one fold over an account's deposits and daily charges. Every balance, grant and lapse is read from it.

mod arrivals;
mod debts;
mod periods;
mod trail;
mod usage;

use std::{collections::BTreeMap, iter::successors};

use hourbook_types::{
    Day, Policy, Su, Unit,
    policy::{LotKind, Overdraft, Timeline},
};

use self::{
    arrivals::{Arrival, arrivals, billable_refunds, cycle},
    debts::{Debts, Nature},
    periods::cut_days,
    trail::Trail,
    usage::Natures,
};
pub use self::{debts::DayOfUse, periods::cuts_ahead, trail::Step};
use crate::credit::{
    account::{Account, Closing, Fate, Merged, Withdrawal},
    lots::{Lot, LotEvent, LotId, Movement},
    reallocation::Period,
};

/// Where the fold stops.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Horizon {
    /// After that day's lapses, deposits and repaid overdraft, before its runs.
    StartOf(Day),
    EndOf(Day),
}

impl Horizon {
    pub fn day(self) -> Day {
        let (Self::StartOf(day) | Self::EndOf(day)) = self;
        day
    }

    /// The first day whose use lies beyond it.
    pub fn first_unknown(self) -> Day {
        if let Self::EndOf(day) = self { day.plus_days(1) } else { self.day() }
    }
}

#[derive(Debug, Default, Clone, PartialEq)]
pub struct Fold {
    /// Those with credit left, in the order they will be spent.
    pub lots: Vec<Lot>,
    /// Use that no lot covered, and that is neither history nor billed yet.
    pub overdraft: Su,
    /// Use from before the ledger and the account's first credit, or before it moved in.
    pub history: Su,
    /// The days that ended in overdraft, among those on which anything happened.
    pub overdrawn_days: Vec<Day>,
    pub periods: Vec<Period>,
    /// All that settling posts, so far.
    pub movements: BTreeMap<Movement, Su>,
    unit: Unit,
    /// Those that make up the present period's grant, its kind's first.
    period_lots: Vec<Lot>,
    extended: BTreeMap<LotId, Day>,
    debts: Debts,
    trail: Trail,
}

/// Units never mix, so each has a fold of its own.
pub fn fold(account: &Account, timeline: &Timeline, unit: Unit, horizon: Horizon) -> Fold {
    fold_onto(Trail::default(), account, timeline, unit, horizon, &mut |_, _| {})
}

/// All that the fold does up to the end of `last`. The steps of each lot are in order.
pub fn steps(account: &Account, timeline: &Timeline, unit: Unit, last: Day) -> Vec<(Day, Step)> {
    fold_onto(Trail::kept(), account, timeline, unit, Horizon::EndOf(last), &mut |_, _| {}).trail.into_steps()
}

/// The balance as each day begins and ends on which anything happens, in order, up to the end of `last`.
pub fn changes(account: &Account, timeline: &Timeline, unit: Unit, last: Day) -> Vec<(Horizon, Su)> {
    let mut changes = Vec::new();
    let mut note = |reached, fold: &Fold| changes.push((reached, fold.balance()));
    fold_onto(Trail::default(), account, timeline, unit, Horizon::EndOf(last), &mut note);
    changes
}

fn fold_onto(
    trail: Trail,
    account: &Account,
    timeline: &Timeline,
    unit: Unit,
    horizon: Horizon,
    watch: &mut dyn FnMut(Horizon, &Fold),
) -> Fold {
    let last = horizon.day();
    let first_charged = account.moved_in.as_ref().map_or(Day::FIRST, |moved| moved.day);
    let cycle = cycle(account, timeline, last);
    let arrivals = arrivals(account, timeline, unit, &cycle, last);
    let natures = Natures::of(account, timeline, unit);
    let bills_from = timeline.bills_from;
    let refunds = billable_refunds(account, timeline, unit, &cycle);
    let mut fold = Fold { trail, unit, extended: account.extended(unit), ..Fold::default() };
    let charges = fold.daily_use(account, timeline, first_charged..horizon.first_unknown());
    // Before an upgrade's day, history is overdraft like any other use.
    let (history, charges) =
        charges.split_at(charges.partition_point(|(day, _)| bills_from <= *day && *day < natures.history_ends));
    fold.take_history(history, &natures);
    fold.history += account.charges.of(unit).within(Day::FIRST..first_charged.min(horizon.first_unknown()));

    let mut days: Vec<Day> = charges.iter().map(|(day, _)| *day).collect();
    days.extend(cycle.iter().flat_map(|span| [span.starts, span.ends, span.lapses]));
    let cuts = cut_days(account, timeline, &cycle);
    days.extend(cuts.keys().chain(fold.extended.values()));
    days.extend(arrivals.iter().flat_map(|arrival| [Some(arrival.lot.starts), arrival.lot.expires]).flatten());
    days.extend(refunds.iter().flat_map(|(_, lot)| [Some(lot.starts), lot.expires]).flatten());
    days.extend(account.withdrawals.iter().map(|taken| taken.day).chain(account.closing.map(|closing| closing.day)));
    let mut inherited = Vec::new();
    for merged in &account.merged {
        let earlier = fold.take_merged(merged, timeline, horizon);
        days.extend(earlier.lots.iter().filter_map(|lot| lot.expires).chain([merged.day]));
        inherited.push((merged, earlier));
    }
    let first = days.iter().min().filter(|_| natures.has_prices).map(|first| bills_from.max(*first).first_of_month());
    let month_ends = successors(first, |first| (*first < Day::LAST).then(|| first.plus_months(1))).skip(1);
    let month_ends = Vec::from_iter(month_ends.take_while(|day| *day <= last));
    days.extend(timeline.versions().iter().map(|version| version.from).chain([first_charged, bills_from]));
    days.extend(&month_ends);
    days.retain(|day| *day <= last);
    days.sort();
    days.dedup();

    let (mut cycle, mut arrivals) = (cycle.into_iter().peekable(), arrivals.into_iter().peekable());
    let (mut charges, mut refunds) = (charges.iter().peekable(), refunds.into_iter().peekable());
    for day in days {
        let (policy, has_begun_only) = (timeline.on(day), horizon == Horizon::StartOf(day));
        let turns = fold.periods.last().is_some_and(|period| period.ends == day);
        if natures.has_prices && day >= bills_from && (turns || month_ends.binary_search(&day).is_ok()) {
            fold.bill(day.plus_days(-1).max(bills_from), day);
        } else if day == bills_from {
            fold.bill(day, day.first_of_month());
        }
        if turns && policy.cycle(account.kind(policy)).overdraft == Overdraft::Forgiven {
            fold.forgive(day);
        }
        fold.lapse(day);
        if let Some(cuts) = cuts.get(&day) {
            fold.cut(day, cuts);
        }
        let span = cycle.next_if(|span| span.starts.max(first_charged) == day && !account.is_closed(day.plus_days(-1)));
        match account.moved_in.as_ref().filter(|moved| moved.day == day) {
            Some(moved) => fold.move_in(moved, account, policy, span),
            None => span.into_iter().for_each(|span| fold.reallocate(span, account, policy)),
        }
        while let Some(arrival) = arrivals.next_if(|arrival| arrival.lot.starts == day) {
            fold.receive(arrival);
        }
        for (merged, earlier) in inherited.extract_if(.., |(merged, _)| merged.day == day) {
            fold.overdraft += earlier.overdraft;
            fold.debts.inherit(earlier.debts, merged.seq);
            earlier.lots.into_iter().for_each(|lot| fold.keep(Lot { id: lot.id.merged_by(merged.seq), ..lot }));
        }
        while let Some((since, lot)) = refunds.next_if(|(since, lot)| lot.starts == day && since.day < day) {
            fold.refund(since, lot);
        }
        let nature = natures.on(day);
        let withdrawals = account.withdrawals.iter().filter(|taken| taken.day == day && taken.unit == unit);
        withdrawals.for_each(|taken| fold.withdraw(taken, nature));
        watch(Horizon::StartOf(day), &fold);
        if let Some((_, charged)) = charges.next_if(|(charged_on, _)| *charged_on == day) {
            fold.periods
                .last_mut()
                .filter(|period| day < period.ends)
                .into_iter()
                .for_each(|it| it.charged += *charged);
            fold.owe(Some(day), *charged, nature);
        }
        fold.spend(day, policy);
        // A refund on its run's own day waits until that day's billed share is known.
        while let Some((since, lot)) = refunds.next_if(|(_, lot)| lot.starts == day && !has_begun_only) {
            fold.refund(since, lot);
            fold.spend(day, policy);
        }
        fold.overdrawn_days.extend((!fold.overdraft.is_zero()).then_some(day));
        account
            .closing
            .filter(|closing| closing.day <= day && !has_begun_only)
            .inspect(|closing| fold.close(day, closing));
        watch(Horizon::EndOf(day), &fold);
    }
    fold
}

impl Fold {
    pub fn left(&self, kind: LotKind) -> Su {
        self.lots.iter().filter(|lot| lot.kind == kind).map(|lot| lot.left).sum()
    }

    pub fn balance(&self) -> Su {
        self.lots.iter().map(|lot| lot.left).sum::<Su>() - self.overdraft
    }

    /// What arrived or ended on some days, of some kinds, apart from the opening balance.
    pub fn moved(&self, days: std::ops::Range<Day>, event: LotEvent, kinds: &[LotKind]) -> Su {
        let wanted = |movement: &Movement| {
            days.contains(&movement.day)
                && movement.event == event
                && kinds.contains(&movement.kind)
                && !movement.moves_in()
        };
        self.movements.iter().filter(|(movement, _)| wanted(movement)).map(|(_, amount)| *amount).sum()
    }

    fn record(&mut self, day: Day, event: LotEvent, lot: &Lot, amount: Su) {
        self.movements.insert(Movement { day, event, lot: lot.id, kind: lot.kind, unit: self.unit }, amount);
    }

    fn add(&mut self, movement: Movement, amount: Su) {
        if !amount.is_zero() {
            *self.movements.entry(movement).or_default() += amount;
        }
    }

    fn end(&mut self, day: Day, event: LotEvent, lot: &Lot) {
        self.record(day, event, lot, lot.left);
        self.trail.note(day, || Step::Ended { lot: lot.id, amount: lot.left, is_repaid: event == LotEvent::Repayment });
    }

    /// Folds a merged account up to its last morning. Its movements are this account's to settle.
    fn take_merged(&mut self, merged: &Merged, timeline: &Timeline, horizon: Horizon) -> Self {
        let until = if horizon.day() < merged.day { horizon } else { Horizon::StartOf(merged.day) };
        let mut earlier = fold_onto(self.trail.like(), &merged.account, timeline, self.unit, until, &mut |_, _| {});
        self.trail.take_steps(&mut earlier.trail, merged.seq);
        self.history += earlier.history;
        self.movements.extend(earlier.movements.iter().map(|(movement, su)| (movement.merged_by(merged.seq), *su)));
        earlier
    }

    fn lapse(&mut self, day: Day) {
        for lot in self.lots.extract_if(.., |lot| lot.expires == Some(day)).collect::<Vec<_>>() {
            self.end(day, LotEvent::Lapse, &lot);
        }
    }

    fn receive(&mut self, Arrival { lot, is_settled, is_of_period }: Arrival) {
        if !lot.amount.is_zero() {
            if is_settled {
                self.record(lot.starts, LotEvent::Arrival, &lot, lot.amount);
            }
            if is_of_period {
                self.add_to_period(&lot);
            }
            let lot = Lot { unit: self.unit, ..lot };
            self.trail.note(lot.starts, || Step::Arrived(lot.clone()));
            self.keep(lot);
        }
    }

    fn keep(&mut self, lot: Lot) {
        self.lots.push(Lot { expires: self.extended.get(&lot.id).copied().or(lot.expires), ..lot });
    }

    /// The part of it that was not billed joins its day's lot.
    fn refund(&mut self, since: DayOfUse, lot: Lot) {
        self.add(
            Movement { day: lot.starts, event: LotEvent::Arrival, lot: lot.id, kind: lot.kind, unit: self.unit },
            lot.amount,
        );
        let credit = self.refund_billed(lot.starts, since, lot.amount);
        match self.lots.iter_mut().find(|known| known.id == lot.id) {
            Some(known) => (known.amount, known.left) = (known.amount + credit, known.left + credit),
            None => self.receive(Arrival::posted(Lot { amount: credit, left: credit, ..lot })),
        }
    }

    /// If a late run has spent the lot meanwhile, other credit or overdraft covers what it lacks.
    fn withdraw(&mut self, taken: &Withdrawal, nature: Nature) {
        let mut lacking = taken.amount;
        if let Some(lot) = self.lots.iter_mut().find(|lot| lot.id == taken.lot) {
            let drawn = lot.left.min(lacking);
            lot.left -= drawn;
            lacking -= drawn;
        }
        self.trail.note(taken.day, || Step::Withdrawn { lot: taken.lot, amount: taken.amount, lacking });
        self.owe(Some(taken.day), lacking, nature);
    }

    /// Draws the overdraft, which has the day's charges by now: by kind, then earliest expiry, then oldest.
    fn spend(&mut self, day: Day, policy: &Policy) {
        let turn = |kind| policy.credit.spending_order.iter().position(|listed| *listed == kind);
        // Of lots that begin together the period's own go first, so its use is the same whichever was booked first.
        let mut lots = std::mem::take(&mut self.lots);
        lots.sort_by_key(|lot| {
            let place = self.place_in_period(lot.id).unwrap_or(usize::MAX);
            (turn(lot.kind), lot.expires.unwrap_or(Day::LAST), lot.starts, place, lot.id)
        });
        self.lots = lots;
        for place in 0..self.lots.len() {
            if self.overdraft.is_zero() {
                break;
            }
            let Lot { id, left, .. } = &mut self.lots[place];
            let (id, drawn) = (*id, self.overdraft.min(*left));
            *left -= drawn;
            self.repay(day, id, drawn);
            let is_of_period = self.place_in_period(id).is_some();
            if let Some(period) = self.periods.last_mut().filter(|period| day < period.ends && is_of_period) {
                period.grant_used += drawn;
            }
        }
        self.lots.retain(|lot| !lot.left.is_zero());
    }

    fn close(&mut self, day: Day, closing: &Closing) {
        for lot in std::mem::take(&mut self.lots) {
            let is_repaid = (lot.kind, closing.purchased) == (LotKind::Purchased, Fate::Repay);
            self.end(day, if is_repaid { LotEvent::Repayment } else { LotEvent::Closing }, &lot);
        }
    }
}
