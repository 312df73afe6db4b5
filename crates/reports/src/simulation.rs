//! Some days of the ledger under another policy, on a copy of the state.

use std::{ops::Range, sync::Arc};

use hourbook_rules::{
    State, charge,
    credit::{
        fold::{Horizon, fold},
        lots::LotEvent,
    },
    fit_refunds,
    runs::{Run, Status, pricing::value_under},
};
use hourbook_types::{AccountName, Day, Policy, Su, Unit, policy::LotKind};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub struct Simulation {
    before: Arc<State>,
    after: State,
    days: Range<Day>,
    /// Runs that the other policy gives no price, and so no charge.
    pub unpriced_runs: u64,
    pub runs: u64,
}

/// One account's figures in one unit for the simulated days, as booked and as they would be.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Compared {
    pub account: AccountName,
    pub charged_before: Su,
    pub charged_after: Su,
    pub granted_before: Su,
    pub granted_after: Su,
    pub converted_before: Su,
    pub converted_after: Su,
    /// At the end of the last day.
    pub overdraft_before: Su,
    pub overdraft_after: Su,
    /// Left out where both policies know only SU.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
}

impl Simulation {
    pub fn new(before: Arc<State>, policy: Policy, days: Range<Day>) -> Self {
        let mut after = State::clone(&before);
        after.policies.replace_from(days.start, policy);
        Self { before, after, days, unpriced_runs: 0, runs: 0 }
    }

    /// For each run that started on the simulated days.
    pub fn reprice(&mut self, run: &Run) {
        // One that was booked since is not in the copy.
        if run.booked.status.counts_as_usage() && run.booked.seq <= self.before.seq {
            let Run { facts, booked } = run;
            let (status, new) = value_under(self.after.policies.on(booked.day), run);
            charge(&mut self.after, facts.account_or_none(), booked.day, booked.unit, -booked.amount);
            let payer = charge(&mut self.after, facts.account_or_none(), booked.day, new.unit, new.amount);
            fit_refunds(payer, &facts.cluster, facts.key(), booked.amount, new);
            self.unpriced_runs += u64::from(status == Status::Unpriced);
            self.runs += 1;
        }
    }

    /// Every account and unit that has any figure but zero.
    pub fn compare(&self) -> Vec<Compared> {
        let figures = |state: &State, name, unit| {
            let account = &state.accounts[name];
            let fold = fold(account, &state.policies, unit, Horizon::EndOf(self.days.end.plus_days(-1)));
            let arrived = |kind| fold.moved(self.days.clone(), LotEvent::Arrival, &[kind]);
            let charged = account.family().iter().map(|member| member.charges.of(unit).within(self.days.clone())).sum();
            [charged, arrived(LotKind::Granted), arrived(LotKind::Converted), fold.overdraft]
        };
        let units = self.after.policies.units();
        let each = self.before.accounts.keys().flat_map(|name| units.iter().map(move |unit| (name, *unit)));
        let compared = each.filter_map(|(name, unit)| {
            let before = figures(&self.before, name, unit);
            let after = figures(&self.after, name, unit);
            ([before, after] != [[Su::ZERO; 4]; 2]).then(|| Compared {
                account: name.clone(),
                charged_before: before[0],
                charged_after: after[0],
                granted_before: before[1],
                granted_after: after[1],
                converted_before: before[2],
                converted_after: after[2],
                overdraft_before: before[3],
                overdraft_after: after[3],
                unit: self.after.shown(unit),
            })
        });
        compared.collect()
    }
}
