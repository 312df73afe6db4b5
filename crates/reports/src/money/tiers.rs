//! Prices that change as a fiscal year's billed use grows.

use hourbook_types::{
    Cents, Figure, Su,
    policy::{Tier, UsagePrice},
};

const MILLION: i128 = 1_000_000;

/// One account's so far.
#[derive(Default)]
pub(super) struct Year {
    su: Su,
    /// Exact: in millionths of millionths.
    spent: i128,
}

impl Year {
    /// The millionths of an SU that are left at that price before the tier begins; `None` if it never does.
    fn room_before(&self, tier: &Tier, each: Figure) -> Option<i128> {
        let Some(spent) = tier.from_spent else { return Some((tier.from_su? - self.su).millionths().max(0)) };
        let left = (spent.millionths() * MILLION).saturating_sub(self.spent).max(0);
        if left == 0 { Some(0) } else { (left + each.millionths() - 1).checked_div(each.millionths()) }
    }

    fn cents(&self) -> Cents {
        Cents::from_ratio(self.spent, MILLION * MILLION / 100)
    }

    /// Adds one day's use, and gives its part at each price. It is the year's total that is rounded.
    pub fn take(&mut self, mut left: Su, price: UsagePrice) -> Vec<(Figure, Su, Cents)> {
        let prices = [price.per_su].into_iter().chain(price.tiers.iter().map(|tier| tier.price_per_su));
        let mut parts = Vec::new();
        for (each, next) in prices.zip(price.tiers.iter().map(Some).chain([None])) {
            let room = next.and_then(|tier| self.room_before(tier, each));
            let part = room.filter(|room| *room < left.millionths()).map_or(left, Su::from_millionths);
            let before = self.cents();
            self.spent = self.spent.saturating_add(part.millionths().saturating_mul(each.millionths()));
            self.su += part;
            left -= part;
            parts.extend((!part.is_zero()).then_some((each, part, self.cents() - before)));
        }
        parts
    }
}
