//! How the cluster is set up: `slurm.conf`, partitions and QOS.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};

use super::{Slurm, table::resource};

/// Settings by their lower-cased names. One that is not set is empty.
#[derive(Debug, Default, Clone)]
pub struct Configuration(BTreeMap<String, String>);

impl Configuration {
    /// A setting a line.
    pub fn read(text: &str) -> Self {
        Self::of(text.lines())
    }

    pub(super) fn of<'a>(settings: impl Iterator<Item = &'a str>) -> Self {
        let pairs = settings.filter_map(|setting| setting.split_once('='));
        let pairs = pairs.map(|(name, value)| (name.trim().to_lowercase(), value.trim().to_owned()));
        Self(pairs.filter(|(_, value)| !matches!(value.as_str(), "(null)" | "N/A")).collect())
    }

    pub fn get(&self, name: &str) -> &str {
        self.0.get(&name.to_lowercase()).map_or("", String::as_str)
    }

    /// Whether a setting that is a list has this item.
    pub fn lists(&self, name: &str, item: &str) -> bool {
        self.get(name).split(',').any(|listed| listed.trim().eq_ignore_ascii_case(item))
    }

    /// Such as `(24, 11)`.
    pub fn release(&self) -> Option<(u8, u8)> {
        let mut numbers = self.get("SLURM_VERSION").split('.').map(|number| number.parse().ok());
        numbers.next()?.zip(numbers.next()?)
    }

    /// Whether `SelectTypeParameters` has this flag, with or without `_MEMORY`.
    pub fn selects(&self, flag: &str) -> bool {
        let with_memory = format!("{flag}_MEMORY");
        self.lists("SelectTypeParameters", flag) || self.lists("SelectTypeParameters", &with_memory)
    }

    /// Whether a job here can be allocated this resource, by its lower-cased name as a TRES.
    pub fn allocates(&self, tres: &str) -> bool {
        match tres.split_once('/') {
            Some(("gres", name)) => self.lists("GresTypes", name.split(':').next().unwrap_or(name)),
            Some(_) => true,
            None if tres == "mem" => self.get("SelectTypeParameters").to_uppercase().contains("MEMORY"),
            None => ["cpu", "node"].contains(&tres),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Partition {
    pub name: String,
    pub settings: Configuration,
}

impl Partition {
    /// A line of `scontrol -o show partition`.
    pub fn read(line: &str) -> Option<Self> {
        let settings = Configuration::of(line.split_whitespace());
        Some(Self { name: settings.0.get("partitionname")?.clone(), settings })
    }

    /// 0 unless Slurm records them.
    pub fn gpus(&self) -> u64 {
        resource(self.settings.get("TRES"), "gres/gpu").and_then(|count| count.parse().ok()).unwrap_or(0)
    }

    /// Those that Slurm records, by their names as TRES, with their counts.
    pub fn gpu_types(&self) -> impl Iterator<Item = (&str, u64)> {
        let entries = self.settings.get("TRES").split(',').filter_map(|entry| entry.split_once('='));
        entries
            .filter(|(name, _)| name.starts_with("gres/gpu:"))
            .filter_map(|(name, count)| Some((name, count.parse().ok()?)))
    }

    pub fn gives_whole_nodes(&self, cluster: &Configuration) -> bool {
        // From 26.05, a partition's exclusiveness has a setting of its own.
        self.settings.get("OverSubscribe") == "EXCLUSIVE"
            || ["NODE", "TOPO"].contains(&self.settings.get("Exclusive"))
            || cluster.get("SelectType") == "select/linear"
    }

    pub fn names_all_gpus(&self) -> bool {
        self.gpus() > 0 && self.gpu_types().map(|(_, count)| count).sum::<u64>() == self.gpus()
    }
}

#[derive(Debug, Default, Clone)]
pub struct Qos {
    pub name: String,
    pub usage_factor: String,
    /// Whether a job must have the credit for its time limit times the factor, by the flag `UsageFactorSafe`.
    pub admits_by_factor: bool,
    /// Its own `GrpTRESMins` for billing, which takes the place of any account's.
    pub limits_billing: bool,
    /// Likewise its `GrpTRES` for nodes.
    pub limits_nodes: bool,
    /// Likewise its `GrpJobs`.
    pub limits_jobs: bool,
    /// Its `MaxWall`.
    pub most_minutes: Option<u32>,
    /// Whether that may exceed a partition's, by the flag `PartitionTimeLimit`.
    pub replaces_time_limit: bool,
    /// For one job.
    pub most_nodes: Option<u32>,
    pub most_nodes_per_user: Option<u32>,
}

/// In minutes. `None` for a word such as `UNLIMITED`.
pub fn time_limit(text: &str) -> Option<u32> {
    // squeue writes five minutes as 5:00.
    let seconds = hourbook_slurm::duration_seconds(&format!("{text:0>5}")).filter(|_| text.contains(':'))?;
    seconds.div_ceil(60).try_into().ok()
}

impl Slurm {
    pub fn partitions(&self) -> anyhow::Result<Vec<Partition>> {
        let text = self.commands.text("scontrol", &["--all", "--oneliner", "show", "partition"])?;
        let partitions: Vec<_> = text.lines().filter_map(Partition::read).collect();
        ensure!(!partitions.is_empty(), "`scontrol show partition` gave no partition; try it by hand");
        Ok(partitions)
    }

    /// The settings of `slurmdbd.conf`. They are read at first need, since `squeue` works while slurmdbd is away.
    pub(super) fn database_configuration(&self) -> anyhow::Result<&Configuration> {
        if let Some(known) = self.database_configuration.get() {
            return Ok(known);
        }
        let text = self.commands.text("sacctmgr", &["show", "configuration"])?;
        // Some of slurm.conf comes first, with a PrivateData of its own.
        let (_, settings) = text
            .split_once("SlurmDBD configuration")
            .context("`sacctmgr show configuration` gave none of slurmdbd's settings; try it by hand")?;
        Ok(self.database_configuration.get_or_init(|| Configuration::read(settings)))
    }

    pub fn keeps_case(&self) -> anyhow::Result<bool> {
        Ok(self.database_configuration()?.lists("Parameters", "PreserveCaseUser"))
    }

    pub fn qos(&self) -> anyhow::Result<Vec<Qos>> {
        let columns =
            ["Name", "UsageFactor", "Flags", "GrpTRESMins", "GrpTRES", "GrpJobs", "MaxWall", "MaxTRES", "MaxTRESPU"];
        let rows = self.sacctmgr_table(&["show", "qos"], columns)?;
        let nodes = |list: &str| resource(list, "node")?.parse().ok();
        let each =
            rows.into_iter().map(|[name, usage_factor, flags, minutes, resources, jobs, wall, of_job, of_user]| Qos {
                name,
                usage_factor,
                admits_by_factor: flags.split(',').any(|flag| flag == "UsageFactorSafe"),
                limits_billing: resource(&minutes, "billing").is_some(),
                limits_nodes: resource(&resources, "node").is_some(),
                limits_jobs: !jobs.is_empty(),
                most_minutes: time_limit(&wall),
                replaces_time_limit: flags.split(',').any(|flag| flag == "PartitionTimeLimit"),
                most_nodes: nodes(&of_job),
                most_nodes_per_user: nodes(&of_user),
            });
        Ok(each.collect())
    }
}
