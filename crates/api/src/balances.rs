//! What accounts have, and where they are heading.

use hourbook_reports::{history::BalanceHistory, outlook::Outlook, roll_up::RollUp};
use hourbook_rules::{balance::Balance, credit::holds::Hold};
use hourbook_types::{AccountName, Day, Su, Text, Unit};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    accounts::AccountQuery,
    answers::{Page, Stated},
    operation::operations,
    wire::Cached,
};

operations! {
    tag = "balances";

    /// What an account has, now or on any day, and where it is heading. A day ahead assumes no more use.
    GetBalance {
        path name: AccountName,
        /// As this day begins: after its lapses and deposits, before its runs. Now, if left out.
        param at: Option<Day>,
        /// As it was known after this entry.
        param as_of: Option<u64>,
        /// The policy's first, if left out.
        param unit: Option<Unit>,
        /// Also sums up each member's use, which takes longer.
        param members: Option<bool>,
    } -> Cached<Stated<BalanceDetail>> = get("/v1/accounts/{name}/balance").errors(&[UnknownAccount, NotFound]);

    /// The balance of every account that the caller may see, in order of name.
    ListBalances {
        query query: AccountQuery,
        /// As this day begins: after its lapses and deposits, before its runs. Now, if left out.
        param at: Option<Day>,
        /// The policy's first, if left out.
        param unit: Option<Unit>,
    } -> Page<Balance> = get("/v1/balances").paged().errors(&[UnknownAccount]);

    /// Each account that a user is a member of or was charged on, as `sbank balance statement` shows them.
    ListUserBalances {
        path name: Text,
        /// As this day begins: after its lapses and deposits, before its runs. Now, if left out.
        param at: Option<Day>,
        /// The policy's first, if left out.
        param unit: Option<Unit>,
    } -> Page<UserBalance> = get("/v1/users/{name}/balances").id("user_balances").paged();

    /// An account's balance as each day begins. After today it is a forecast, at the pace of the last 30 days.
    GetHistory {
        path name: AccountName,
        /// The first day; 90 days ago if left out.
        param from: Option<Day>,
        /// The first day that is left out: at most 1,100 days after `from` and 731 after today. In 90 days if left out.
        param to: Option<Day>,
        /// The policy's first, if left out.
        param unit: Option<Unit>,
    } -> Stated<BalanceHistory> = get("/v1/accounts/{name}/history").errors(&[UnknownAccount]);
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
    /// With all that lies below it, and their use in the last 30 days. It comes with `members`, for those who inspect it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub roll_up: Option<RollUp>,
    /// What it has in each other unit. Left out if there is none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_units: Vec<UnitBalance>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct UnitBalance {
    pub unit: Unit,
    pub balance: Su,
    pub held: Su,
    pub available: Su,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MemberUse {
    pub user: Option<String>,
    /// In the present period, or in all if the account has no cycle.
    pub used: Su,
    pub held: Su,
    pub cap: Option<Su>,
    /// What the account has available, or what their cap leaves if that is less. None while it is blocked, or if they may not use it.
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
    /// It is frozen or closed, or its project has ended.
    #[serde(default)]
    pub is_blocked: bool,
    pub next_reallocation: Option<Day>,
    /// What its amounts are in. Left out for SU.
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
}

impl GetBalance {
    pub fn now(name: &AccountName) -> Self {
        Self { name: name.clone(), at: None, as_of: None, unit: None, members: None }
    }
}
