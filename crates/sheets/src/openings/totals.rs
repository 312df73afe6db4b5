//! What a file adds up to, to hold against the old bank's own totals.

use hourbook_rules::credit::moving_in::OpeningBalance;
use hourbook_types::{Figure, Money, Policy, Su, Unit, policy::LotKind};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct OpeningTotals {
    /// With the rest of each period's grant.
    pub granted: Su,
    pub converted: Su,
    pub purchased: Su,
    pub overdraft: Su,
    /// The three kinds of credit, less the overdraft.
    pub balance: Su,
    /// What was paid for the lots that have a price; null past 10^12.
    pub price: Option<Money>,
}

impl OpeningTotals {
    pub fn of(balances: &[OpeningBalance], policy: &Policy, unit: Unit) -> Self {
        let lots = || balances.iter().flat_map(|balance| &balance.lots);
        let left = |kind| lots().filter(|lot| lot.kind == kind).map(|lot| lot.remainder).sum::<Su>();
        let granted =
            left(LotKind::Granted) + balances.iter().map(|balance| super::grant_left(balance, policy, unit)).sum();
        let (converted, purchased) = (left(LotKind::Converted), left(LotKind::Purchased));
        let overdraft = balances.iter().map(|balance| balance.overdraft).sum();
        let price = Figure::sum(lots().filter_map(|lot| lot.price));
        let price = price.map(|amount| Money { amount, currency: policy.currency });
        Self { granted, converted, purchased, overdraft, balance: granted + converted + purchased - overdraft, price }
    }
}
