//! What is said of a cluster and its runs.

use std::collections::{BTreeMap, BTreeSet};

use hourbook_types::{AccountName, Branch, Label, RunKey, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How a cluster's associations differ from those that were last seen there.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TreeChanges {
    pub cluster: Label,
    /// Each account that changed, as it is now. One that is gone has null.
    pub branches: BTreeMap<AccountName, Option<Branch>>,
    /// By account, the users whom the agent itself added or removed. That is no word of an admin's.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub sent: BTreeMap<AccountName, BTreeSet<Text>>,
}

/// Takes back a run that the ledger also has under another id, time or cluster, and forgets its reports.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Repetition {
    pub cluster: Label,
    pub run: RunKey,
    /// The same run at its right times, if that is only now being booked. It takes over any refund.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retimed_as: Option<RunKey>,
    pub reason: Text,
}
