//! The ways in which a cluster's set-up lets jobs past the bank, stops those it should not, or loses their records.

mod drift;
mod gaps;

use hourbook_types::{Exact, Ratio};
use rust_decimal::Decimal;
use serde::Serialize;

use crate::{
    billing::{Billing, Method, PartitionBilling, Weights},
    draft::Cluster,
    setup::{ADMIT_BY_FACTOR, UNCAPPED_NODES, UNCAPPED_QOS, usage_factor},
    slurm::Rights,
    survey::Survey,
};

const MAX_CLOCK_DIFFERENCE_SECONDS: i64 = 60;
const STALE_SWEEP_SECONDS: i64 = 3_600;
const MIN_JOB_AGE_SECONDS: u32 = 300;

#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Eq, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Gravity {
    /// Charges or limits come out wrong.
    Error,
    /// They may, for a while or for some jobs.
    Warning,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub gravity: Gravity,
    pub trap: String,
    pub remedy: String,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    fn error(&mut self, holds: bool, trap: impl ToString, remedy: impl ToString) {
        self.note(Gravity::Error, holds, trap, remedy);
    }

    fn warning(&mut self, holds: bool, trap: impl ToString, remedy: impl ToString) {
        self.note(Gravity::Warning, holds, trap, remedy);
    }

    fn note(&mut self, gravity: Gravity, holds: bool, trap: impl ToString, remedy: impl ToString) {
        self.0.extend(holds.then(|| Finding { gravity, trap: trap.to_string(), remedy: remedy.to_string() }));
    }
}

/// Errors first. Beside the traps, it has what is too dear to look for at each sync, or cannot be mended.
pub fn examine_fully(survey: &Survey, rights: &Rights, cluster: anyhow::Result<Cluster>) -> Vec<Finding> {
    let mut found = Findings(examine(survey, rights));
    match cluster {
        Ok(cluster) => drift::report(survey, &cluster, &mut found),
        Err(cause) => found.warning(true, "the policy's nodes and partitions were not held against Slurm's", cause),
    }
    if survey.policy().admission.needs_credit {
        gaps::report(survey, &Billing::wanted(survey), &mut found);
    }
    found.0
}

/// The traps, errors first.
pub fn examine(survey: &Survey, rights: &Rights) -> Vec<Finding> {
    let mut found = Findings::default();
    let remedy = Rights::remedy(&rights.user);
    found.error(!rights.may_change_associations, "the agent's user may not change associations", &remedy);
    rights.hidden.iter().for_each(|cause| found.error(true, cause, &remedy));
    enforcement(survey, &mut found);
    let billing = Billing::wanted(survey);
    records(survey, &billing, &mut found);
    qos(survey, &mut found);
    if survey.policy().admission.needs_credit {
        counter(survey, &billing, &mut found);
        billing.partitions.iter().for_each(|on| weights(survey, &billing, on, &mut found));
    }
    found.0.sort_by_key(|finding| finding.gravity);
    found.0
}

fn enforcement(survey: &Survey, found: &mut Findings) {
    let conf = &survey.configuration;
    for (flag, effect) in [
        ("limits", "so no limit stops a job"),
        ("safe", "so a job starts without the credit to finish, and is killed when it runs out"),
        ("qos", "so users may take any QOS"),
    ] {
        let remedy = "set AccountingStorageEnforce=associations,limits,qos,safe";
        let trap = format!("AccountingStorageEnforce lacks {flag}, {effect}");
        found.error(!conf.lists("AccountingStorageEnforce", flag), trap, remedy);
    }
    let trap = "priority/basic counts no usage and ignores shares";
    found.error(conf.get("PriorityType") != "priority/multifactor", trap, "set PriorityType=priority/multifactor");
    let is_ignored = survey.pushes_priority() && conf.get("PriorityWeightAssoc") == "0";
    let remedy = "set PriorityWeightAssoc=10000 and PriorityWeightFairshare=0";
    found.error(is_ignored, "the priorities that the agent pushes have no weight", remedy);
    for partition in survey.uncapped_partitions() {
        let trap = format!("groups' node caps would hold on partition {}, so caps of 0 are not pushed", partition.name);
        let remedy = format!(
            "run `sacctmgr -i add qos {UNCAPPED_QOS} GrpTRES=node={UNCAPPED_NODES}`, and give it QOS={UNCAPPED_QOS}"
        );
        found.error(!survey.escapes_node_caps(partition), trap, remedy);
    }
}

fn records(survey: &Survey, billing: &Billing, found: &mut Findings) {
    let (conf, record) = (&survey.configuration, &survey.record);
    for name in billing.needed_tres() {
        let trap = format!("Slurm does not record {name}, so it is charged wrongly or not at all");
        found.error(!conf.lists("AccountingStorageTRES", &name), trap, format!("add {name} to AccountingStorageTRES"));
    }
    let trap = "AccountingStorageEnforce has nojobs, which keeps jobs out of sacct";
    found.error(conf.lists("AccountingStorageEnforce", "nojobs"), trap, "remove it");
    let mut priced = billing.partitions.iter().flat_map(|on| &on.rates).flat_map(|rate| rate.weights());
    let is_memory_free = !conf.allocates("mem") && priced.any(|weights| !weights.memory_gib.is_zero());
    let remedy = "set SelectTypeParameters=CR_Core_Memory, or take memory_gib out of the rates";
    found.error(is_memory_free, "Slurm allocates no memory, so the policy's price for it is never charged", remedy);
    for on in &billing.partitions {
        let name = &on.partition.name;
        let trap = format!("the policy has no rate for partition {name}, so its jobs stay unpriced");
        found.error(on.rates.is_empty(), trap, "add one to the policy");
    }
    let drops = conf.get("JobCompType") == "jobcomp/kafka" && !conf.lists("JobCompParams", "requeue_on_msg_timeout");
    let remedy = "add requeue_on_msg_timeout to JobCompParams";
    found.warning(drops, "Slurm discards its Kafka messages during a long outage", remedy);
    let age = conf.get("MinJobAge").trim_end_matches(" sec").parse::<u32>().unwrap_or(0);
    let trap = "slurmctld forgets ended jobs so soon that their credit may be handed out again until the next sweep";
    found.warning((1..MIN_JOB_AGE_SECONDS).contains(&age), trap, "set MinJobAge=300 or more");
    let differs = (record.now - survey.taken_at).abs() > MAX_CLOCK_DIFFERENCE_SECONDS;
    found.error(differs, "this machine's clock and the ledger's differ by over a minute", "set both by NTP");
    let is_stale = record.swept.is_none_or(|swept| record.now - swept.through > STALE_SWEEP_SECONDS);
    let trap = "the cluster was not swept in the last hour, so balances may lack jobs";
    found.warning(is_stale, trap, "run `hourbook-agent sweep`, or keep `hourbook-agent run` running");
}

fn qos(survey: &Survey, found: &mut Findings) {
    for name in survey.needed_qos() {
        let remedy = format!("run `sacctmgr -i add qos {name}`");
        found.error(
            survey.find_qos(name.as_str()).is_none(),
            format!("the policy's QOS {name} does not exist"),
            remedy,
        );
    }
    let is_prepaid = survey.policy().admission.needs_credit;
    for qos in &survey.qos {
        let (name, has) = (&qos.name, &qos.usage_factor);
        let modify = |setting: &str| format!("run `sacctmgr -i modify qos {name} set {setting}`");
        let trap = format!("QOS {name} has its own limit on billing-minutes, which takes the place of every account's");
        found.error(is_prepaid && qos.limits_billing, trap, modify("GrpTRESMins=billing=-1"));
        let trap = format!("QOS {name} has its own GrpJobs, so jobs queued in it get past freezes and gates");
        found.warning(qos.limits_jobs, trap, modify("GrpJobs=-1"));
        let factor = survey.policy().qos_factors.get(name.as_str()).copied().unwrap_or(Ratio::ONE);
        let differs = has.parse::<Decimal>().is_ok_and(|has| (has - factor.decimal()).abs() >= Decimal::new(1, 6));
        let trap = format!("QOS {name} has UsageFactor {has}, and the policy charges {factor} times");
        found.error(is_prepaid && differs, trap, modify(&format!("UsageFactor={}", usage_factor(factor))));
        let trap =
            format!("QOS {name} lacks UsageFactorSafe, so its jobs start or wait by their cost at the plain rate");
        found.error(is_prepaid && factor != Ratio::ONE && !qos.admits_by_factor, trap, modify(ADMIT_BY_FACTOR));
    }
}

fn counter(survey: &Survey, billing: &Billing, found: &mut Findings) {
    let conf = &survey.configuration;
    let decays = !matches!(conf.get("PriorityDecayHalfLife"), "" | "00:00:00");
    let trap = "Slurm's usage decays, which frees a little credit between passes and has each pass change every limit";
    found.warning(decays, trap, "set PriorityDecayHalfLife=0, and rank by --priority");
    let resets = !matches!(conf.get("PriorityUsageResetPeriod"), "" | "NONE");
    let trap = "Slurm resets its usage, which frees all spent credit until the next pass";
    found.warning(resets, trap, "set PriorityUsageResetPeriod=NONE");
    let present = Method::of(conf);
    let removal = present.flag().map(|flag| format!("remove {flag} from PriorityFlags"));
    let addition = billing.method.flag().map(|flag| format!("add {flag} to PriorityFlags"));
    let trap = match (present, billing.method) {
        (Method::Sum, _) => "Slurm adds a job's parts up, and the policy charges the largest",
        (_, Method::Sum) => "Slurm bills a job's largest part, and the policy adds the parts up",
        _ => "Slurm and the policy differ in whether GPUs are added to a job's largest part",
    };
    let remedy = Vec::from_iter(removal.into_iter().chain(addition)).join(", and ");
    found.error(
        present != billing.method,
        trap,
        format!("{remedy}; or make the policy's rates as `hourbook-agent policy` has them"),
    );
    let missing = billing.missing_scale();
    let scale = u64::from(survey.settings.scale) * missing;
    let trap = "weights have fractions, which Slurm drops: a job billed under 1 runs on no credit";
    found.error(
        missing > 1,
        trap,
        format!("use --scale {scale}, with the weights that `setup --scale {scale}` prints"),
    );
    let overruns = !matches!(conf.get("OverTimeLimit"), "" | "0 min");
    found.warning(overruns, "jobs may run past the time limit that their credit covered", "set OverTimeLimit=0");
}

fn weights(survey: &Survey, billing: &Billing, on: &PartitionBilling, found: &mut Findings) {
    let (name, settings, wanted) = (&on.partition.name, &on.partition.settings, on.weights.as_ref());
    if let Some(wanted) = wanted {
        let has = Weights::read(settings.get("TRESBillingWeights"), &survey.configuration);
        let is_free = wanted.is_free() && !on.rates.iter().any(|rate| billing.is_counted_by_gpus(rate));
        let effect = if is_free { "so its free jobs wait for credit" } else { "so credit stops the wrong jobs" };
        let trap = format!("the weights of partition {name} are not the policy's, {effect}");
        found.error(has.as_ref() != Some(wanted), trap, format!("give it TRESBillingWeights=\"{wanted}\""));
    }
    let is_off = on.rates.first().is_some_and(|rate| {
        !rate.billing.is_zero() && rate.billing.exact() != Exact::new(1, survey.settings.scale.into())
    });
    let trap = format!("on partition {name} a billing-hour costs another part of an SU than --scale says");
    found.error(is_off, trap, "make the rate's `billing` 1 divided by --scale");
    // Slurm holds such a job to its limit on minutes as if it were endless, whatever the partition's MaxTime.
    let trap = format!("a job without a time limit waits for ever on partition {name}, as no credit covers it");
    found.warning(billing.needs_default_time(on), trap, "give it a DefaultTime");
}
