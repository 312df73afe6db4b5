//! What the ledger keeps of one account. It grows with days and deposits, not with runs.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    amount::Su,
    calendar::Day,
    hardware::Hardware,
    holds::Hold,
    lots::{Deposit, Movement},
    name::Label,
    report::RunKey,
    tree::Branch,
};

#[derive(Debug, Default, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Account {
    /// Absent while only runs have named the account, which flags it.
    pub branch: Option<Branch>,
    /// Absent until it is opened. Its periods count from then.
    pub registration: Option<Registration>,
    /// By the entry that made each.
    pub deposits: BTreeMap<u64, Deposit>,
    /// By the entry that added each.
    pub hardware: BTreeMap<u64, Hardware>,
    pub charges: DailyCharges,
    /// By the entry that made each, and its run.
    pub holds: BTreeMap<(u64, RunKey), Hold>,
    /// What the journal holds for each arrival and lapse.
    pub posted: BTreeMap<Movement, Posted>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct Registration {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<Label>,
    pub opened: Day,
}

#[derive(Debug, Clone, Copy, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Posted {
    pub total: Su,
    /// The last entry that changed it.
    pub seq: u64,
}

/// In order of day. A plain list, because each batch copies the accounts that it touches.
#[derive(Debug, Default, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct DailyCharges(Vec<(Day, Su)>);

impl DailyCharges {
    pub fn days(&self) -> &[(Day, Su)] {
        &self.0
    }

    pub(crate) fn add(&mut self, day: Day, amount: Su) {
        let place = self.0.binary_search_by_key(&day, |(day, _)| *day).unwrap_or_else(|place| {
            self.0.insert(place, (day, Su::ZERO));
            place
        });
        self.0[place].1 += amount;
        if self.0[place].1.is_zero() {
            self.0.remove(place);
        }
    }
}
