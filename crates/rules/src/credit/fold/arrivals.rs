//! An account's periods, and the lots that reach it whatever it uses.

use std::collections::BTreeMap;

use hourbook_types::{
    Day, Money, Policy, Su, Unit,
    policy::{Cycle, LotKind, Timeline},
};

use super::DayOfUse;
use crate::credit::{
    account::{Account, Refund},
    lots::{Deposit, Expiry, Lot, Origin},
    moving_in::MovedIn,
    spans::{Span, spans},
};

pub(super) struct Arrival {
    pub lot: Lot,
    /// Whether settling answers for its posting. A transfer makes its own.
    pub is_settled: bool,
    /// Whether it is part of its period's grant.
    pub is_of_period: bool,
}

impl Arrival {
    pub fn settled(lot: Lot) -> Self {
        Self { lot, is_settled: true, is_of_period: false }
    }

    pub fn posted(lot: Lot) -> Self {
        Self { is_settled: false, ..Self::settled(lot) }
    }
}

fn spans_of<'a>(
    account: &Account,
    timeline: &'a Timeline,
    last: Day,
    cycle_of: impl Fn(&'a Policy) -> Cycle<'a>,
) -> Vec<Span> {
    let Some(opened) = account.registration.as_ref().map(|registration| registration.opened) else { return Vec::new() };
    let moved_in = account.moved_in.as_ref().map_or(Day::FIRST, |moved| moved.day);
    // A new cycle starts up to a month after its policy, and a grant made in between lapses with its first period.
    let mut spans = spans(opened, last.max(opened).max(moved_in).plus_days(31), timeline, cycle_of);
    spans.retain(|span| span.ends > moved_in);
    spans
}

pub(super) fn cycle(account: &Account, timeline: &Timeline, last: Day) -> Vec<Span> {
    spans_of(account, timeline, last, |policy| policy.cycle(account.kind(policy)))
}

/// The day that the grant of that day's period lapses on.
fn end_of_period(spans: &[Span], day: Day) -> Option<Day> {
    spans.iter().find(|span| span.ends > day).map(|span| span.lapses)
}

/// In order of their first day.
pub(super) fn arrivals(account: &Account, timeline: &Timeline, unit: Unit, cycle: &[Span], last: Day) -> Vec<Arrival> {
    let mut arrivals = by_hand(account, timeline, unit, cycle);
    let others = refunded(account, timeline, unit, cycle).chain(by_policy(account, timeline, unit, last));
    arrivals.extend(others.map(Arrival::settled));
    arrivals.extend(account.received.iter().filter(|lot| lot.unit == unit).cloned().map(Arrival::posted));
    // A merged account's cycle stops, but its hardware earns on and its later deposits arrive.
    for merged in &account.merged {
        let later =
            self::arrivals(&merged.account, timeline, unit, &self::cycle(&merged.account, timeline, last), last);
        arrivals.extend(later.into_iter().filter(|arrival| arrival.lot.starts > merged.day).map(|mut arrival| {
            arrival.lot.id = arrival.lot.id.merged_by(merged.seq);
            arrival
        }));
    }
    // Closing ends what the policy gives, to merged accounts too.
    arrivals.retain(|Arrival { lot, .. }| {
        !matches!(lot.id.origin, Origin::Opening | Origin::Hardware(..) | Origin::Award(..))
            || !account.is_closed(lot.starts.plus_days(-1))
    });
    arrivals.sort_by_key(|arrival| arrival.lot.starts);
    arrivals
}

fn by_hand(account: &Account, timeline: &Timeline, unit: Unit, cycle: &[Span]) -> Vec<Arrival> {
    let mut arrivals = Vec::new();
    let terms_on = |day| timeline.on(day).cycle(account.kind(timeline.on(day)));
    for (seq, deposit) in account.deposits.iter().filter(|(_, deposit)| deposit.unit == unit) {
        let Deposit { kind, amount, starts, price, .. } = *deposit;
        if deposit.each_period {
            let ends = account.award_ends(*seq).unwrap_or(Day::LAST);
            for span in cycle.iter().filter(|span| starts < span.ends && starts.max(span.starts) < ends) {
                let first = starts.max(span.starts);
                let part = span.part_of(amount, first, terms_on(first).first_period);
                let lot = Lot::new(Origin::Award(*seq, first), kind, part, first, Some(span.lapses.min(ends)));
                arrivals.push(Arrival { is_of_period: true, ..Arrival::settled(lot) });
            }
            continue;
        }
        let expires = match deposit.expiry {
            Expiry::Never => None,
            Expiry::On(day) => Some(day),
            Expiry::WithPeriod => end_of_period(cycle, starts),
        };
        // It is the only grant that some centres make, so their terms on a period's grant must reach it.
        let is_measured = |terms: Cycle| !terms.cuts.is_empty() || terms.until_used_percent.is_some();
        let is_of_period = kind == LotKind::Granted
            && is_measured(terms_on(starts))
            && expires.is_some_and(|day| Some(day) == end_of_period(cycle, starts));
        let lot = Lot { price, ..Lot::new(Origin::Entry(*seq), kind, amount, starts, expires) };
        arrivals.push(Arrival { is_of_period, ..Arrival::settled(lot) });
    }
    arrivals
}

/// One lot a day, since an outage may bring thousands of refunds.
fn refunded(account: &Account, timeline: &Timeline, unit: Unit, cycle: &[Span]) -> impl Iterator<Item = Lot> {
    let mut refunded: BTreeMap<Day, Su> = BTreeMap::new();
    for refund in refunds(account, unit).filter(|refund| billable_day(account, timeline, refund).is_none()) {
        *refunded.entry(refund.day).or_default() += refund.amount;
    }
    refunded.into_iter().map(|(day, amount)| refund_lot(timeline, cycle, day, amount))
}

fn refunds(account: &Account, unit: Unit) -> impl Iterator<Item = &Refund> {
    // A correction can bring a refund to an account whose opening balance covers its day.
    let first = account.moved_in.as_ref().map_or(Day::FIRST, |moved| moved.day);
    account.refunds.values().filter(move |refund| refund.unit == unit && first <= refund.day)
}

fn refund_lot(timeline: &Timeline, cycle: &[Span], day: Day, amount: Su) -> Lot {
    let expires = end_of_period(cycle, day).filter(|_| timeline.on(day).credit.manual_grants_lapse);
    Lot::new(Origin::Refunds(day), LotKind::Granted, amount, day, expires)
}

/// The day of a refund's run, if some of that day's use may be billed.
fn billable_day(account: &Account, timeline: &Timeline, refund: &Refund) -> Option<DayOfUse> {
    let day = refund.ran_on.filter(|ran_on| timeline.bills_from.max(*ran_on) <= refund.day)?;
    let merge = account.merged_on(&refund.ran_as, day).map(|merged| merged.seq);
    account.member(merge).usage_price(timeline, refund.unit, day).map(|_| DayOfUse { day, merge })
}

/// Those that the fold splits, each as the lot that it would be in whole. They are in order of their own day, and then
/// of their runs'.
pub(super) fn billable_refunds(
    account: &Account,
    timeline: &Timeline,
    unit: Unit,
    cycle: &[Span],
) -> Vec<(DayOfUse, Lot)> {
    let mut sums: BTreeMap<(Day, DayOfUse), Su> = BTreeMap::new();
    for (refund, since) in refunds(account, unit).filter_map(|it| Some((it, billable_day(account, timeline, it)?))) {
        *sums.entry((refund.day, since)).or_default() += refund.amount;
    }
    sums.into_iter().map(|((day, since), amount)| (since, refund_lot(timeline, cycle, day, amount))).collect()
}

fn by_policy(account: &Account, timeline: &Timeline, unit: Unit, last: Day) -> Vec<Lot> {
    let Some(registration) = &account.registration else { return Vec::new() };
    let once = account.allowance(timeline.on(registration.opened), unit).and_then(|kind| kind.opening_grant);
    let once = once.map(|amount| Lot::new(Origin::Opening, LotKind::Granted, amount, registration.opened, None));
    let mut lots = Vec::from_iter(once);
    let converts = !account.hardware.is_empty() || account.moved_in.is_some();
    let cycle_of = |policy: &Policy| {
        let months = policy.conversion.as_ref().map(|terms| terms.every_months);
        let fits_year = months.is_some_and(|months| 12_u32.is_multiple_of(months));
        Cycle { months, starts: policy.cycle(account.kind(policy)).starts.filter(|_| fits_year), ..Cycle::default() }
    };
    let conversions = if converts { spans_of(account, timeline, last, cycle_of) } else { Vec::new() };
    for span in &conversions {
        lots.extend(account.hardware.iter().filter_map(|(seq, stake)| stake.lot_in(*seq, *span, timeline, unit)));
    }
    if let Some(moved) = &account.moved_in {
        // What is left of those that had arrived by then is in the opening balance. Nodes bought that day are new.
        let is_new = |lot: &Lot| matches!(lot.id.origin, Origin::Hardware(seq, _) if account.hardware[&seq].hardware.starts == moved.day);
        lots.retain(|lot| lot.starts > moved.day || is_new(lot));
        lots.extend(carried(moved, unit, &conversions));
    }
    lots
}

fn carried(
    MovedIn { day, currency, balances }: &MovedIn,
    unit: Unit,
    conversions: &[Span],
) -> impl Iterator<Item = Lot> {
    (1..).zip(balances.get(&unit).into_iter().flat_map(|balance| &balance.lots)).map(|(number, lot)| {
        let expires = lot.expires.or(end_of_period(conversions, *day).filter(|_| lot.kind == LotKind::Converted));
        let price = lot.price.map(|amount| Money { amount, currency: *currency });
        Lot { price, ..Lot::new(Origin::Carried(number), lot.kind, lot.remainder, *day, expires) }
    })
}
