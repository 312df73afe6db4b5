//! The difference between what the fold gives and what the journal holds.

use std::collections::{BTreeMap, VecDeque};

use hourbook_types::{AccountName, Day, Instant, Su};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    credit::{
        account::Account,
        fold::{Horizon, fold},
        lots::Movement,
    },
    state::State,
    v1,
};

/// One movement that the journal has wrong, or not at all.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Settlement {
    pub movement: Movement,
    /// What the fold gives.
    pub total: Su,
    /// What the account gains by it, or loses if negative.
    pub change: Su,
    /// The entry that posted it last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mends: Option<u64>,
}

/// Everything up to and including `through`, earliest first.
pub fn unsettled(state: &State, account: &Account, through: Day, now: Instant) -> Vec<Settlement> {
    // What is billed for a day, or metered in its month, is known only from later days.
    let known = if state.version == v1::VERSION { through } else { through.max(state.today(state.latest_time(now))) };
    let mut due = BTreeMap::new();
    for unit in state.policies.units() {
        due.append(&mut fold(account, &state.policies, *unit, Horizon::EndOf(known)).movements);
    }
    due.retain(|movement, _| movement.day <= through);
    for movement in account.posted.keys().take_while(|movement| movement.day <= through) {
        due.entry(*movement).or_default();
    }
    let differences = due.into_iter().map(|(movement, total)| {
        let posted = account.posted.get(&movement);
        let more = total - posted.map_or(Su::ZERO, |posted| posted.total);
        let change = if movement.event.is_gain() { more } else { -more };
        Settlement { movement, total, change, mends: posted.map(|posted| posted.seq) }
    });
    differences.filter(|settlement| !settlement.change.is_zero()).collect()
}

/// What is left to settle of the account that was last asked about. Each settlement is an entry of its own, and a fold
/// for each would take as long as the square of the account's history.
#[derive(Debug, Default, Clone)]
pub struct Backlog {
    /// The question, and the entry after which it was asked.
    asked: Option<((AccountName, Day, Instant), u64)>,
    left: VecDeque<Settlement>,
}

impl Backlog {
    /// The first of [`unsettled`]. It folds again unless the only entry since the last call posted that call's answer.
    pub fn earliest(&mut self, state: &State, name: &AccountName, through: Day, now: Instant) -> Option<Settlement> {
        let (account, question) = (state.accounts.get(name)?, (name.clone(), through, now));
        let is_posted = |given: Settlement| {
            account
                .posted
                .get(&given.movement)
                .is_some_and(|posted| (posted.seq, posted.total) == (state.seq, given.total))
        };
        let goes_on = self.asked.as_ref().is_some_and(|(before, seq)| *before == question && seq + 1 == state.seq);
        if !(goes_on && self.left.pop_front().is_some_and(is_posted)) {
            self.left = unsettled(state, account, through, now).into();
        }
        self.asked = Some((question, state.seq));
        self.left.front().cloned()
    }
}
