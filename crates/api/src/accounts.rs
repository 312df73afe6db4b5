//! Accounts, their balances and what is paid into them.

use std::collections::BTreeMap;

use hourbook_reports::outlook::Outlook;
use hourbook_rules::{
    balance::Balance,
    credit::{hardware::Storage, holds::Hold},
};
use hourbook_types::{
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
    pub owner: Option<Text>,
    /// The number of its project.
    pub project: Option<u32>,
    /// False for an account that never had members, which anyone may use.
    pub members_only: bool,
    /// Each with their cap, or null.
    #[schema(value_type = Object)]
    pub members: BTreeMap<Text, Option<Su>>,
    pub approved_qos: Vec<Label>,
    /// Why no job may start; null if they may.
    pub frozen: Option<Text>,
    /// Its last day.
    pub closed: Option<Day>,
    /// Runs under these still reach it.
    pub old_names: Vec<AccountName>,
    pub storage: Vec<Storage>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct BalanceDetail {
    #[serde(flatten)]
    pub balance: Balance,
    #[serde(flatten)]
    pub outlook: Outlook,
    pub running_jobs: usize,
    /// The 100 running jobs that hold most.
    pub holds: Vec<Hold>,
    /// Null unless `members=true` is asked for.
    pub members: Option<Vec<MemberUse>>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MemberUse {
    pub user: Option<String>,
    /// In the present period, or in all if the account has no cycle.
    pub used: Su,
    pub held: Su,
    pub cap: Option<Su>,
    /// What the account has available, or what their cap leaves if that is less.
    pub available: Su,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WithMembers {
    /// Also sums up each member's use, which takes longer.
    pub members: Option<bool>,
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

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct HistoryDays {
    /// The first day; 90 days ago if left out.
    pub from: Option<Day>,
    /// The first day that is left out: at most 1,100 days after `from` and 731 after today. In 90 days if left out.
    pub to: Option<Day>,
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

/// One account as one of its users sees it. Use is that of the present period, or all of it if there is no cycle.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct UserBalance {
    pub account: AccountName,
    /// The user's own.
    pub used: Su,
    pub account_used: Su,
    /// The account's use and balance together.
    pub limit: Su,
    pub cap: Option<Su>,
    /// To this user.
    pub available: Su,
    pub next_reallocation: Option<Day>,
}
