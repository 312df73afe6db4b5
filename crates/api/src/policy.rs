//! The centre's rules over time.

use hourbook_core::{calendar::Day, name::Text, policy::Policy};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PolicyVersion {
    /// The entry that set it.
    pub entry: u64,
    /// Null for the first, which covers all earlier time.
    pub from: Option<Day>,
    pub name: Option<Text>,
    /// As `schemas/policy.schema.json` describes it.
    #[schema(value_type = Object)]
    pub policy: Policy,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPolicy {
    /// The policy file's text.
    pub toml: String,
    /// The day it takes effect; today if left out. Charges that are booked stay as they are.
    pub from: Option<Day>,
    pub reason: Option<Text>,
}
