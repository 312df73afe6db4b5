//! Why a job cost what it did.

use std::collections::BTreeMap;

use hourbook_rules::EntryKind;
use hourbook_types::{Feed, Instant, JobId, Label, Su, Text, Unit};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{answers::Page, operation::operations, policy::PolicyName, usage::Run};

operations! {
    tag = "usage";

    /// Each run of a job, the latest first: its resources, the policy and rates, the reports received and the arithmetic.
    Explain {
        path job: JobId,
        /// Every cluster, if left out.
        param cluster: Option<Label>,
    } -> Page<Explanation> = get("/v1/jobs/{job}").paged().errors(&[NotFound]);
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Explanation {
    #[serde(flatten)]
    pub run: Run,
    pub memory_mib: Option<u64>,
    /// What else it was allocated, by Slurm's names. A count that could not be read is null.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tres: BTreeMap<Label, Option<u64>>,
    /// What it used of that. Left out if it was not measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub efficiency: Option<hourbook_reports::efficiency::Efficiency>,
    /// What to ask for instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    /// The version that priced it.
    pub policy: PolicyName,
    /// The sum that gives its charge or its hold.
    pub arithmetic: String,
    pub refunded: Su,
    /// Each entry that booked it and each refund that stands, oldest first. A report that added nothing left none.
    pub history: Vec<Step>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Step {
    pub entry: u64,
    pub kind: EntryKind,
    pub recorded_at: Instant,
    pub actor: Text,
    /// Where the report came from, or why the run was priced again or refunded.
    pub source: Option<String>,
    /// This and the next two are the report's own, and null for an entry that had none.
    pub feed: Option<Feed>,
    pub state: Option<Text>,
    pub elapsed_seconds: Option<u32>,
    /// What the entry did to the account's balance.
    pub change: Su,
    /// What its amounts are in. Left out in a ledger that has only SU.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
}
