//! The difference between what the fold gives and what the journal holds.

use hourbook_types::{Day, Su, policy::Timeline};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::credit::{
    account::Account,
    fold::{Horizon, fold},
    lots::{LotEvent, Movement},
};

/// One arrival or lapse that the journal has wrong, or not at all.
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
pub fn unsettled(account: &Account, timeline: &Timeline, through: Day) -> Vec<Settlement> {
    let mut due = fold(account, timeline, Horizon::EndOf(through)).movements;
    for movement in account.posted.keys().take_while(|movement| movement.day <= through) {
        due.entry(*movement).or_default();
    }
    let differences = due.into_iter().map(|(movement, total)| {
        let posted = account.posted.get(&movement);
        let more = total - posted.map_or(Su::ZERO, |posted| posted.total);
        let change = if movement.event == LotEvent::Arrival { more } else { -more };
        Settlement { movement, total, change, mends: posted.map(|posted| posted.seq) }
    });
    differences.filter(|settlement| !settlement.change.is_zero()).collect()
}
