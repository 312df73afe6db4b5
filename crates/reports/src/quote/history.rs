//! What a quote may need to know of past runs.

use std::{collections::BTreeMap, sync::Arc};

use hourbook_types::{AccountName, Day, Su, Text, Unit};

use crate::fairshare::{Standing, window::Allocation};

/// Each is asked once at most for a unit, and only if a rule needs it.
pub trait History {
    type Error;

    /// By the policy's own algorithm, as of the quote.
    fn ranks(&self) -> Result<Arc<Ranks>, Self::Error>;

    /// What the user was charged on the account from that day until the quote.
    fn charged(&self, account: &AccountName, user: &Text, unit: Unit, from: Option<Day>) -> Result<Su, Self::Error>;
}

/// Fairshare standings, by account.
#[derive(Debug, Default)]
pub struct Ranks(BTreeMap<AccountName, Vec<Standing>>);

impl Ranks {
    pub fn new(standings: Vec<Standing>) -> Self {
        let mut ranks = Self::default();
        for standing in standings {
            ranks.0.entry(standing.account.clone()).or_default().push(standing);
        }
        ranks
    }

    /// The user's, else the account's, else that of its best placed user. With none, nothing has been used.
    pub fn factor(&self, account: &AccountName, user: Option<&Text>) -> f64 {
        let standings = || self.0.get(account).into_iter().flatten();
        let of = |user| standings().find(|standing| standing.user.as_ref() == user)?.factor;
        let best = || standings().filter_map(|standing| standing.factor).reduce(f64::max);
        of(user).or_else(|| of(None)).or_else(best).unwrap_or(1.0)
    }

    /// Those who have one of their own.
    pub(super) fn user_factors(&self, account: &AccountName) -> impl Iterator<Item = (&Text, f64)> {
        let standings = self.0.get(account).into_iter().flatten();
        standings.filter_map(|standing| standing.user.as_ref().zip(standing.factor))
    }

    pub fn allocation(&self, account: &AccountName) -> Option<&Allocation> {
        self.0.get(account)?.first()?.allocation.as_ref()
    }
}
