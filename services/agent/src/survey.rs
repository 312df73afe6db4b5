//! The cluster's set-up beside the ledger's policy: what `setup`, `doctor` and `sync` all start from.

use hourbook_api::{self as api, Client, ClusterRecord};
use hourbook_rules::clusters::AgentSettings;
use hourbook_types::{
    Instant, Label, Policy, Su,
    policy::{Algorithm, PastAllocation},
};
use rust_decimal::{Decimal, prelude::ToPrimitive};

use crate::{
    settings::Flags,
    slurm::{Configuration, Counted, Partition, Pending, Qos, Slurm, now},
};

/// Two billion years of a billing of 1, and well within what Slurm can count in seconds.
pub const MAX_BILLING_MINUTES: i128 = 1_000_000_000_000_000;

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
    /// The stored ones, with the flags over them.
    pub settings: AgentSettings,
}

impl Survey {
    pub fn take(slurm: &Slurm, ledger: &Client, flags: &Flags) -> anyhow::Result<Self> {
        let record = ledger.call(api::GetCluster { name: slurm.cluster.clone() })?;
        Ok(Self {
            settings: flags.over(record.agent.as_ref()),
            record,
            taken_at: now(),
            cluster: slurm.cluster.clone(),
            configuration: slurm.configuration.clone(),
            partitions: slurm.partitions()?,
            qos: slurm.qos()?,
            keeps_case: slurm.keeps_case()?,
        })
    }

    pub fn store_settings(&self, ledger: &Client) -> anyhow::Result<()> {
        if self.record.is_retired || self.record.agent.as_ref() != Some(&self.settings) {
            ledger.call(api::SetAgent { name: self.cluster.clone(), settings: self.settings.clone() })?;
        }
        Ok(())
    }

    /// Rounded down.
    pub fn billing_minutes(&self, amount: Su) -> i128 {
        let minutes = amount.decimal().saturating_mul(Decimal::from(60 * self.settings.scale));
        minutes.floor().to_i128().unwrap_or(0).clamp(-MAX_BILLING_MINUTES, MAX_BILLING_MINUTES)
    }

    /// Rounded up, so that it gives the same minutes again.
    pub fn su(&self, billing_minutes: i128) -> Su {
        let per_su = 60 * i128::from(self.settings.scale);
        Su::from_ratio((billing_minutes * 1_000_000 + per_su - 1) / per_su, 1).unwrap_or(Su::MAX)
    }

    /// In minutes, as Slurm reckons it before it has chosen the job's nodes.
    pub fn cost(&self, job: &Pending, counted: Counted) -> i128 {
        let factor = self.find_qos(&job.qos).and_then(|qos| qos.usage_factor.parse().ok()).unwrap_or(Decimal::ONE);
        let minutes = if counted == Counted::Gpus { job.gpu_minutes } else { job.billing_minutes };
        Decimal::from(minutes).saturating_mul(factor).ceil().to_i128().unwrap_or(0).min(MAX_BILLING_MINUTES)
    }

    /// Whether Slurm's counters fall by themselves, which frees credit that was spent.
    pub fn forgets_usage(&self) -> bool {
        !matches!(self.configuration.get("PriorityDecayHalfLife"), "" | "00:00:00")
            || !matches!(self.configuration.get("PriorityUsageResetPeriod"), "" | "NONE")
    }

    pub fn policy(&self) -> &Policy {
        &self.record.policy
    }

    pub fn ranks_by_window(&self) -> bool {
        self.policy().fairshare.algorithm == Algorithm::Window
    }

    pub fn pushes_priority(&self) -> bool {
        self.settings.priority || self.ranks_by_window()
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

#[cfg(test)]
impl Survey {
    /// Each partition is its name, and then its settings.
    pub fn made_up(policy: Policy, configuration: &str, partitions: &[&str]) -> Self {
        let record = ClusterRecord {
            seq: 0,
            ledger: Default::default(),
            now: Instant::EPOCH,
            swept: None,
            held: Vec::new(),
            policy: policy.into(),
            agent: None,
            is_retired: false,
            shares_credit: false,
        };
        Self {
            cluster: "lab".parse().unwrap(),
            configuration: Configuration::read(configuration),
            partitions: partitions.iter().map(|it| Partition::read(&format!("PartitionName={it}")).unwrap()).collect(),
            qos: Vec::new(),
            keeps_case: false,
            record,
            taken_at: Instant::EPOCH,
            settings: AgentSettings::default(),
        }
    }
}
