//! What the fold does as a period begins and while it lasts: its grant, and the cuts to that.

use std::collections::BTreeMap;

use hourbook_types::{
    Day, Exact, Figure, Policy, Su,
    policy::{Cut, LotKind, Timeline},
};

use super::{Fold, Step, arrivals::Arrival, debts::Nature};
use crate::credit::{
    account::Account,
    lots::{Lot, LotEvent, LotId, Origin},
    moving_in::MovedIn,
    reallocation::{Period, next_grant},
    spans::Span,
};

/// Each day's, by the policy of that day. One that falls as an account joins, or before, passes it by.
pub(super) fn cut_days(account: &Account, timeline: &Timeline, cycle: &[Span]) -> BTreeMap<Day, Vec<Cut>> {
    let mut days = BTreeMap::<_, Vec<_>>::new();
    for version in timeline.versions() {
        for cut in version.policy.cycle(account.kind(&version.policy)).cuts {
            let spans = cycle.iter().filter(|span| cut.after_months < span.months);
            for (span, day) in spans.map(|span| (span, span.after_months(cut.after_months))) {
                if day > span.starts && timeline.version_on(day).from == version.from {
                    days.entry(day).or_default().push(*cut);
                }
            }
        }
    }
    days
}

fn percent_of(amount: Su, percent: Figure) -> Exact {
    Exact::from(amount) * percent.into() * Exact::new(1, 100)
}

impl Period {
    /// The use that spares it a cut under that percentage.
    pub fn least_use(&self, percent: Figure) -> Su {
        let millionths = (percent_of(self.grant, percent) * Exact::whole(1_000_000)).ceil();
        Su::from_millionths(millionths.rounded().unwrap_or_default())
    }

    /// All use spares it a cut, since carried-over or other credit may be spent before its own grant.
    pub fn use_against_cuts(&self) -> Su {
        self.grant_used.max(self.charged)
    }
}

/// The days after `today` and within its period on which the account's grant may be cut, each with its terms.
pub fn cuts_ahead(account: &Account, timeline: &Timeline, today: Day) -> BTreeMap<Day, Vec<Cut>> {
    let mut cycle = super::arrivals::cycle(account, timeline, today);
    cycle.retain(|span| (span.starts..span.ends).contains(&today));
    cut_days(account, timeline, &cycle).split_off(&today.plus_days(1))
}

impl Fold {
    /// How far past its credit the account may start jobs on that day. An award that has ended gives it no room.
    pub fn leeway(&self, day: Day, until_used_percent: Figure) -> Su {
        let Some(period) = self.periods.last() else { return Su::ZERO };
        let ended = self.period_lots.iter().filter(|lot| lot.expires.is_some_and(|expires| expires <= day));
        let grant = (period.grant - period.cut - ended.map(|lot| lot.amount).sum()).max(Su::ZERO);
        (percent_of(grant, until_used_percent) - grant.into()).su().unwrap_or(Su::MAX)
    }

    /// Its place among the lots of the present period's grant.
    pub(super) fn place_in_period(&self, id: LotId) -> Option<usize> {
        self.period_lots.iter().position(|lot| lot.id == id)
    }

    pub(super) fn reallocate(&mut self, span: Span, account: &Account, policy: &Policy) {
        let allowance = account.allowance(policy, self.unit);
        let whole = next_grant(allowance, self.periods.last());
        let grant = span.part_of(whole, span.starts, policy.cycle(account.kind(policy)).first_period);
        self.begin_period(span, grant, Su::ZERO, Origin::Period(span.starts), span.starts);
        let bin = allowance.and_then(|it| it.bins.as_ref()).map(|_| whole).filter(|bin| *bin != grant);
        if let Some(period) = self.periods.last_mut() {
            period.bin = bin;
        }
    }

    fn begin_period(&mut self, Span { starts, ends, lapses, .. }: Span, grant: Su, used: Su, origin: Origin, day: Day) {
        let grant_used = used.min(grant);
        self.periods.push(Period { starts, ends, grant, grant_used, charged: used, cut: Su::ZERO, bin: None });
        let lot = Lot::new(origin, LotKind::Granted, grant - grant_used, day, Some(lapses));
        self.period_lots = vec![lot.clone()];
        self.receive(Arrival::settled(lot));
    }

    /// The old bank's figures stand in for all that came before.
    pub(super) fn move_in(&mut self, moved: &MovedIn, account: &Account, policy: &Policy, span: Option<Span>) {
        let day = moved.day;
        let balance = moved.balances.get(&self.unit);
        let (bin, used, overdraft) = balance.map_or_else(Default::default, |it| (it.bin, it.grant_used, it.overdraft));
        let history = account.charges.of(self.unit).within(Day::FIRST..day);
        let lot = Lot::new(Origin::History, LotKind::Granted, history, day, None);
        self.record(day, LotEvent::Arrival, &lot, history);
        self.record(day, LotEvent::Lapse, &lot, overdraft);
        self.owe(None, overdraft, Nature::default());
        if let Some(span) = span {
            let grant = bin.unwrap_or_else(|| next_grant(account.allowance(policy, self.unit), None));
            self.begin_period(span, grant, used, Origin::Carried(0), day);
        }
    }

    pub(super) fn add_to_period(&mut self, lot: &Lot) {
        if let Some(period) = self.periods.last_mut().filter(|period| lot.starts < period.ends) {
            period.bin = Some(period.bin()).filter(|bin| !bin.is_zero());
            period.grant += lot.amount;
            self.period_lots.push(lot.clone());
        }
    }

    pub(super) fn cut(&mut self, day: Day, cuts: &[Cut]) {
        let Some(period) = self.periods.last().filter(|period| day < period.ends) else { return };
        let Some(cut) = cuts.iter().find(|cut| period.use_against_cuts() < period.least_use(cut.under_percent)) else {
            return;
        };
        let mut rest = Su::ZERO;
        let mut taken = Su::ZERO;
        for place in 0..self.lots.len() {
            let lot = self.lots[place].clone();
            rest += if self.place_in_period(lot.id).is_some() { lot.left } else { Su::ZERO };
            // The whole is rounded, so it does not matter how many lots hold it.
            let amount = percent_of(rest, cut.cut_percent).su().unwrap_or(rest) - taken;
            if !amount.is_zero() {
                self.record(day, LotEvent::Cut, &lot, amount);
                self.trail.note(day, || Step::Ended { lot: lot.id, amount, is_repaid: false });
                self.lots[place].left -= amount;
                taken += amount;
            }
        }
        if let Some(period) = self.periods.last_mut() {
            period.cut += taken;
        }
    }
}
