//! The one fold over an account's deposits and daily charges. Every balance, grant and lapse is read from it.

use std::collections::BTreeMap;

use crate::{
    account::{Account, Registration},
    amount::Su,
    calendar::Day,
    lots::{Expiry, Lot, LotEvent, LotId, Movement},
    policy::{Kind, LotKind, Policy, Timeline},
    reallocation::{Period, Span, next_grant, spans},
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
}

#[derive(Debug, Default, Clone, PartialEq)]
pub struct Fold {
    /// Those with credit left, in the order they will be spent.
    pub lots: Vec<Lot>,
    /// Charges that no lot covered.
    pub overdraft: Su,
    pub periods: Vec<Period>,
    /// Every arrival and lapse so far.
    pub movements: BTreeMap<Movement, Su>,
}

pub fn fold(account: &Account, timeline: &Timeline, horizon: Horizon) -> Fold {
    let last = horizon.day();
    let registration = account.registration.as_ref();
    let cycle = registration.map_or_else(Vec::new, |registration| {
        // A new cycle starts up to a month after its policy, and a grant made in between lapses with its first period.
        let through = last.max(registration.opened).plus_days(31);
        spans(registration.opened, through, timeline, |policy| policy.credit.cycle_months)
    });
    let arrivals = arrivals(account, timeline, &cycle, last);
    let charges = account.charges.days();

    let mut days: Vec<Day> = charges.iter().map(|(day, _)| *day).collect();
    days.extend(cycle.iter().flat_map(|span| [span.starts, span.ends]));
    days.extend(arrivals.iter().flat_map(|lot| [Some(lot.starts), lot.expires]).flatten());
    days.extend(timeline.versions().iter().map(|version| version.from));
    days.retain(|day| *day <= last);
    days.sort();
    days.dedup();

    let mut fold = Fold::default();
    let (mut cycle, mut arrivals) = (cycle.into_iter().peekable(), arrivals.into_iter().peekable());
    let mut charges = charges.iter().peekable();
    for day in days {
        let policy = timeline.on(day);
        fold.lapse(day);
        if let Some(span) = cycle.next_if(|span| span.starts == day) {
            fold.reallocate(span, registration.and_then(|registration| kind_of(registration, policy)));
        }
        while let Some(lot) = arrivals.next_if(|lot| lot.starts == day) {
            fold.receive(lot);
        }
        let charged = charges.next_if(|(charged_on, _)| *charged_on == day && horizon != Horizon::StartOf(day));
        fold.spend(day, charged.map_or(Su::ZERO, |(_, amount)| *amount), policy);
    }
    fold
}

pub fn kind_of<'a>(registration: &Registration, policy: &'a Policy) -> Option<&'a Kind> {
    policy.kinds.get(registration.kind.as_ref().or(policy.credit.default_kind.as_ref())?)
}

/// The lots that do not depend on use, in order of their first day.
fn arrivals(account: &Account, timeline: &Timeline, cycle: &[Span], last: Day) -> Vec<Lot> {
    let deposits = account.deposits.iter().map(|(seq, deposit)| {
        let expires = match deposit.expiry {
            Expiry::Never => None,
            Expiry::On(day) => Some(day),
            Expiry::WithPeriod => cycle.iter().map(|span| span.ends).find(|ends| *ends > deposit.starts),
        };
        Lot::new(LotId::Entry(*seq), deposit.kind, deposit.amount, deposit.starts, expires)
    });
    let mut lots: Vec<Lot> = deposits.collect();
    if let Some(registration @ Registration { opened, .. }) = &account.registration {
        let once = kind_of(registration, timeline.on(*opened)).and_then(|kind| kind.opening_grant);
        lots.extend(once.map(|amount| Lot::new(LotId::Opening, LotKind::Granted, amount, *opened, None)));
        if !account.hardware.is_empty() {
            for span in spans(*opened, last, timeline, |policy| Some(policy.conversion.as_ref()?.every_months)) {
                lots.extend(account.hardware.iter().filter_map(|(seq, nodes)| nodes.lot_in(*seq, span, timeline)));
            }
        }
    }
    lots.sort_by_key(|lot| lot.starts);
    lots
}

impl Fold {
    pub fn left(&self, kind: LotKind) -> Su {
        self.lots.iter().filter(|lot| lot.kind == kind).map(|lot| lot.left).sum()
    }

    pub fn balance(&self) -> Su {
        self.lots.iter().map(|lot| lot.left).sum::<Su>() - self.overdraft
    }

    fn lapse(&mut self, day: Day) {
        for lot in self.lots.extract_if(.., |lot| lot.expires == Some(day)) {
            self.movements.insert(Movement { day, event: LotEvent::Lapse, lot: lot.id, kind: lot.kind }, lot.left);
        }
    }

    fn reallocate(&mut self, Span { starts, ends, .. }: Span, kind: Option<&Kind>) {
        let grant = next_grant(kind, self.periods.last());
        self.periods.push(Period { starts, ends, grant, grant_used: Su::ZERO, charged: Su::ZERO });
        self.receive(Lot::new(LotId::Period(starts), LotKind::Granted, grant, starts, Some(ends)));
    }

    fn receive(&mut self, lot: Lot) {
        if !lot.amount.is_zero() {
            let arrival = Movement { day: lot.starts, event: LotEvent::Arrival, lot: lot.id, kind: lot.kind };
            self.movements.insert(arrival, lot.amount);
            self.lots.push(lot);
        }
    }

    /// Draws any overdraft and the day's charges: by kind, then earliest expiry, then oldest.
    fn spend(&mut self, day: Day, charged: Su, policy: &Policy) {
        let turn = |kind| policy.credit.spending_order.iter().position(|listed| *listed == kind);
        self.lots.sort_by_key(|lot| (turn(lot.kind), lot.expires.unwrap_or(Day::LAST), lot.starts, lot.id));
        let mut period = self.periods.last_mut().filter(|period| day < period.ends);
        if let Some(period) = &mut period {
            period.charged += charged;
        }
        let mut owed = self.overdraft + charged;
        for lot in &mut self.lots {
            if owed.is_zero() {
                break;
            }
            let drawn = lot.left.min(owed);
            lot.left -= drawn;
            owed -= drawn;
            if let (LotId::Period(_), Some(period)) = (lot.id, &mut period) {
                period.grant_used += drawn;
            }
        }
        self.lots.retain(|lot| !lot.left.is_zero());
        self.overdraft = owed;
    }
}
