//! What draws on an account's credit each day: its runs, its meters and its charges by hand.

use std::{collections::BTreeMap, ops::Range};

use hourbook_types::{Day, Exact, Su, Unit, policy::Timeline};

use super::{Fold, debts::Nature};
use crate::{
    billing::fees::Cost,
    credit::{
        account::Account,
        lots::{LotEvent, Movement, Origin},
    },
};

/// Tells what each day's use of one account is.
pub(super) struct Natures<'a> {
    account: &'a Account,
    timeline: &'a Timeline,
    unit: Unit,
    pub has_prices: bool,
    pub history_ends: Day,
}

impl<'a> Natures<'a> {
    pub fn of(account: &'a Account, timeline: &'a Timeline, unit: Unit) -> Self {
        let has_prices = timeline.ever(|policy| policy.has_usage_price());
        Self { account, timeline, unit, has_prices, history_ends: account.history_ends(timeline) }
    }

    pub fn on(&self, day: Day) -> Nature {
        let is_billable = self.has_prices && self.account.usage_price(self.timeline, self.unit, day).is_some();
        Nature { is_billable, is_history: day < self.history_ends }
    }
}

impl Fold {
    /// Of those days, in order. Runs post their own charges, and the others are noted for settling.
    pub(super) fn daily_use(&mut self, account: &Account, timeline: &Timeline, days: Range<Day>) -> Vec<(Day, Su)> {
        let unit = self.unit;
        let runs = account.charges.of(unit).on(days.clone());
        let open = account.days_in_use(days);
        let mut others = Vec::new();
        for (seq, fee) in account.fees.iter().filter(|(_, fee)| fee.unit == unit) {
            let Cost::Su(amount) = fee.cost else { continue };
            for day in fee.due_within(&open) {
                self.add(Movement::of_use(day, LotEvent::Use, Origin::Entry(*seq), unit), amount);
                others.push((day, amount));
            }
        }
        let draws_credit = |name| timeline.ever(|it| it.meters.get(name).is_some_and(|it| it.su_per_hour.is_some()));
        for (name, readings) in account.meters.iter().filter(|(name, _)| draws_credit(*name)) {
            let costs = readings.each_day(open.clone()).filter_map(|(day, level)| {
                let meter = timeline.meter_on(name, day)?;
                let each = meter
                    .su_per_hour
                    .filter(|_| meter.unit.unwrap_or_else(|| timeline.prices_on(day).first_unit()) == unit)?;
                let daily = Exact::from(level.less(meter.free)?) * each.exact() * Exact::whole(24);
                Some((day, daily.su().unwrap_or(Su::MAX)))
            });
            let costs = Vec::from_iter(costs);
            for (month, days) in by_month(&costs) {
                let movement = Movement::of_use(month.start, LotEvent::Use, Origin::Meter(readings.number), unit);
                self.add(movement, days.iter().map(|(_, amount)| *amount).sum());
            }
            others.extend(costs);
        }
        if others.is_empty() {
            return runs.collect();
        }
        let mut sums = BTreeMap::<Day, Su>::from_iter(runs);
        others.into_iter().for_each(|(day, amount)| *sums.entry(day).or_default() += amount);
        sums.into_iter().collect()
    }

    /// Each month's is posted back on its last day, or on the last day of history.
    pub(super) fn take_history(&mut self, history: &[(Day, Su)], natures: &Natures) {
        for (month, days) in by_month(history) {
            let dated = month.end.min(natures.history_ends).plus_days(-1);
            days.iter().for_each(|(day, amount)| self.note_history(*day, *amount, natures.on(*day), dated));
        }
    }
}

fn by_month(mut days: &[(Day, Su)]) -> impl Iterator<Item = (Range<Day>, &[(Day, Su)])> {
    std::iter::from_fn(move || {
        let first = days.first()?.0.first_of_month();
        let end = first.plus_months(1);
        let month = days.split_off(..days.partition_point(|(day, _)| *day < end).max(1))?;
        Some((first..end, month))
    })
}
