//! What an account has, as people ask for it.

use hourbook_types::{AccountName, Day, Instant, Su, Unit, policy::LotKind};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    credit::{
        account::Account,
        fold::{Horizon, fold},
        holds::Hold,
        lots::{Lot, LotEvent},
        reallocation::{Period, is_zero},
    },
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
    /// Charges that no credit covered, until they are billed. Never negative.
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
    /// Use from before the ledger and the account's first credit. It is no overdraft, and no credit pays for it.
    pub history: Su,
    /// What all its amounts are in. Left out for SU.
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
    /// How far past what is available jobs may start, by the policy's `until_used_percent`.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub leeway: Su,
    /// No job may start, whatever is available: it is frozen or closed, or its project has ended.
    #[serde(default)]
    pub is_blocked: bool,
}

impl Balance {
    /// Credit that running jobs only hold has not run out, since they may give it back.
    pub fn has_run_out(&self) -> bool {
        self.balance + self.leeway <= Su::ZERO
    }

    /// What new jobs may cost in all.
    pub fn spendable(&self) -> Su {
        self.available + self.leeway
    }
}

/// As of now, or as the day `at` begins.
pub fn balance(
    state: &State,
    name: &AccountName,
    account: &Account,
    unit: Unit,
    at: Option<Day>,
    now: Instant,
) -> Balance {
    let horizon = at.map_or(Horizon::EndOf(state.today(now)), Horizon::StartOf);
    let mut fold = fold(account, &state.policies, unit, horizon);
    let held = held(state, account, unit, at, now);
    let day = horizon.day();
    let policy = state.policies.on(horizon.day());
    let leeway = policy.cycle(account.kind(policy)).until_used_percent.map(|percent| fold.leeway(day, percent));
    let period = fold.periods.pop().filter(|period| day < period.ends && !account.is_closed(day));
    Balance {
        account: name.clone(),
        granted: fold.left(LotKind::Granted),
        converted: fold.left(LotKind::Converted),
        purchased: fold.left(LotKind::Purchased),
        overdraft: fold.overdraft,
        balance: fold.balance(),
        held,
        available: fold.balance() - held,
        leeway: leeway.filter(|_| period.is_some()).unwrap_or_default(),
        period,
        unit,
        is_blocked: account.is_closed(day) || state.why_frozen(account, day).is_some(),
        history: fold.history,
        lots: fold.lots,
    }
}

pub fn held(state: &State, account: &Account, unit: Unit, at: Option<Day>, now: Instant) -> Su {
    holds(state, account, at, now).filter(|hold| hold.unit == unit).map(|hold| hold.amount).sum()
}

/// Those of every unit that count now, or did as the day `at` began.
pub fn holds<'a>(
    state: &State,
    account: &'a Account,
    at: Option<Day>,
    now: Instant,
) -> impl Iterator<Item = &'a Hold> + use<'a> {
    let counted_at = at.map_or(now, |day| state.calendar.start_of(day));
    account.holds.values().filter(move |hold| counted_at < hold.overdue_at && (at.is_none() || hold.start < counted_at))
}

/// When the clock alone next changes the present balance: at midnight, or as a hold falls overdue.
pub fn stands_until(state: &State, account: &Account, now: Instant) -> Instant {
    let midnight = state.calendar.start_of(state.today(now).plus_days(1));
    holds(state, account, None, now).map(|hold| hold.overdue_at).fold(midnight, Instant::min)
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
    /// Left out for SU.
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
}

/// Every one of the account's, up to and including the day `through`.
pub fn reallocations(
    state: &State,
    name: &AccountName,
    account: &Account,
    unit: Unit,
    through: Day,
) -> Vec<Reallocation> {
    let fold = fold(account, &state.policies, unit, Horizon::StartOf(through));
    let turns = fold.periods.iter().zip(fold.periods.iter().skip(1)).map(|(previous, next)| {
        let moved = |event, kinds: &[LotKind]| fold.moved(next.starts..next.starts.plus_days(1), event, kinds);
        let kind = account.allowance(state.policies.on(next.starts), unit);
        Reallocation {
            account: name.clone(),
            day: next.starts,
            previous_grant: previous.grant,
            used: previous.measured(kind),
            lapsed: moved(LotEvent::Lapse, &[LotKind::Granted, LotKind::Converted]),
            grant: next.grant,
            converted: moved(LotEvent::Arrival, &[LotKind::Converted]),
            unit,
        }
    });
    // An account whose kind has no grant each period may have nothing to show for a turn.
    turns.filter(|turn| [turn.previous_grant, turn.lapsed, turn.grant, turn.converted] != [Su::ZERO; 4]).collect()
}
