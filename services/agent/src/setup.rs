//! The lines of `slurm.conf`, and the `sacctmgr` commands, that match the policy.

use serde::Serialize;

use crate::{slurm::is_plain_name, survey::Survey};

/// Without it, Slurm counts a QOS's factor only once a job runs, and so starts one that its account cannot pay for.
pub const ADMIT_BY_FACTOR: &str = "Flags+=UsageFactorSafe";
pub const UNCAPPED_QOS: &str = "uncapped";
/// More than any cluster has.
pub const UNCAPPED_NODES: u32 = 1_000_000;

#[derive(Serialize)]
pub struct Setup {
    pub slurm_conf: Vec<String>,
    /// Each to be added to the line that the partition has.
    pub partitions: Vec<String>,
    pub commands: Vec<String>,
    pub notes: Vec<String>,
}

pub fn setup(survey: &Survey) -> Setup {
    Setup {
        slurm_conf: settings(survey),
        partitions: partitions(survey),
        commands: commands(survey),
        notes: notes(survey),
    }
}

fn settings(survey: &Survey) -> Vec<String> {
    let counted = survey.configuration.get("AccountingStorageTRES").split(',');
    let mut resources = survey.gpu_resources();
    resources.extend(counted.filter(|name| name.contains('/') && *name != "fs/disk").map(String::from));
    let resources = Vec::from_iter(resources).join(",");
    let (is_prepaid, ranks) = (survey.policy().admission.needs_credit, survey.pushes_priority());
    let lines = [
        (true, "AccountingStorageEnforce=associations,limits,qos,safe".to_owned()),
        (!resources.is_empty(), format!("AccountingStorageTRES={resources}")),
        (true, "PriorityType=priority/multifactor".into()),
        (is_prepaid, "PriorityDecayHalfLife=0".into()),
        (is_prepaid, "PriorityUsageResetPeriod=NONE".into()),
        (ranks, "PriorityWeightAssoc=10000".into()),
        (ranks, "PriorityWeightFairshare=0".into()),
    ];
    lines.into_iter().filter_map(|(is_needed, line)| is_needed.then_some(line)).collect()
}

fn partitions(survey: &Survey) -> Vec<String> {
    let lines = survey.partitions.iter().filter_map(|partition| {
        let weights = survey.weights(partition).map(|weights| format!(" TRESBillingWeights=\"{weights}\""));
        let is_uncapped = survey.uncapped_partitions().any(|uncapped| uncapped.name == partition.name);
        let qos = (is_uncapped && !survey.escapes_node_caps(partition)).then(|| format!(" QOS={UNCAPPED_QOS}"));
        let settings: String = weights.into_iter().chain(qos).collect();
        (!settings.is_empty()).then(|| format!("PartitionName={}{settings}", partition.name))
    });
    lines.collect()
}

fn commands(survey: &Survey) -> Vec<String> {
    let needed = survey.needed_qos().into_iter().map(|name| (name.as_str(), String::new()));
    let factors = survey.policy().qos_factors.iter();
    let factors = factors.map(|(name, factor)| (name.as_str(), format!(" UsageFactor={factor} {ADMIT_BY_FACTOR}")));
    let lacks_escape = survey.uncapped_partitions().any(|partition| !survey.escapes_node_caps(partition));
    let escape = lacks_escape.then(|| (UNCAPPED_QOS, format!(" GrpTRES=node={UNCAPPED_NODES}")));
    let mut made = Vec::new();
    let commands = factors.chain(escape).chain(needed).filter(|(name, _)| is_plain_name(name));
    let commands = commands.filter_map(|(name, settings)| {
        let exists = survey.find_qos(name).is_some() || made.contains(&name);
        made.push(name);
        match exists {
            true => (!settings.is_empty()).then(|| format!("sacctmgr -i modify qos {name} set{settings}")),
            false => Some(format!("sacctmgr -i add qos {name}{settings}")),
        }
    });
    commands.collect()
}

fn notes(survey: &Survey) -> Vec<String> {
    let (scale, missing) = (u64::from(survey.settings.scale), survey.missing_scale());
    let mut notes = vec![match scale {
        1 => "One billing-hour is one SU.".to_owned(),
        _ => format!(
            "{scale} billing-hours are one SU. Once these weights are in place, run `sync --scale {scale}`, which stores that."
        ),
    }];
    if missing > 1 {
        notes.push(format!(
            "Slurm drops the fraction of a job's billing. Run this again with --scale {}.",
            scale * missing
        ));
    }
    if survey.policy().admission.needs_credit && !survey.pushes_priority() {
        notes.push("Without decay Slurm's own fairshare never forgets. --priority pushes the ledger's instead.".into());
    }
    let unweighted = survey.partitions.iter().filter(|partition| survey.weights(partition).is_none());
    notes.extend(unweighted.map(|partition| {
        format!("Partition {} keeps its weights: the policy has no plain rate for it.", partition.name)
    }));
    notes
}

impl Setup {
    pub fn text(&self) -> String {
        let notes = Vec::from_iter(self.notes.iter().map(|note| format!("# {note}")));
        let parts = [
            ("", &notes),
            ("# First, since a partition may name one of these:\n", &self.commands),
            ("# In slurm.conf:\n", &self.slurm_conf),
            ("# Add to each partition's own line, then restart slurmctld:\n", &self.partitions),
        ];
        let parts = parts.into_iter().filter(|(_, lines)| !lines.is_empty());
        parts.map(|(title, lines)| format!("{title}{}", lines.join("\n"))).collect::<Vec<_>>().join("\n\n")
    }
}
