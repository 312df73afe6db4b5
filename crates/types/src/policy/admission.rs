//! Which jobs may run, and what they are given. None of it changes a charge.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Ratio,
    amount::Figure,
    name::{Label, Text},
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Admission {
    /// For a job that names none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_partition: Option<Text>,
    /// Whether what is available must cover a job's whole time limit. A job that costs nothing needs none.
    pub needs_credit: bool,
    /// The shapes of node, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub nodes: BTreeMap<Label, NodeShape>,
    /// The first that fits a partition holds for it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub partitions: Vec<PartitionRules>,
    /// The partitions where a job that is sent to each name may run.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub routes: BTreeMap<Label, Vec<Text>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub qos: BTreeMap<Label, QosRules>,
}

impl Default for Admission {
    fn default() -> Self {
        Self {
            default_partition: None,
            needs_credit: true,
            nodes: BTreeMap::new(),
            partitions: Vec::new(),
            routes: BTreeMap::new(),
            qos: BTreeMap::new(),
        }
    }
}

impl Admission {
    pub(super) fn is_default(&self) -> bool {
        *self == Self::default()
    }

    pub fn rules_of(&self, partition: Option<&str>) -> Option<&PartitionRules> {
        self.partitions.iter().find(|rules| rules.fits(partition))
    }
}

/// A size that is left out is not known, and limits nothing.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NodeShape {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cores: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_gib: Option<u32>,
    /// 0 for a node that has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpus: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_type: Option<Label>,
    /// What `--constraint` finds it by, besides its GPU type.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<Label>,
    /// Given with each GPU unless the job sets its cores a task or a GPU, as by Slurm's `DefCpuPerGPU`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_cores_per_gpu: Option<u32>,
    /// A job that asks for fewer is refused; one that names no cores is given so many.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub least_cores_per_gpu: Option<u32>,
    /// With this, a job without a GPU is refused too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub most_cores_per_gpu: Option<u32>,
    /// Jobs get whole bundles of one GPU with its even share of the cores and memory, at least one on each node.
    pub bundled: bool,
}

impl NodeShape {
    pub fn has_feature(&self, name: &str) -> bool {
        self.features.iter().chain(&self.gpu_type).any(|feature| feature.as_str().eq_ignore_ascii_case(name))
    }
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PartitionRules {
    /// Left out, it fits every partition.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<Text>,
    /// Its shapes of node.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<Label>,
    /// Every job is given its nodes whole, as with `--exclusive`.
    pub whole_nodes: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub most_hours: Option<Ratio>,
    /// What a job that sets no time limit is given, as by Slurm's `DefaultTime`. Left out, the most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_hours: Option<Ratio>,
    /// In one job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub most_nodes: Option<u32>,
    /// Over all of a user's running jobs on these partitions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub most_nodes_per_user: Option<u32>,
    /// The only kinds of account that it takes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kinds: Vec<Label>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refused_kinds: Vec<Label>,
    /// It is closed to users whose fairshare factor is under this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub least_factor: Option<Figure>,
    /// With this, jobs chained one after another here are reported as misuse.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chains: Option<Chains>,
}

impl PartitionRules {
    pub fn fits(&self, partition: Option<&str>) -> bool {
        let lists = |name: &str| self.names.iter().any(|listed| listed.as_str().eq_ignore_ascii_case(name.trim()));
        self.names.is_empty() || partition.is_some_and(lists)
    }

    pub fn takes_factor(&self, factor: f64) -> bool {
        self.least_factor.is_none_or(|least| factor >= least.approximate())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Chains {
    /// A job that starts so soon after one of the same user's ended continues its chain.
    pub gap_minutes: u32,
    /// Shorter chains are not reported.
    pub least_jobs: u32,
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct QosRules {
    /// Only accounts that it was approved for may use it.
    pub needs_approval: bool,
    /// The user's fairshare factor must be over this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub factor_over: Option<Figure>,
    /// Takes the place of the partition's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub most_hours: Option<Ratio>,
}

impl QosRules {
    pub fn is_gated(&self) -> bool {
        self.needs_approval || self.factor_over.is_some()
    }

    pub fn takes_factor(&self, factor: f64) -> bool {
        self.factor_over.is_none_or(|over| factor > over.approximate())
    }
}
