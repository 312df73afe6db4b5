//! What an account had in the bank that Hourbook takes over from.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_types::{AccountName, Currency, Day, Figure, Label, Su, Unit, policy::LotKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// One account as the old bank had it when the day of the move began.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct OpeningBalance {
    pub account: AccountName,
    /// The policy's default kind, if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<Label>,
    /// Any day on which one of its periods began or will begin; the day of the move, if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub anniversary: Option<Day>,
    /// The grant of its present period. Needed if its kind has bins.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bin: Option<Su>,
    /// Of that grant, so far. The rest is a lot that lapses with the period.
    #[serde(default)]
    pub grant_used: Su,
    #[serde(default)]
    pub overdraft: Su,
    /// All its other credit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lots: Vec<CarriedLot>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct CarriedLot {
    pub kind: LotKind,
    pub remainder: Su,
    /// What was paid for the remainder, in the policy's currency.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub price: Option<Figure>,
    /// It lapses as this day begins. Left out, converted credit lapses with its period and other credit never does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires: Option<Day>,
}

/// The fold starts from this. Earlier charges stay on record, and draw on nothing.
#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct MovedIn {
    pub day: Day,
    pub currency: Currency,
    pub balances: BTreeMap<Unit, OpeningBalance>,
}
