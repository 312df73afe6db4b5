//! Accounts, their balances and what is paid into them.

use std::collections::BTreeMap;

use hourbook_core::{
    amount::{Money, Su},
    calendar::Day,
    name::{AccountName, Label, Text},
    tree::Shares,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::Recorded;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Account {
    pub name: AccountName,
    pub kind: Option<Label>,
    /// The day its periods count from; null until it is opened.
    pub opened: Option<Day>,
    /// Null for `root`.
    pub parent: Option<AccountName>,
    pub shares: Shares,
    /// Only runs have named it: nobody opened it, and no imported tree lists it.
    pub flagged: bool,
    /// Each user's shares, from the imported tree.
    #[schema(value_type = BTreeMap<String, Shares>)]
    pub users: BTreeMap<Text, Shares>,
    pub hardware: Vec<OwnedHardware>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct OwnedHardware {
    /// The entry that added it.
    pub entry: u64,
    pub nodes: u32,
    /// Of all the nodes together.
    pub cores: u32,
    /// Of all the nodes together.
    pub gpus: u32,
    pub price: Option<Money>,
    pub starts: Day,
    /// What it earns in a whole year; null if the policy converts no hardware.
    pub yearly: Option<Su>,
    /// The day its earning stops.
    pub ends: Option<Day>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AccountQuery {
    /// This account and all below it.
    pub subtree: Option<AccountName>,
    /// Only accounts that are flagged, or only those that are not.
    pub flagged: Option<bool>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct At {
    /// As this day begins: after its lapses and deposits, before its runs. Now, if left out.
    pub at: Option<Day>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAccount {
    pub name: AccountName,
    /// One of the policy's kinds; its default kind if left out.
    pub kind: Option<Label>,
    /// The day its periods count from; today if left out.
    pub at: Option<Day>,
    pub parent: Option<AccountName>,
    pub shares: Option<Shares>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Opened {
    #[serde(flatten)]
    pub recorded: Recorded,
    pub account: Account,
    /// Now.
    pub available: Su,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct TreeImported {
    #[serde(flatten)]
    pub recorded: Recorded,
    pub accounts: usize,
    /// A user counts once in each account.
    pub users: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Deposited {
    #[serde(flatten)]
    pub recorded: Recorded,
    pub account: AccountName,
    pub amount: Su,
    pub starts: Day,
    /// What is left lapses as this day begins. Null if it never does, or does with its period.
    pub expires: Option<Day>,
    pub lapses_with_period: bool,
    pub price: Option<Money>,
    /// Now.
    pub available: Su,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct HardwareAdded {
    #[serde(flatten)]
    pub recorded: Recorded,
    pub account: AccountName,
    pub hardware: OwnedHardware,
    /// Now.
    pub available: Su,
}
