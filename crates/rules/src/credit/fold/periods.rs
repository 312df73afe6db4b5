//! What the fold does as a period begins and while it lasts: its grant, and the cuts to that.

use std::collections::BTreeMap;

use hourbook_types::{
    Day, Exact, Figure, Policy, Su,
    policy::{Cut, LotKind, Timeline},
};

use super::{Fold, Step, arrivals::Arrival, debts::Nature};
use crate::credit::{
    account::Account,
    lots::{Lot, LotEvent, Origin},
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

    /// How far past its credit the account may start jobs.
    pub fn leeway(&self, until_used_percent: Figure) -> Su {
        let grant = self.grant - self.cut;
        (percent_of(grant, until_used_percent) - grant.into()).su().unwrap_or(Su::MAX)
    }
}

/// The days after `today` and within its period on which the account's grant may be cut, each with its terms.
pub fn cuts_ahead(account: &Account, timeline: &Timeline, today: Day) -> BTreeMap<Day, Vec<Cut>> {
    let mut cycle = super::arrivals::cycle(account, timeline, today);
    cycle.retain(|span| (span.starts..span.ends).contains(&today));
    cut_days(account, timeline, &cycle).split_off(&today.plus_days(1))
}

impl Fold {
    pub(super) fn reallocate(&mut self, span: Span, account: &Account, policy: &Policy) {
        let allowance = account.allowance(policy, self.unit);
        let whole = next_grant(allowance, self.periods.last());
        let grant = span.part_of(whole, span.starts, policy.cycle(account.kind(policy)).first_period);
        self.begin_period(span, grant, Su::ZERO, Origin::Period(span.starts), span.starts);
        let bin = allowance.and_then(|it| it.bins.as_ref()).map(|_| whole).filter(|bin| *bin != grant);
        self.periods.last_mut().into_iter().for_each(|period| period.bin = bin);
    }

    fn begin_period(&mut self, Span { starts, ends, lapses, .. }: Span, grant: Su, used: Su, origin: Origin, day: Day) {
        let grant_used = used.min(grant);
        self.periods.push(Period { starts, ends, grant, grant_used, charged: used, cut: Su::ZERO, bin: None });
        self.period_lots.clear();
        self.period_lots.push(origin.into());
        self.receive(Arrival::settled(Lot::new(origin, LotKind::Granted, grant - grant_used, day, Some(lapses))));
    }

    /// The old bank's figures stand in for all that came before.
    pub(super) fn move_in(&mut self, moved: &MovedIn, account: &Account, policy: &Policy, span: Option<Span>) {
        let (day, balance) = (moved.day, moved.balances.get(&self.unit));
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
            self.period_lots.push(lot.id);
        }
    }

    pub(super) fn cut(&mut self, day: Day, cuts: &[Cut]) {
        let Some(period) = self.periods.last().filter(|period| day < period.ends) else { return };
        let Some(cut) = cuts.iter().find(|cut| period.grant_used < period.least_use(cut.under_percent)) else { return };
        let (mut rest, mut taken) = (Su::ZERO, Su::ZERO);
        for place in 0..self.lots.len() {
            let lot = self.lots[place].clone();
            rest += if self.period_lots.contains(&lot.id) { lot.left } else { Su::ZERO };
            // The whole is rounded, so it does not matter how many lots hold it.
            let amount = percent_of(rest, cut.cut_percent).su().unwrap_or(rest) - taken;
            if !amount.is_zero() {
                self.record(day, LotEvent::Cut, &lot, amount);
                self.trail.note(day, || Step::Ended { lot: lot.id, amount, is_repaid: false });
                self.lots[place].left -= amount;
                taken += amount;
            }
        }
        self.periods.last_mut().into_iter().for_each(|period| period.cut += taken);
    }
}
