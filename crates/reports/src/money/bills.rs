//! What one account is billed: the use that no credit covered, and its meters and charges in money.

use std::collections::BTreeMap;

use hourbook_rules::{
    Month,
    billing::fees::Cost,
    credit::{account::Account, fold::DayOfUse},
};
use hourbook_types::{AccountName, Cents, Day, Exact, Su, Text, Unit, divide_half_even, policy::Timeline};

use super::{
    flows::{Flow, Flows, Item, Share},
    tiers::Year,
};

pub(super) struct Bills<'a> {
    pub name: &'a AccountName,
    pub account: &'a Account,
    pub timeline: &'a Timeline,
    pub months: &'a mut BTreeMap<Month, Flows>,
}

impl Bills<'_> {
    /// `owed` has each change in a day's uncovered use, with the day of the change.
    pub fn add_all(mut self, owed: Vec<(Unit, Day, DayOfUse, Su)>, last: Day) {
        self.add_usage(owed);
        self.add_member(self.account, last.plus_days(1));
    }

    /// An account that was merged keeps its own payers, for the days before that.
    fn item(&self, member: &Account, day: Day, flow: Flow) -> Item {
        let payers = member.billing_on(day).into_iter().flat_map(|billing| &billing.payers);
        let payers = payers.filter(|_| flow.is_billed()).map(|payer| Share {
            fund: payer.fund.clone(),
            percent: payer.percent,
            has_ended: payer.last_day.is_some_and(|last| last < day),
        });
        Item { payers: payers.collect(), ..Item::new(self.name, self.timeline.prices_on(day).currency, flow) }
    }

    fn add(&mut self, month: Month, item: Item, su: Su, money: Cents) {
        self.months.entry(month).or_default().add(item, su, money);
    }

    fn add_usage(&mut self, owed: Vec<(Unit, Day, DayOfUse, Su)>) {
        let mut changes = BTreeMap::<_, Su>::new();
        for (unit, day, since, su) in owed {
            *changes.entry((unit, Month::of(day), since)).or_default() += su;
        }
        let mut years = BTreeMap::<_, BTreeMap<Month, Vec<(Day, Su)>>>::new();
        for ((unit, month, DayOfUse { day, merge }), su) in changes.into_iter().filter(|(_, su)| !su.is_zero()) {
            let (member, policy) = (self.account.member(merge), self.timeline.prices_on(day));
            let price = member.usage_price(self.timeline, unit, day);
            if price.is_none_or(|price| price.tiers.is_empty()) {
                let flow = Flow::Owed(Month::of(day), price.map(|price| price.per_su));
                self.add(month, Item { unit, ..self.item(member, day, flow) }, su, Cents::ZERO);
            }
            let year = years.entry((merge, unit, policy.currency, policy.finance.fiscal_year(day)));
            year.or_default().entry(month).or_default().push((day, su));
        }
        for ((merge, unit, ..), changes) in years {
            self.add_tiered(self.account.member(merge), unit, changes);
        }
    }

    /// Each month takes what the fiscal year has come to by its end, less what the year had come to before.
    fn add_tiered(&mut self, member: &Account, unit: Unit, changes: BTreeMap<Month, Vec<(Day, Su)>>) {
        let price_on = |day: Day| member.usage_price(self.timeline, unit, day);
        if changes.values().flatten().all(|(day, _)| price_on(*day).is_none_or(|price| price.tiers.is_empty())) {
            return;
        }
        let (mut days, mut before) = (BTreeMap::<Day, Su>::new(), Vec::new());
        for (month, changes) in changes {
            changes.into_iter().for_each(|(day, su)| *days.entry(day).or_default() += su);
            let (mut year, mut sums) = (Year::default(), Flows::default());
            for (day, su, price) in days.iter().filter_map(|(day, su)| Some((*day, *su, price_on(*day)?))) {
                for (each, su, money) in year.take(su, price).into_iter().filter(|_| !price.tiers.is_empty()) {
                    sums.add(Item { unit, ..self.item(member, day, Flow::Tiered(Month::of(day), each)) }, su, money);
                }
            }
            let flows = self.months.entry(month).or_default();
            before.into_iter().for_each(|(item, su, money): (Item, Su, Cents)| flows.add(item, -su, -money));
            flows.absorb(&sums);
            before = sums.iter().map(|(item, su, money)| (item.clone(), su, money)).collect();
        }
    }

    /// Its meters and charges in money before the day `end`, and those of all that were merged into it.
    fn add_member(&mut self, member: &Account, end: Day) {
        member.merged.iter().for_each(|merged| self.add_member(&merged.account, end.min(merged.day)));
        let days = member.days_in_use(Day::FIRST..end);
        for (seq, fee) in &member.fees {
            let Cost::Money(money, currency) = fee.cost else { continue };
            for day in fee.due_within(&days) {
                let item = Item { currency, name: fee.reason.clone(), ..self.item(member, day, Flow::Fee(day, *seq)) };
                self.add(Month::of(day), item, Su::ZERO, money);
            }
        }
        let mut held = BTreeMap::<(Month, Item), i128>::new();
        for (name, readings) in &member.meters {
            for (day, level) in readings.each_day(days.clone()) {
                let Some(meter) = self.timeline.meter_on(name, day) else { continue };
                let Some((each, above)) = meter.price_per_month.zip(level.less(meter.free)) else { continue };
                let (month, name, measure) = (Month::of(day), Text::fitted(name.as_str()), meter.measure.clone());
                let item = Item {
                    name: Some(name),
                    measure: Some(measure),
                    ..self.item(member, day, Flow::Meter(month, each))
                };
                *held.entry((month, item)).or_default() += above.millionths();
            }
        }
        for ((month, item), measure_days) in held {
            let (Flow::Meter(_, each), days) = (item.flow, i128::from(month.days().end - month.days().start)) else {
                continue;
            };
            let money = Cents::rounding(Exact::new(measure_days, days * 1_000_000) * each.exact());
            self.add(month, item, Su::from_millionths(divide_half_even(measure_days, days)), money);
        }
    }
}
