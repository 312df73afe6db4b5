//! Usage, single runs and fairshare.

use std::{collections::BTreeMap, num::NonZeroU16};

use hourbook_reports::{
    fairshare::Standing,
    misuse::Chain,
    usage::{Dimension, Filter, Measures},
};
use hourbook_rules::runs::{Flag, Status};
use hourbook_types::{AccountName, Day, Feed, Figure, Instant, JobId, Label, Su, Text, Unit, policy::Algorithm};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{answers::Page, hardware::Days, operation::operations};

operations! {
    tag = "usage";

    /// Usage, grouped and filtered, in order of its keys.
    GetUsage {
        /// Any of `account`, `subtree`, `school`, `department`, `project`, `user`, `cluster`, `partition`, `qos`,
        /// `gpu_type`, `unit`, `day`, `month`, `quarter`, `year` and `fiscal_year`, joined by commas. Left out, there is one item of totals.
        param by: Option<String>,
        query filter: Filter,
    } -> Page<UsageItem> = get("/v1/usage").id("usage").paged().errors(&[UnknownAccount, NotFound]);

    /// Runs, latest start first. `from` and `to` go by the day each started.
    ListRuns { query selection: RunSelection, query filter: Filter } -> Page<Run> =
        get("/v1/runs").paged().errors(&[UnknownAccount, NotFound]);

    /// Each account's and user's fairshare factor, from the ledger's own charges, in the order of the tree.
    GetFairshare { query query: FairshareQuery } -> Page<Standing> =
        get("/v1/fairshare").id("fairshare").paged().errors(&[UnknownAccount]);

    /// Chains among the jobs that started on these days, earliest first, by the policy of the last day.
    ListMisuse { query days: Days } -> Page<Chain> = get("/v1/misuse").paged();
}

/// A run's charge counts on the day it started, its seconds on the days it ran.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(from = "MeasuresFirst")]
pub struct UsageItem {
    /// A field for each name in `by`: text, or null where the runs had no such thing. In a ledger with units there
    /// is always `unit`, which is that of `charged`.
    #[serde(flatten)]
    #[schema(value_type = Object)]
    pub keys: serde_json::Map<String, serde_json::Value>,
    #[serde(flatten)]
    pub measures: Measures,
}

impl UsageItem {
    pub fn key(&self, dimension: Dimension) -> Option<&str> {
        self.keys.get(dimension.word())?.as_str()
    }
}

/// The keys are what is left once the measures have been read.
#[derive(Deserialize)]
struct MeasuresFirst {
    #[serde(flatten)]
    measures: Measures,
    #[serde(flatten)]
    keys: serde_json::Map<String, serde_json::Value>,
}

impl From<MeasuresFirst> for UsageItem {
    fn from(MeasuresFirst { measures, keys }: MeasuresFirst) -> Self {
        Self { keys, measures }
    }
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RunSelection {
    /// A raw id, or a task's or component's such as `16_7`. An array's id finds all its tasks.
    pub job: Option<JobId>,
    pub status: Option<Status>,
    /// Only runs whose reports contradict each other, or that are overdue.
    pub flagged: Option<bool>,
    /// Only runs that started in the last so many days, today included.
    #[param(value_type = Option<u16>, minimum = 1)]
    pub days: Option<NonZeroU16>,
    /// Only runs that ended so, such as `FAILED,TIMEOUT`, or that are `RUNNING`.
    pub state: Option<Text>,
    /// Also runs that started before `from` or those `days`, and went on into them.
    pub overlapping: Option<bool>,
    /// For a person: the runs of everyone on their accounts, though the query names no account.
    pub all_users: Option<bool>,
    /// The dearest first, and not the latest. It reaches 100,000 runs deep, and is much quicker than `sort`.
    pub by_cost: Option<bool>,
}

/// One execution of a job. A null is something that no report gave.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Run {
    pub cluster: Label,
    /// As Slurm shows it.
    pub job: JobId,
    pub raw_job: Option<u32>,
    pub account: AccountName,
    pub user: Option<Text>,
    pub partition: Option<Text>,
    pub qos: Option<Label>,
    pub submit: Instant,
    pub start: Instant,
    pub end: Option<Instant>,
    pub elapsed_seconds: u32,
    pub limit_seconds: Option<u32>,
    /// How Slurm says it ended.
    pub state: Option<Text>,
    pub cpus: u32,
    pub gpus: Option<u32>,
    #[schema(value_type = BTreeMap<String, u32>)]
    pub gpu_types: BTreeMap<Label, u32>,
    pub nodes: Option<u32>,
    pub node_list: Option<Text>,
    pub status: Status,
    /// The day it is charged on.
    pub day: Day,
    pub charged: Su,
    pub held: Su,
    /// Why it has no price, if it has none.
    pub unpriced_because: Option<String>,
    pub flags: Vec<Flag>,
    /// The feed whose report stands.
    pub feed: Feed,
    /// The entry that booked it last.
    pub entry: u64,
    /// What its amounts are in. Left out in a ledger that has only SU.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct FairshareQuery {
    /// The policy's, if left out.
    pub algorithm: Option<Algorithm>,
    /// In days; 0 means no decay. The policy's, if left out.
    pub half_life: Option<Figure>,
    /// As this day begins. Now, if left out.
    pub at: Option<Day>,
    /// Lists only this account and all below it. Factors are still those of the whole tree.
    pub subtree: Option<AccountName>,
}
