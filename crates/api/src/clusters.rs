//! Clusters, and what their agents and the ledger tell each other.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use hourbook_reports::controls::Controls;
use hourbook_rules::clusters::{AgentSettings, Conflict};
use hourbook_types::{AccountName, Instant, Label, Policy, RunKey, RunRecord, Su, Swept, Text, Tree, Unit};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    accounts::{MAX_TREE_BYTES, TreeImported},
    answers::{Because, Page, Recorded},
    imports::Imported,
    operation::operations,
};

/// Some 300,000 events.
const MAX_EVENTS_BYTES: u64 = 128 << 20;

operations! {
    tag = "feeds";

    /// Books starts and ends, for a site without Kafka. Safe to repeat: a run is charged once.
    BookEvents { body events: Events } -> Imported = post("/v1/events").max_body(MAX_EVENTS_BYTES);

    /// How far a cluster is reconciled, which of its runs hold credit, and the policy.
    GetCluster { path name: Label } -> ClusterRecord = get("/v1/clusters/{name}");

    /// Records that all of sacct's runs in some time have been imported, and releases the holds of jobs that vanished.
    RecordSweep { path name: Label, body sweep: Sweep } -> SweepRecorded =
        post("/v1/clusters/{name}/sweeps").max_body(MAX_EVENTS_BYTES);

    /// What Slurm must enforce for each account. With `limits`, the cluster is offered its part of each one's credit.
    GetControls { path name: Label, body query: ControlsQuery } -> ClusterControls =
        post("/v1/clusters/{name}/controls").dry_run().max_body(MAX_EVENTS_BYTES);

    /// Books what changed in a cluster's associations since they were last seen.
    ReportTree { path name: Label, body seen: SeenTree } -> TreeImported =
        post("/v1/clusters/{name}/tree").dry_run().max_body(MAX_TREE_BYTES);

    /// Stores what must be the same on every run of a cluster's agent.
    SetAgent { path name: Label, body settings: AgentSettings } -> Recorded = post("/v1/clusters/{name}/agent");

    /// Every cluster that a run, a tree or an agent has named.
    ListClusters {} -> Page<ClusterStatus> = get("/v1/clusters").paged();

    /// No close waits for it any longer, its holds are released, and its part of all credit goes to the others.
    RetireCluster { path name: Label, body order: Because } -> ClusterChanged =
        post("/v1/clusters/{name}/retirement").dry_run().errors(&[NotFound]);

    /// Makes it another name of a cluster, and takes back the runs that were booked under both.
    JoinCluster { path name: Label, body order: Joining } -> ClusterChanged =
        post("/v1/clusters/{name}/join").dry_run().errors(&[NotFound]);
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Events {
    /// Starts and ends of jobs, each as `hourbook schema event` describes it.
    #[schema(value_type = Vec<Object>)]
    pub events: Vec<RunRecord>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ClusterRecord {
    /// The last entry that the answer reflects.
    pub seq: u64,
    #[schema(value_type = String, format = "uuid")]
    pub ledger: Uuid,
    /// By the ledger's clock.
    pub now: Instant,
    /// Null before its first sweep.
    pub swept: Option<Swept>,
    /// The runs there that hold credit, each as its `job` and `submit`.
    #[schema(value_type = Vec<Object>)]
    pub held: Vec<RunKey>,
    /// Today's.
    #[schema(value_type = Object)]
    pub policy: Arc<Policy>,
    /// Null until its agent has stored them.
    pub agent: Option<AgentSettings>,
    pub is_retired: bool,
    /// Whether other clusters spend from the same accounts, so that its waiting jobs matter.
    pub shares_credit: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Sweep {
    /// The time whose runs have all been imported.
    pub swept: Swept,
    /// Runs that hold credit, though Slurm neither runs them nor knows how they ended.
    #[serde(default)]
    #[schema(value_type = Vec<Object>)]
    pub vanished: Vec<RunKey>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SweepRecorded {
    /// The last entry that the answer reflects.
    pub seq: u64,
    /// With earlier sweeps.
    pub swept: Option<Swept>,
    /// Holds that it released.
    pub released: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ClusterControls {
    /// The last entry that the answer reflects.
    pub seq: u64,
    pub items: Vec<Controls>,
    /// Logins that the cluster still has, each with the one that the ledger has renamed it to.
    #[schema(value_type = Object)]
    pub renames: BTreeMap<Text, Text>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ControlsQuery {
    /// Starts and ends that the ledger may not have yet. They count, and are not booked.
    #[schema(value_type = Vec<Object>)]
    pub events: Vec<RunRecord>,
    /// The cluster's associations, which likewise count and are not booked.
    #[schema(value_type = Option<Object>)]
    pub tree: Option<Tree>,
    pub limits: Option<Limits>,
}

/// What a cluster can spend at present, and what waits there.
#[derive(Debug, Default, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    pub rooms: Vec<Room>,
    /// What its counters would give back by decaying, or by a reset, in the policy's first unit.
    pub decaying: Su,
    pub waiting: Vec<WaitingJob>,
}

/// What one association's limit still lets it spend.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Room {
    pub account: AccountName,
    pub user: Option<Text>,
    pub left: Su,
    /// Left out for SU.
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WaitingJob {
    pub account: AccountName,
    pub user: Text,
    pub submit: Instant,
    /// For its whole time limit.
    pub cost: Su,
    /// Left out for SU.
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
    /// Whether it waits for that.
    pub lacks_credit: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SeenTree {
    /// Each account with its `parent`, `shares` and `users`. It must have `root`.
    #[schema(value_type = Object)]
    pub tree: Tree,
    /// By account, the users whom the agent has added or removed since it last reported.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub sent: BTreeMap<AccountName, BTreeSet<Text>>,
    /// Takes a tree that lacks over a quarter of the cluster's associations.
    #[serde(default)]
    pub force: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ClusterStatus {
    pub name: Label,
    pub other_names: Vec<Label>,
    pub retired_at: Option<Instant>,
    pub reconciled_through: Option<Instant>,
    pub agent: Option<AgentSettings>,
    pub synced_at: Option<Instant>,
    /// Its agent has stopped syncing. It keeps what it was offered.
    pub is_silent: bool,
    /// What it may still spend, of all accounts together, in the policy's first unit.
    pub offered: Option<Su>,
    /// While it is silent: what it could spend once that credit has lapsed and its counters have decayed.
    pub could_overspend: Option<Su>,
    /// Of those two. Left out for SU.
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
    /// Open accounts that were deleted there.
    pub deleted_accounts: Vec<AccountName>,
    /// Of the last week.
    pub conflicts: Vec<Conflict>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Joining {
    /// The name that stays.
    pub to: Label,
    pub reason: Text,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ClusterChanged {
    #[serde(flatten)]
    pub recorded: Recorded,
    pub dry_run: bool,
    /// Holds.
    pub released: usize,
    /// Runs that were booked under both names, and what their accounts get back.
    pub duplicates: usize,
    pub returned: Su,
    /// The same for each unit. Left out in a ledger that has only SU.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = BTreeMap<String, Su>)]
    pub by_unit: BTreeMap<Unit, Su>,
    pub warnings: Vec<String>,
}
