//! The centre's rules over time.

use hourbook_reports::simulation::Compared;
use hourbook_types::{Day, Policy, Text, Unit, policy::Difference};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    answers::{Page, Recorded, Stated},
    operation::operations,
};

operations! {
    tag = "policy";

    /// The policy in force, today or on another day.
    GetPolicy {
        /// Today, if left out.
        param at: Option<Day>,
    } -> Stated<PolicyVersion> = get("/v1/policy");

    /// Every policy, in the order they take effect.
    ListPolicies {} -> Page<PolicyVersion> = get("/v1/policies").paged();

    /// Checks a policy and appends it to the journal. The ledger keeps its own time zone, whatever the file says.
    SetPolicy { body new: NewPolicy } -> PolicySet = post("/v1/policies").dry_run().errors(&[InvalidPolicy]);

    /// What a policy would change in the one in force. It appends nothing.
    ComparePolicy { body order: PolicyComparison } -> PolicyDifferences =
        post("/v1/policy-differences").only_asks().errors(&[InvalidPolicy]);

    /// Runs some past days under another policy on a scratch copy. It appends nothing.
    Simulate { body order: SimulationOrder } -> Simulated = post("/v1/simulations").only_asks().errors(&[InvalidPolicy]);
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PolicyVersion {
    #[serde(flatten)]
    pub version: PolicyName,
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

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PolicyName {
    /// The entry that set it.
    pub entry: u64,
    /// Null for the first, which covers all earlier time.
    pub from: Option<Day>,
    pub name: Option<Text>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PolicySet {
    #[serde(flatten)]
    pub recorded: Recorded,
    pub dry_run: bool,
    /// How it differs from the policy that its first day had.
    pub items: Vec<Difference>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PolicyComparison {
    /// The policy file's text.
    pub toml: String,
    /// The day whose policy it is held against; today if left out.
    pub at: Option<Day>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PolicyDifferences {
    /// The last entry that the answer reflects.
    pub seq: u64,
    pub items: Vec<Difference>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SimulationOrder {
    /// The policy file's text.
    pub toml: String,
    /// The first day under it; a year before `to` if left out.
    pub from: Option<Day>,
    /// The first day that no longer counts; tomorrow if left out.
    pub to: Option<Day>,
    /// Only this credit. Left out, each account has a row for each unit.
    pub unit: Option<Unit>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Simulated {
    /// The last entry that the answer reflects.
    pub seq: u64,
    pub from: Day,
    pub to: Day,
    pub runs: u64,
    /// Those of `runs` that the other policy gives no price.
    pub unpriced_runs: u64,
    pub items: Vec<Compared>,
}
