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
    /// Such as `"24.11"`, since releases count a few jobs' CPUs differently. Left out, a quote takes the higher count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slurm_release: Option<Text>,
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
            slurm_release: None,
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

    /// Its year and month.
    pub fn release(&self) -> Option<(u8, u8)> {
        let (year, month) = self.slurm_release.as_ref()?.as_str().split_once('.')?;
        year.parse().ok().zip(month.parse().ok()).filter(|(_, month)| (1..=12).contains(month))
    }

    pub fn rules_of(&self, partition: Option<&str>) -> Option<&PartitionRules> {
        self.partitions.iter().find(|rules| rules.fits(partition))
    }
}

/// A size that is left out is not known, and limits nothing.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NodeShape {
    /// Slurm's CPUs, which are threads where a core has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cores: Option<u32>,
    /// How many of those make a core. A job is given whole cores, and charged for all their threads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threads_per_core: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_gib: Option<u32>,
    /// In place of `memory_gib`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_mib: Option<u32>,
    /// 0 for a node that has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpus: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_type: Option<Label>,
    /// In place of `gpu_type`, for a node with several: how many it has of each.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub gpu_types: BTreeMap<Label, u32>,
    /// Its other generic resources, such as `gres/nvme`. A whole node comes with all of them.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tres: BTreeMap<Label, u64>,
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
    /// Each is a choice that a quote prices.
    pub const MAX_GPU_TYPES: usize = 16;

    pub fn mib(&self) -> Option<u64> {
        self.memory_mib.map(u64::from).or(self.memory_gib.map(|gib| u64::from(gib) * 1_024))
    }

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
    /// Tasks do not share a core unless the job says so, as by Slurm's `CR_ONE_TASK_PER_CORE`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub one_task_per_core: bool,
    /// What a job gets that asks for GPUs and names no type. Left out, a quote assumes the dearest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_gpu_type: Option<Label>,
    /// For a job that names no memory, as by Slurm's `DefMemPerCPU`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_memory_per_cpu_mib: Option<u32>,
    /// In its place, as by `DefMemPerNode`; 0 is all that a node has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_memory_per_node_mib: Option<u32>,
    /// In the place of both for a job that asks for GPUs, as by `DefMemPerGPU`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_memory_per_gpu_mib: Option<u32>,
    /// A job that asks for more is given more CPUs, as by `MaxMemPerCPU`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub most_memory_per_cpu_mib: Option<u32>,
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
