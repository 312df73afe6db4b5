//! What the agent and the ledger tell each other.

use std::sync::Arc;

use hourbook_reports::controls::Controls;
use hourbook_types::{
    calendar::Instant,
    policy::Policy,
    report::{RunKey, RunRecord},
    sweeps::Swept,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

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
