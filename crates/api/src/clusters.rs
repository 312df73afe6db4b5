//! What the agent and the ledger tell each other.

use std::sync::Arc;

use hourbook_reports::controls::Controls;
use hourbook_types::{Instant, Label, Policy, RunKey, RunRecord, Swept};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{imports::Imported, operation::operations};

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

    /// What Slurm must enforce for each account. The events, which the ledger may not have yet, count and are not booked.
    GetControls { path name: Label, body events: Events } -> ClusterControls =
        post("/v1/clusters/{name}/controls").max_body(MAX_EVENTS_BYTES);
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
}
