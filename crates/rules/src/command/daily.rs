//! A bank's daily work. Each of these says why, and its entry says who.

use hourbook_types::{AccountName, Day, Label, RunKey, Su, Text, Unit, policy::LotKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::credit::{account::Fate, lots::LotId, moving_in::OpeningBalance};

/// Makes one run good.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RefundRun {
    pub cluster: Label,
    pub run: RunKey,
    /// All of its charge, if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub amount: Option<Su>,
    /// Today, if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Day>,
    pub reason: Text,
}

/// Moves credit, which keeps its kind, price and expiry.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Transfer {
    pub to: AccountName,
    /// All that is left, if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub amount: Option<Su>,
    /// The policy's first, if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
    /// Only from this lot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lot: Option<LotId>,
    /// Only from lots of this kind.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<LotKind>,
    /// Today, if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Day>,
    pub reason: Text,
}

/// Gives granted credit a later day to lapse on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Extend {
    /// It lapses as this day begins.
    pub until: Day,
    /// Only this lot, of any kind. `entry:N` names a grant for each period, which may also be ended sooner.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lot: Option<LotId>,
    /// The policy's first, if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
    /// The day whose credit is meant; today, if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Day>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Text>,
}

/// Changes who may use an account.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Amendment {
    pub change: Change,
    pub reason: Text,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Change {
    Owner(Text),
    Frozen(bool),
    /// Adds a member, or changes their cap.
    Member {
        user: Text,
        /// The most they may be charged in a period, or in all if the account has no cycle.
        #[serde(default)]
        cap: Option<Su>,
        /// That of the cap; the policy's first, if left out. Their caps in other units stay.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        unit: Option<Unit>,
    },
    RemoveMember(Text),
    /// Approves a QOS that needs it, or takes that back.
    Qos {
        name: Label,
        approved: bool,
    },
}

/// Ends an account's cycle and all its lots. Its history stays.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Closure {
    /// Needed if any purchased credit is left.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub purchased: Option<Fate>,
    /// Its last day; today, if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Day>,
    pub reason: Text,
}

/// Renames an account, or merges it into another. Its old name then leads to the new one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Succession {
    pub to: AccountName,
    /// For a merge: the first day as one account; today, if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Day>,
    pub reason: Text,
}

/// Opens accounts with what the old bank says they have. All are taken, or none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MoveIn {
    /// The figures are those of this day's beginning.
    pub at: Day,
    /// Takes the place of an account's earlier opening, whether by a move or by `account open`.
    #[serde(default)]
    pub replace: bool,
    pub balances: Vec<OpeningBalance>,
    /// The policy's first, if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
}
