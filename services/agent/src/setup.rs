//! The lines of `slurm.conf`, and the `sacctmgr` commands, that match the policy.

use hourbook_reports::quote::{clock, whole_minutes};
use hourbook_types::Ratio;
use rust_decimal::{Decimal, RoundingStrategy};
use serde::Serialize;

use crate::{
    billing::{Billing, Method},
    slurm::{Partition, is_plain_name, time_limit},
    survey::Survey,
};

/// Without it, Slurm counts a QOS's factor only once a job runs, and so starts one that its account cannot pay for.
pub const ADMIT_BY_FACTOR: &str = "Flags+=UsageFactorSafe";
pub const UNCAPPED_QOS: &str = "uncapped";
/// More than any cluster has.
pub const UNCAPPED_NODES: u32 = 1_000_000;

/// Slurm keeps six places. Rounded up, it counts no job too low.
pub fn usage_factor(factor: Ratio) -> Decimal {
    factor.decimal().round_dp_with_strategy(6, RoundingStrategy::AwayFromZero).normalize()
}

#[derive(Serialize)]
pub struct Setup {
    pub slurm_conf: Vec<String>,
    /// Each to be added to the line that the partition has.
    pub partitions: Vec<String>,
    pub commands: Vec<String>,
    pub notes: Vec<String>,
}

pub fn setup(survey: &Survey) -> Setup {
    let billing = Billing::wanted(survey);
    Setup {
        slurm_conf: settings(survey, &billing),
        partitions: partitions(survey, &billing),
        commands: commands(survey),
        notes: notes(survey, &billing),
    }
}

/// Slurm's own, with the one for the billing method in the place of any other.
fn priority_flags<'a>(survey: &'a Survey, billing: &Billing) -> Vec<&'a str> {
    let flags = survey.configuration.get("PriorityFlags").split(',');
    flags.filter(|flag| !flag.is_empty() && !Method::FLAGS.contains(flag)).chain(billing.method.flag()).collect()
}

fn settings(survey: &Survey, billing: &Billing) -> Vec<String> {
    let counted = survey.configuration.get("AccountingStorageTRES").split(',');
    let mut resources = billing.needed_tres();
    resources.extend(counted.filter(|name| name.contains('/') && *name != "fs/disk").map(String::from));
    let resources = Vec::from_iter(resources).join(",");
    let (is_prepaid, ranks) = (survey.policy().admission.needs_credit, survey.pushes_priority());
    let flags = priority_flags(survey, billing).join(",");
    let is_about_method = billing.method != Method::Sum || billing.method != Method::of(&survey.configuration);
    let lines = [
        (true, "AccountingStorageEnforce=associations,limits,qos,safe".to_owned()),
        (!resources.is_empty(), format!("AccountingStorageTRES={resources}")),
        (true, "PriorityType=priority/multifactor".into()),
        (is_about_method && !flags.is_empty(), format!("PriorityFlags={flags}")),
        (is_prepaid, "PriorityDecayHalfLife=0".into()),
        (is_prepaid, "PriorityUsageResetPeriod=NONE".into()),
        (ranks, "PriorityWeightAssoc=10000".into()),
        (ranks, "PriorityWeightFairshare=0".into()),
    ];
    lines.into_iter().filter_map(|(is_needed, line)| is_needed.then_some(line)).collect()
}

/// What a quote assumes for a job without a time limit, where that needs credit.
fn default_minutes(survey: &Survey, partition: &Partition) -> Option<u32> {
    let admission = &survey.policy().admission;
    let hours = admission.rules_of(Some(&partition.name)).and_then(|rules| rules.default_hours.or(rules.most_hours));
    let limits = hours.map(whole_minutes).into_iter().chain(time_limit(partition.settings.get("MaxTime")));
    let assumed = survey.policy().holds.hours_without_limit * 60;
    admission.needs_credit.then(|| limits.min().unwrap_or(assumed))
}

fn partitions(survey: &Survey, billing: &Billing) -> Vec<String> {
    let lines = billing.partitions.iter().filter_map(|on| {
        let partition = on.partition;
        let weights = on.weights.as_ref().map(|weights| format!(" TRESBillingWeights=\"{weights}\""));
        let minutes = default_minutes(survey, partition).filter(|_| billing.needs_default_time(on));
        let time = minutes.map(|minutes| format!(" DefaultTime={}", clock(minutes)));
        let is_uncapped = survey.uncapped_partitions().any(|uncapped| uncapped.name == partition.name);
        let qos = (is_uncapped && !survey.escapes_node_caps(partition)).then(|| format!(" QOS={UNCAPPED_QOS}"));
        let settings: String = weights.into_iter().chain(time).chain(qos).collect();
        (!settings.is_empty()).then(|| format!("PartitionName={}{settings}", partition.name))
    });
    lines.collect()
}

fn commands(survey: &Survey) -> Vec<String> {
    let needed = survey.needed_qos().into_iter().map(|name| (name.as_str(), String::new()));
    let factors = survey.policy().qos_factors.iter();
    let factors = factors
        .map(|(name, factor)| (name.as_str(), format!(" UsageFactor={} {ADMIT_BY_FACTOR}", usage_factor(*factor))));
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

fn notes(survey: &Survey, billing: &Billing) -> Vec<String> {
    let (scale, missing) = (u64::from(survey.settings.scale), billing.missing_scale());
    let units = Vec::from_iter(billing.billed_units().iter().map(ToString::to_string)).join(" or ");
    let mut notes = vec![match scale {
        1 => format!("One billing-hour is one {units}."),
        _ => format!(
            "{scale} billing-hours are one {units}. Once these weights are in place, run `sync --scale {scale}`, which stores that."
        ),
    }];
    if let Some(gpus) = billing.gpu_unit.as_ref().filter(|gpus| gpus.is_only_gpus) {
        notes.push(format!("Slurm limits {} by its count of GPU-minutes, so their jobs get no weights.", gpus.unit));
    }
    let present = Method::of(&survey.configuration);
    if let Some(flag) = present.flag().filter(|_| priority_flags(survey, billing).is_empty()) {
        notes.push(format!("Remove PriorityFlags={flag} from slurm.conf: the policy adds a job's parts up."));
    }
    if missing > 1 {
        notes.push(format!(
            "Slurm drops the fraction of a job's billing. Run this again with --scale {}.",
            scale * missing
        ));
    }
    if survey.policy().admission.needs_credit && !survey.pushes_priority() {
        notes.push("Without decay Slurm's own fairshare never forgets. --priority pushes the ledger's instead.".into());
    }
    let unweighted = billing.partitions.iter().filter(|on| on.weights.is_none());
    notes.extend(
        unweighted.map(|on| {
            format!("Partition {} keeps its weights: the policy has no plain rate for it.", on.partition.name)
        }),
    );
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
