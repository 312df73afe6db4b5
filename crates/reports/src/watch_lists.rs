//! The accounts that a centre keeps an eye on: those that do not use their credit, and those that will soon have none.

use std::cmp::Reverse;

use hourbook_rules::{State, balance::balance, credit::account::Account};
use hourbook_types::{AccountName, Day, Instant, Su, Text, Unit, words};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::outlook::{overdrawn_within, pace};

words! {
    WatchList {
        /// Accounts that used under a quarter of what they still have available in those days, the most credit first.
        Unused = "unused",
        /// Accounts with credit that lapses within those days, the soonest first.
        Lapsing = "lapsing",
        /// Accounts with credit or people on which nothing ran in those days, the longest idle first.
        Idle = "idle",
        /// Accounts in use whose credit runs out within those days, the soonest first.
        RunningOut = "running-out",
    }
}

impl WatchList {
    pub fn usual_days(self) -> u16 {
        match self {
            Self::Unused | Self::Idle => 90,
            Self::Lapsing => 60,
            Self::RunningOut => 180,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Watched {
    pub account: AccountName,
    pub owner: Option<Text>,
    pub available: Su,
    /// What runs were charged in the last so many days.
    pub used: Su,
    /// The last day with a charge, in any unit.
    pub last_used: Option<Day>,
    /// Credit a day, lately.
    pub pace: Su,
    /// The first day in overdraft. It is worked out only for `running-out`.
    pub runs_out: Option<Day>,
    /// What is left now of the credit that lapses within so many days.
    pub lapsing: Su,
    /// The first of that lapses as this day begins.
    pub lapses_on: Option<Day>,
    /// What its amounts are in. Left out in a ledger that has only SU.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
}

pub struct Watch<'a> {
    pub state: &'a State,
    pub list: WatchList,
    pub unit: Unit,
    pub days: u16,
    pub now: Instant,
}

impl Watch<'_> {
    /// Closed accounts are on no list. For `Idle`, the caller leaves out those that had runs, which may have been free.
    pub fn among<'a>(&self, accounts: impl Iterator<Item = (&'a AccountName, &'a Account)>) -> Vec<Watched> {
        let mut rows = Vec::from_iter(accounts.filter_map(|(name, account)| self.row(name, account)));
        match self.list {
            WatchList::Unused => rows.sort_by_key(|row| Reverse(row.available)),
            WatchList::Lapsing => rows.sort_by_key(|row| (row.lapses_on, Reverse(row.lapsing))),
            WatchList::Idle => rows.sort_by_key(|row| (row.last_used, Reverse(row.available))),
            WatchList::RunningOut => rows.sort_by_key(|row| (row.runs_out, Reverse(row.pace))),
        }
        rows
    }

    fn row(&self, name: &AccountName, account: &Account) -> Option<Watched> {
        let Self { state, list, unit, days, now } = *self;
        let today = state.today(now);
        let tomorrow = today.plus_days(1);
        let last = today.plus_days(days.into());
        let balance = balance(state, name, account, unit, None, now);
        let used = account.charged(unit, tomorrow.plus_days(-i32::from(days))..tomorrow);
        let pace = pace(account, unit, tomorrow);
        let lapsing = balance.lots.iter().filter(|lot| lot.expires.is_some_and(|day| day <= last));
        let lapses_on = lapsing.clone().filter_map(|lot| lot.expires).min();
        let is_in_use = !(pace.is_zero() && balance.held.is_zero());
        let runs_out = (list == WatchList::RunningOut && is_in_use && account.is_funded())
            .then(|| match balance.overdraft.is_zero() {
                true => overdrawn_within(account, &state.policies, unit, tomorrow, days.into(), balance.held),
                false => Some(today),
            })
            .flatten();
        let is_listed = match list {
            WatchList::Unused => balance.available.millionths() > 4 * used.millionths(),
            WatchList::Lapsing => lapses_on.is_some(),
            WatchList::Idle => account.holds.is_empty() && (account.is_funded() || !account.members().is_empty()),
            WatchList::RunningOut => runs_out.is_some(),
        };
        let charges = account.family().into_iter().flat_map(|member| {
            state.policies.units().iter().filter_map(move |unit| Some(member.charges.of(*unit).days().next_back()?.0))
        });
        (is_listed && !account.is_closed(today)).then(|| Watched {
            account: name.clone(),
            owner: account.terms.owner.clone(),
            available: balance.available,
            used,
            last_used: charges.max(),
            pace,
            runs_out,
            lapsing: lapsing.map(|lot| lot.left).sum(),
            lapses_on,
            unit: state.shown(unit),
        })
    }
}
