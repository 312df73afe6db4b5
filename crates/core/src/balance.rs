//! What an account has, as people ask for it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    account::Account,
    amount::Su,
    calendar::{Day, Instant},
    fold::{Horizon, fold, kind_of},
    lots::{Lot, LotEvent},
    name::AccountName,
    policy::LotKind,
    reallocation::Period,
    state::State,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Balance {
    pub account: AccountName,
    /// What is left of granted credit.
    pub granted: Su,
    /// What is left of credit from hardware.
    pub converted: Su,
    /// What is left of purchased credit.
    pub purchased: Su,
    /// Charges that no credit covered. Never negative.
    pub overdraft: Su,
    /// The three kinds of credit, less the overdraft.
    pub balance: Su,
    /// Set aside for running jobs.
    pub held: Su,
    /// The balance, less what is held.
    pub available: Su,
    /// Those with credit left, in the order they will be spent.
    pub lots: Vec<Lot>,
    /// The present period, if the account has a cycle.
    pub period: Option<Period>,
}

/// As of now, or as the day `at` begins.
pub fn balance(state: &State, name: &AccountName, account: &Account, at: Option<Day>, now: Instant) -> Balance {
    let horizon = at.map_or(Horizon::EndOf(state.today(now)), Horizon::StartOf);
    let mut fold = fold(account, &state.policies, horizon);
    let counted_at = at.map_or(now, |day| state.zone.start_of(day));
    let holding =
        account.holds.values().filter(|hold| counted_at < hold.overdue_at && (at.is_none() || hold.start < counted_at));
    let held = holding.map(|hold| hold.amount).sum();
    Balance {
        account: name.clone(),
        granted: fold.left(LotKind::Granted),
        converted: fold.left(LotKind::Converted),
        purchased: fold.left(LotKind::Purchased),
        overdraft: fold.overdraft,
        balance: fold.balance(),
        held,
        available: fold.balance() - held,
        period: fold.periods.pop().filter(|period| horizon.day() < period.ends),
        lots: fold.lots,
    }
}

/// The turn from one period of an account to the next.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Reallocation {
    pub account: AccountName,
    pub day: Day,
    pub previous_grant: Su,
    /// The use that the policy measures against the previous grant.
    pub used: Su,
    /// Granted and converted credit that lapsed that day.
    pub lapsed: Su,
    pub grant: Su,
    /// Credit from hardware that arrived that day.
    pub converted: Su,
}

/// Every one of the account's, up to and including the day `through`.
pub fn reallocations(state: &State, name: &AccountName, account: &Account, through: Day) -> Vec<Reallocation> {
    let fold = fold(account, &state.policies, Horizon::StartOf(through));
    let turns = fold.periods.iter().zip(fold.periods.iter().skip(1)).map(|(previous, next)| {
        let moved = |event, kinds: &[LotKind]| {
            let that_day =
                fold.movements.iter().filter(|(movement, _)| (movement.day, movement.event) == (next.starts, event));
            that_day.filter(|(movement, _)| kinds.contains(&movement.kind)).map(|(_, amount)| *amount).sum()
        };
        let kind = account.registration.as_ref().and_then(|opened| kind_of(opened, state.policies.on(next.starts)));
        Reallocation {
            account: name.clone(),
            day: next.starts,
            previous_grant: previous.grant,
            used: previous.measured(kind),
            lapsed: moved(LotEvent::Lapse, &[LotKind::Granted, LotKind::Converted]),
            grant: next.grant,
            converted: moved(LotEvent::Arrival, &[LotKind::Converted]),
        }
    });
    // An account whose kind has no grant each period may have nothing to show for a turn.
    turns.filter(|turn| [turn.previous_grant, turn.lapsed, turn.grant, turn.converted] != [Su::ZERO; 4]).collect()
}
