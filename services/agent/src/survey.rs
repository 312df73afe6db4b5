//! The cluster's set-up beside the ledger's policy: what `setup`, `doctor` and `sync` all start from.

use std::collections::BTreeSet;

use clap::Args;
use hourbook_api::{self as api, Client, ClusterRecord};
use hourbook_types::{
    Instant, Label, Policy,
    policy::{Algorithm, PastAllocation},
};

use crate::{
    slurm::{Configuration, Partition, Qos, Slurm, now},
    weights::Weights,
};

#[derive(Args, Clone, Copy)]
#[command(next_help_heading = "Enforcing")]
pub struct Measure {
    /// Slurm's billing-hours to one SU; raise it, with the weights, where those have fractions
    #[arg(long, env = "HOURBOOK_AGENT_SCALE", value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub scale: u32,
    /// Push the ledger's fairshare factors as priorities, as is always done under the `window` algorithm
    #[arg(long, env = "HOURBOOK_AGENT_PRIORITY")]
    pub priority: bool,
}

pub struct Survey {
    pub cluster: Label,
    pub configuration: Configuration,
    pub partitions: Vec<Partition>,
    pub qos: Vec<Qos>,
    /// Whether slurmdbd keeps the capitals in users' names.
    pub keeps_case: bool,
    pub record: ClusterRecord,
    /// By this machine's clock, as the ledger answered.
    pub taken_at: Instant,
    pub measure: Measure,
}

impl Survey {
    pub fn take(slurm: &Slurm, ledger: &Client, measure: Measure) -> anyhow::Result<Self> {
        Ok(Self {
            record: ledger.call(api::GetCluster { name: slurm.cluster.clone() })?,
            taken_at: now(),
            cluster: slurm.cluster.clone(),
            configuration: slurm.configuration.clone(),
            partitions: slurm.partitions()?,
            qos: slurm.qos()?,
            keeps_case: slurm.keeps_case()?,
            measure,
        })
    }

    pub fn policy(&self) -> &Policy {
        &self.record.policy
    }

    pub fn weights(&self, partition: &Partition) -> Option<Weights> {
        Weights::wanted(self.policy(), &self.cluster, &partition.name, self.measure.scale)
    }

    /// What `AccountingStorageTRES` needs, or GPUs go uncounted.
    pub fn gpu_resources(&self) -> BTreeSet<String> {
        let weights: Vec<_> = self.partitions.iter().filter_map(|partition| self.weights(partition)).collect();
        let priced = weights.iter().flat_map(Weights::gpu_resources);
        let has_gpus = self.configuration.lists("GresTypes", "gpu");
        priced.chain(["gres/gpu"]).filter(|_| has_gpus).map(String::from).collect()
    }

    /// The factor by which `--scale` falls short of making all weights whole.
    pub fn missing_scale(&self) -> u64 {
        let weights = self.partitions.iter().filter_map(|partition| self.weights(partition));
        weights.map(|weights| weights.needed_scale()).max().unwrap_or(1)
    }

    pub fn ranks_by_window(&self) -> bool {
        self.policy().fairshare.algorithm == Algorithm::Window
    }

    pub fn pushes_priority(&self) -> bool {
        self.measure.priority || self.ranks_by_window()
    }

    pub fn find_qos(&self, name: &str) -> Option<&Qos> {
        self.qos.iter().find(|qos| qos.name.eq_ignore_ascii_case(name))
    }

    /// Those that the policy gates, or sends jobs to.
    pub fn needed_qos(&self) -> Vec<&Label> {
        let (admission, window) = (&self.policy().admission, &self.policy().fairshare.window);
        let gated = admission.qos.iter().filter(|(_, rules)| rules.is_gated());
        let sends = self.ranks_by_window() && window.past_allocation == PastAllocation::LowQos;
        gated.map(|(name, _)| name).chain(window.low_qos.iter().filter(|_| sends)).collect()
    }

    /// Those whose jobs count against no group's node cap.
    pub fn uncapped_partitions(&self) -> impl Iterator<Item = &Partition> {
        let window = &self.policy().fairshare.window;
        let has_caps = window.cap_times_own_nodes.or(window.cap_part_of_cluster).is_some()
            || window.past_allocation == PastAllocation::Stops;
        self.partitions.iter().filter(move |partition| {
            self.ranks_by_window() && has_caps && !window.counts(partition.name.parse().ok().as_ref())
        })
    }

    /// Only a partition's QOS with a node limit of its own takes the place of an account's.
    pub fn escapes_node_caps(&self, partition: &Partition) -> bool {
        self.find_qos(partition.settings.get("QoS")).is_some_and(|qos| qos.limits_nodes)
    }
}
