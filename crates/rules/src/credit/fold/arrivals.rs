//! An account's periods, and the lots that reach it whatever it uses.

use std::collections::BTreeMap;

use hourbook_types::{
    Day, Money, Policy, Su,
    policy::{LotKind, Timeline},
};

use super::{DayOfUse, kind_of};
use crate::credit::{
    account::{Account, Refund},
    lots::{Expiry, Lot, Origin},
    moving_in::MovedIn,
    reallocation::{Span, spans},
};

pub(super) struct Arrival {
    pub lot: Lot,
    /// Whether settling answers for its posting. A transfer makes its own.
    pub is_settled: bool,
}

fn spans_of(account: &Account, timeline: &Timeline, last: Day, months_of: fn(&Policy) -> Option<u32>) -> Vec<Span> {
    let Some(opened) = account.registration.as_ref().map(|registration| registration.opened) else { return Vec::new() };
    let moved_in = account.moved_in.as_ref().map_or(Day::FIRST, |moved| moved.day);
    // A new cycle starts up to a month after its policy, and a grant made in between lapses with its first period.
    let mut spans = spans(opened, last.max(opened).max(moved_in).plus_days(31), timeline, months_of);
    spans.retain(|span| span.ends > moved_in);
    spans
}

pub(super) fn cycle(account: &Account, timeline: &Timeline, last: Day) -> Vec<Span> {
    spans_of(account, timeline, last, |policy| policy.credit.cycle_months)
}

fn end_of_period(spans: &[Span], day: Day) -> Option<Day> {
    spans.iter().map(|span| span.ends).find(|ends| *ends > day)
}

/// In order of their first day.
pub(super) fn arrivals(account: &Account, timeline: &Timeline, cycle: &[Span], last: Day) -> Vec<Arrival> {
    let lots = by_hand(account, timeline, cycle).chain(by_policy(account, timeline, last));
    let mut arrivals: Vec<Arrival> = lots.map(|lot| Arrival { lot, is_settled: true }).collect();
    arrivals.extend(account.received.iter().map(|lot| Arrival { lot: lot.clone(), is_settled: false }));
    // A merged account's cycle stops, but its hardware earns on and its later deposits arrive.
    for merged in &account.merged {
        let later = self::arrivals(&merged.account, timeline, &self::cycle(&merged.account, timeline, last), last);
        arrivals.extend(later.into_iter().filter(|arrival| arrival.lot.starts > merged.day).map(|mut arrival| {
            arrival.lot.id = arrival.lot.id.merged_by(merged.seq);
            arrival
        }));
    }
    // Closing ends what the policy gives, to merged accounts too.
    arrivals.retain(|Arrival { lot, .. }| {
        !matches!(lot.id.origin, Origin::Opening | Origin::Hardware(..)) || !account.is_closed(lot.starts.plus_days(-1))
    });
    arrivals.sort_by_key(|arrival| arrival.lot.starts);
    arrivals
}

fn by_hand<'a>(account: &'a Account, timeline: &'a Timeline, cycle: &'a [Span]) -> impl Iterator<Item = Lot> + 'a {
    let deposits = account.deposits.iter().map(|(seq, deposit)| {
        let expires = match deposit.expiry {
            Expiry::Never => None,
            Expiry::On(day) => Some(day),
            Expiry::WithPeriod => end_of_period(cycle, deposit.starts),
        };
        Lot {
            price: deposit.price,
            ..Lot::new(Origin::Entry(*seq), deposit.kind, deposit.amount, deposit.starts, expires)
        }
    });
    // One lot a day, since an outage may bring thousands of refunds.
    let mut refunded: BTreeMap<Day, Su> = BTreeMap::new();
    for refund in refunds(account).filter(|refund| billable_day(account, timeline, refund).is_none()) {
        *refunded.entry(refund.day).or_default() += refund.amount;
    }
    deposits.chain(refunded.into_iter().map(|(day, amount)| refund_lot(timeline, cycle, day, amount)))
}

fn refunds(account: &Account) -> impl Iterator<Item = &Refund> {
    // A correction can bring a refund to an account whose opening balance covers its day.
    account.refunds.values().filter(|refund| account.moved_in.as_ref().is_none_or(|moved| moved.day <= refund.day))
}

fn refund_lot(timeline: &Timeline, cycle: &[Span], day: Day, amount: Su) -> Lot {
    let expires = end_of_period(cycle, day).filter(|_| timeline.on(day).credit.manual_grants_lapse);
    Lot::new(Origin::Refunds(day), LotKind::Granted, amount, day, expires)
}

/// The day of a refund's run, if some of that day's use may be billed.
fn billable_day(account: &Account, timeline: &Timeline, refund: &Refund) -> Option<DayOfUse> {
    let day = refund.ran_on.filter(|ran_on| timeline.bills_from.max(*ran_on) <= refund.day)?;
    let merge = account.merged_on(&refund.ran_as, day).map(|merged| merged.seq);
    account.member(merge).usage_price(timeline, day).map(|_| DayOfUse { day, merge })
}

/// Those that the fold splits, each as the lot that it would be in whole. They are in order of their own day, and then
/// of their runs'.
pub(super) fn billable_refunds(account: &Account, timeline: &Timeline, cycle: &[Span]) -> Vec<(DayOfUse, Lot)> {
    let mut sums: BTreeMap<(Day, DayOfUse), Su> = BTreeMap::new();
    for (refund, since) in refunds(account).filter_map(|it| Some((it, billable_day(account, timeline, it)?))) {
        *sums.entry((refund.day, since)).or_default() += refund.amount;
    }
    sums.into_iter().map(|((day, since), amount)| (since, refund_lot(timeline, cycle, day, amount))).collect()
}

fn by_policy(account: &Account, timeline: &Timeline, last: Day) -> Vec<Lot> {
    let Some(registration) = &account.registration else { return Vec::new() };
    let once = kind_of(registration, timeline.on(registration.opened)).and_then(|kind| kind.opening_grant);
    let once = once.map(|amount| Lot::new(Origin::Opening, LotKind::Granted, amount, registration.opened, None));
    let mut lots = Vec::from_iter(once);
    let converts = !account.hardware.is_empty() || account.moved_in.is_some();
    let months_of = |policy: &Policy| Some(policy.conversion.as_ref()?.every_months);
    let conversions = if converts { spans_of(account, timeline, last, months_of) } else { Vec::new() };
    for span in &conversions {
        lots.extend(account.hardware.iter().filter_map(|(seq, stake)| stake.lot_in(*seq, *span, timeline)));
    }
    if let Some(moved) = &account.moved_in {
        // What is left of those that had arrived by then is in the opening balance. Nodes bought that day are new.
        let is_new = |lot: &Lot| matches!(lot.id.origin, Origin::Hardware(seq, _) if account.hardware[&seq].hardware.starts == moved.day);
        lots.retain(|lot| lot.starts > moved.day || is_new(lot));
        lots.extend(carried(moved, &conversions));
    }
    lots
}

fn carried(MovedIn { day, currency, balance }: &MovedIn, conversions: &[Span]) -> impl Iterator<Item = Lot> {
    (1..).zip(&balance.lots).map(|(number, lot)| {
        let expires = lot.expires.or(end_of_period(conversions, *day).filter(|_| lot.kind == LotKind::Converted));
        let price = lot.price.map(|amount| Money { amount, currency: *currency });
        Lot { price, ..Lot::new(Origin::Carried(number), lot.kind, lot.remainder, *day, expires) }
    })
}
