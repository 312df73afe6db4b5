//! Each account's credit and use, together with those of all below it.

use std::{collections::BTreeMap, ops::Range};

use hourbook_rules::{State, balance::balance};
use hourbook_types::{AccountName, Day, Instant, Su, Unit};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RollUp {
    pub account: AccountName,
    /// Levels below the first account of the list.
    pub depth: usize,
    /// How many lie below it, at any depth.
    pub accounts_below: usize,
    pub balance: Su,
    pub held: Su,
    pub available: Su,
    /// What runs were charged on the days asked for.
    pub used: Su,
    /// What its amounts are in. Left out in a ledger that has only SU.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
}

/// `top` and all below it, in the order of today's tree.
pub fn roll_ups(state: &State, top: &AccountName, unit: Unit, days: Range<Day>, now: Instant) -> Vec<RollUp> {
    let mut rows = BTreeMap::<Vec<&AccountName>, RollUp>::new();
    for (name, account) in state.accounts.iter().filter(|(name, _)| state.is_within(name, top)) {
        let own = balance(state, name, account, unit, None, now);
        let used = account.charged(unit, days.clone());
        let mut path = Vec::from_iter(state.ancestry(name).take_while(|above| *above != top));
        path.reverse();
        for depth in 0..=path.len() {
            let row = rows.entry(path[..depth].into()).or_insert_with(|| RollUp {
                account: path[..depth].last().copied().unwrap_or(top).clone(),
                depth,
                accounts_below: 0,
                balance: Su::ZERO,
                held: Su::ZERO,
                available: Su::ZERO,
                used: Su::ZERO,
                unit: state.shown(unit),
            });
            row.accounts_below += usize::from(depth < path.len());
            row.balance += own.balance;
            row.held += own.held;
            row.available += own.available;
            row.used += used;
        }
    }
    rows.into_values().collect()
}
