//! Prices that change as a fiscal year's billed use grows.

use hourbook_types::{
    Cents, Exact, Ratio, Su,
    policy::{Tier, UsagePrice},
};

/// One account's so far, in one unit.
#[derive(Default)]
pub(super) struct Year {
    su: Su,
    spent: Exact,
}

impl Year {
    /// The millionths of an SU that are left at that price before the tier begins; `None` if it never does.
    fn room_before(&self, tier: &Tier, each: Ratio) -> Option<i128> {
        let Some(spent) = tier.from_spent else { return Some((tier.from_su? - self.su).millionths().max(0)) };
        let left = Exact::from(spent) - self.spent.clone();
        if left <= Exact::ZERO {
            return Some(0);
        }
        (!each.is_zero()).then(|| (left * Exact::whole(1_000_000) / each.exact()).ceil().rounded())?
    }

    fn cents(&self) -> Cents {
        Cents::rounding(self.spent.clone())
    }

    /// Adds one day's use, and gives its part at each price. It is the year's total that is rounded.
    pub fn take(&mut self, mut left: Su, price: UsagePrice) -> Vec<(Ratio, Su, Cents)> {
        let prices = [price.per_su].into_iter().chain(price.tiers.iter().map(|tier| tier.price_per_su));
        let mut parts = Vec::new();
        for (each, next) in prices.zip(price.tiers.iter().map(Some).chain([None])) {
            let room = next.and_then(|tier| self.room_before(tier, each));
            let part = room.filter(|room| *room < left.millionths()).map_or(left, Su::from_millionths);
            let before = self.cents();
            self.spent = self.spent.clone() + Exact::from(part) * each.exact();
            self.su += part;
            left -= part;
            parts.extend((!part.is_zero()).then_some((each, part, self.cents() - before)));
        }
        parts
    }
}
