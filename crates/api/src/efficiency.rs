//! What runs used of what they were allocated.

use hourbook_reports::{efficiency::Efficiency, usage::Filter};
use hourbook_types::{AccountName, Day, JobId, Label, Su, Text, Unit};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{answers::Page, operation::operations};

operations! {
    tag = "usage";

    /// The CPU time and memory that ended runs used, grouped and filtered as usage is. A run counts on the day it started.
    GetEfficiency {
        /// As for usage. Left out, there is one item of totals.
        param by: Option<String>,
        query filter: Filter,
    } -> Page<EfficiencyItem> = get("/v1/efficiency").paged().errors(&[UnknownAccount, NotFound]);

    /// Measured runs, those with the most idle credit first, each with what to ask for instead. It reaches 100,000 deep.
    ListMeasuredRuns {
        /// Only this job's runs, or this array's.
        param job: Option<JobId>,
        query filter: Filter,
    } -> Page<MeasuredRun> = get("/v1/efficiency/runs").paged().errors(&[UnknownAccount, NotFound]);
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(from = "FiguresFirst")]
pub struct EfficiencyItem {
    /// A field for each name in `by`. In a ledger with units there is always `unit`, which is that of `idle`.
    #[serde(flatten)]
    #[schema(value_type = Object)]
    pub keys: serde_json::Map<String, serde_json::Value>,
    #[serde(flatten)]
    pub figures: Efficiency,
}

/// The keys are what is left once the figures have been read.
#[derive(Deserialize)]
struct FiguresFirst {
    #[serde(flatten)]
    figures: Efficiency,
    #[serde(flatten)]
    keys: serde_json::Map<String, serde_json::Value>,
}

impl From<FiguresFirst> for EfficiencyItem {
    fn from(FiguresFirst { figures, keys }: FiguresFirst) -> Self {
        Self { keys, figures }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MeasuredRun {
    pub job: JobId,
    pub cluster: Label,
    pub day: Day,
    pub account: AccountName,
    pub user: Option<Text>,
    pub cpus: u32,
    pub memory_mib: Option<u64>,
    pub elapsed_seconds: u32,
    pub charged: Su,
    #[serde(flatten)]
    pub figures: Efficiency,
    /// What would have done; null if it asked for about what it used, or did not complete.
    pub advice: Option<String>,
    /// What its amounts are in. Left out in a ledger that has only SU.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
}
