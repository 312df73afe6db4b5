//! Where the policy's `[admission]` no longer describes Slurm, so that quotes and the submit hook go wrong.

use hourbook_types::{
    Ratio,
    policy::{Admission, NodeShape, PartitionRules, Policy},
};

use super::Findings;
use crate::{
    billing::{Billing, Method, Weights},
    draft::{Cluster, Entry, of_partition, of_shape},
    setup::usage_factor,
    survey::Survey,
};

const REMEDY: &str = "take it from what `hourbook-agent policy` prints, or change Slurm";
/// Without these a quote is too low. The other keys may be left out, or be stricter than Slurm, on purpose.
const OF_COUNTS: [&str; 5] =
    ["threads_per_core", "default_cores_per_gpu", "whole_nodes", "one_task_per_core", "most_memory_per_cpu_mib"];

struct Comparison<'a> {
    policy: &'a Policy,
    /// A policy that names its release of Slurm claims to describe it, as a draft does, and is held to all of it.
    is_draft: bool,
}

pub fn report(survey: &Survey, cluster: &Cluster, found: &mut Findings) {
    let (policy, slurm) = (survey.policy(), cluster.admission());
    let (own, is_only_cluster) = (&policy.admission, !survey.record.shares_credit);
    let comparison = Comparison { policy, is_draft: own.slurm_release.is_some() };
    let mut differences = Vec::new();
    if comparison.is_draft {
        differences.extend(of_cluster(own, &slurm, is_only_cluster));
    }
    for in_slurm in &slurm.partitions {
        differences.extend(comparison.of_partition(in_slurm, &slurm));
    }
    differences.into_iter().for_each(|difference| found.warning(true, difference, REMEDY));
    cluster.unfollowed().into_iter().for_each(|what| found.warning(true, what, "tell your users, or change Slurm"));
    // Under a prepaid policy, prices that differ defeat the limits, and are found with the traps.
    if comparison.is_draft && !own.needs_credit {
        of_prices(survey, cluster).into_iter().for_each(|difference| found.warning(true, difference, REMEDY));
    }
}

fn of_prices(survey: &Survey, cluster: &Cluster) -> Vec<String> {
    let (billing, configuration) = (Billing::wanted(survey), &survey.configuration);
    let mut found = vec![difference("the flag for billing", Method::of(configuration).flag(), billing.method.flag())];
    for on in billing.partitions.iter().filter(|on| on.weights.is_some()) {
        let has = Weights::read(on.partition.settings.get("TRESBillingWeights"), configuration);
        found.push(difference(
            &format!("TRESBillingWeights of partition {}", on.partition.name),
            has,
            on.weights.as_ref(),
        ));
    }
    for (name, factor) in cluster.qos_factors() {
        let charged = survey.policy().qos_factors.get(&name).copied().unwrap_or(Ratio::ONE);
        found.push(difference(&format!("the factor of QOS {name}"), Some(factor), Some(usage_factor(charged))));
    }
    found.into_iter().flatten().collect()
}

fn difference(what: &str, in_slurm: Option<impl ToString>, in_policy: Option<impl ToString>) -> Option<String> {
    let [in_slurm, in_policy] = [in_slurm.map(|it| it.to_string()), in_policy.map(|it| it.to_string())];
    let shown = |value: &Option<String>| value.clone().unwrap_or("none".into());
    (in_slurm != in_policy)
        .then(|| format!("{what} is {} in Slurm, and {} in the policy", shown(&in_slurm), shown(&in_policy)))
}

fn of_cluster(own: &Admission, slurm: &Admission, is_only_cluster: bool) -> Vec<String> {
    let mut found = vec![
        difference("the release", slurm.slurm_release.as_ref(), own.slurm_release.as_ref()),
        difference("the default partition", slurm.default_partition.as_ref(), own.default_partition.as_ref()),
    ];
    for name in own.qos.keys().chain(slurm.qos.keys().filter(|name| !own.qos.contains_key(*name))) {
        let [in_slurm, in_policy] = [slurm, own].map(|it| it.qos.get(name).and_then(|rules| rules.most_hours));
        found.push(difference(&format!("most_hours of QOS {name}"), in_slurm, in_policy));
    }
    let named = own.partitions.iter().flat_map(|rules| &rules.names).filter(|_| is_only_cluster);
    let gone = named.filter(|name| slurm.rules_of(Some(name.as_str())).is_none());
    found.extend(gone.map(|name| Some(format!("the policy has partition {name}, and Slurm does not"))));
    found.into_iter().flatten().collect()
}

impl Comparison<'_> {
    fn matters(&self, in_slurm: &Entry, in_policy: &Entry) -> bool {
        let prices_memory =
            || self.policy.rates.iter().flat_map(|rate| rate.weights()).any(|it| !it.memory_gib.is_zero());
        let bears_on_cost =
            OF_COUNTS.contains(&in_slurm.key) || in_slurm.key.starts_with("default_memory") && prices_memory();
        in_slurm.value != in_policy.value && (self.is_draft || bears_on_cost && in_slurm.value.is_some())
    }

    fn differences<'a>(&self, in_slurm: &'a [Entry], in_policy: &'a [Entry]) -> Vec<(&'a Entry, &'a Entry)> {
        in_slurm.iter().zip(in_policy).filter(|(in_slurm, in_policy)| self.matters(in_slurm, in_policy)).collect()
    }

    fn of_partition(&self, in_slurm: &PartitionRules, slurm: &Admission) -> Vec<String> {
        let (name, own, unstated) = (&in_slurm.names[0], &self.policy.admission, PartitionRules::default());
        let rules = own.rules_of(Some(name.as_str())).unwrap_or(&unstated);
        let told = |what: &str, (in_slurm, in_policy): (&Entry, &Entry)| {
            let what = format!("{} ({}) of {what}", in_slurm.key, in_slurm.source);
            difference(&what, in_slurm.value.as_ref(), in_policy.value.as_ref())
        };
        let (theirs, ours) = (of_partition(in_slurm), of_partition(rules));
        let differences = self.differences(&theirs, &ours).into_iter();
        let mut found = Vec::from_iter(differences.filter_map(|pair| told(&format!("partition {name}"), pair)));

        let shapes = |admission: &Admission, rules: &PartitionRules| {
            Vec::from_iter(
                rules.nodes.iter().filter_map(|name| Some((name.clone(), of_shape(admission.nodes.get(name)?)))),
            )
        };
        let (theirs, ours, unknown) = (shapes(slurm, in_slurm), shapes(own, rules), of_shape(&NodeShape::default()));
        for (nodes, shape) in &theirs {
            let candidates = ours.iter().map(|(_, ours)| self.differences(shape, ours));
            let nearest = candidates.min_by_key(Vec::len).unwrap_or_else(|| self.differences(shape, &unknown));
            found.extend(
                nearest.into_iter().filter_map(|pair| told(&format!("the nodes {nodes} in partition {name}"), pair)),
            );
        }
        if self.is_draft && ours.len() > theirs.len() {
            let gone = ours
                .iter()
                .filter(|(_, ours)| theirs.iter().all(|(_, shape)| !self.differences(shape, ours).is_empty()));
            found.extend(gone.map(|(nodes, _)| {
                format!("the policy has nodes {nodes} in partition {name}, and Slurm has none like them")
            }));
        }
        found
    }
}
