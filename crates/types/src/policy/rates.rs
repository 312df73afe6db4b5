//! What a run costs, and what a running one holds.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    amount::Figure,
    name::{Label, Text},
};

/// SU per hour for each thing allocated. The parts add up, and one that is left out is free.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rate {
    /// Left out, it fits every partition.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub partitions: Vec<Text>,
    /// Left out, it fits every QOS.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub qos: Vec<Label>,
    /// Left out, it fits every cluster.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clusters: Vec<Label>,
    /// For each of Slurm's CPUs.
    #[serde(skip_serializing_if = "Figure::is_zero")]
    pub core: Figure,
    /// For each GPU whose type is not in `gpu_types`. With `gpu_types` alone, the rate does not fit such a GPU.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu: Option<Figure>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub gpu_types: BTreeMap<Label, Figure>,
    #[serde(skip_serializing_if = "Figure::is_zero")]
    pub node: Figure,
    #[serde(skip_serializing_if = "Figure::is_zero")]
    pub memory_gib: Figure,
    /// For each unit of Slurm's `billing`, which Slurm truncates to a whole number.
    #[serde(skip_serializing_if = "Figure::is_zero")]
    pub billing: Figure,
    /// Multiplies the sum.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub factor: Option<Figure>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Holds {
    /// The time limit assumed for a job that has none.
    pub hours_without_limit: u32,
    /// How long past its limit a job may go unreported before its hold is released.
    pub grace_hours: u32,
}

impl Default for Holds {
    fn default() -> Self {
        Self { hours_without_limit: 168, grace_hours: 24 }
    }
}
