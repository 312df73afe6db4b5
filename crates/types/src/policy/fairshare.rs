//! How accounts are ranked.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    amount::Figure,
    name::{Label, Text},
    words,
};

words! {
    #[derive(JsonSchema)]
    Algorithm { FairTree = "fair-tree", Classic = "classic", Window = "window" }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fairshare {
    pub algorithm: Algorithm,
    /// 0 means no decay.
    pub half_life_days: Figure,
    /// Slurm's `FairShareDampeningFactor`, for the classic algorithm.
    pub dampening: Figure,
    pub window: Window,
}

impl Default for Fairshare {
    fn default() -> Self {
        Self {
            algorithm: Algorithm::FairTree,
            half_life_days: 7.into(),
            dampening: Figure::ONE,
            window: Window::default(),
        }
    }
}

words! {
    /// What else happens to a group that has used its allocation, beyond ranking below those that have not.
    #[derive(Default, JsonSchema)]
    PastAllocation { #[default] RanksLower = "ranks_lower", LowQos = "low_qos", Stops = "stops" }
}

/// Shares are the money paid for nodes under warranty, and use is node-hours in the last days.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Window {
    pub days: u32,
    /// The part of its node-hours at which the cluster counts as full.
    pub full_at: Figure,
    /// Whether the node-hours of nodes past their warranty are shared out too.
    pub counts_old_nodes: bool,
    /// Jobs there count against no allocation and no cap.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uncounted_partitions: Vec<Text>,
    pub past_allocation: PastAllocation,
    /// Where `low_qos` sends jobs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub low_qos: Option<Label>,
    /// A group may run on so many times the nodes it has under warranty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cap_times_own_nodes: Option<Figure>,
    /// A group may run on this part of the cluster at most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cap_part_of_cluster: Option<Figure>,
}

impl Default for Window {
    fn default() -> Self {
        Self {
            days: 90,
            full_at: Figure::ONE,
            counts_old_nodes: false,
            uncounted_partitions: Vec::new(),
            past_allocation: PastAllocation::default(),
            low_qos: None,
            cap_times_own_nodes: None,
            cap_part_of_cluster: None,
        }
    }
}

impl Window {
    pub fn counts(&self, partition: Option<&Text>) -> bool {
        let is_listed = |name: &Text| {
            self.uncounted_partitions.iter().any(|listed| listed.as_str().eq_ignore_ascii_case(name.as_str()))
        };
        !partition.is_some_and(is_listed)
    }
}
