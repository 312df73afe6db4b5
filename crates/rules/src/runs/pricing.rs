//! The price of what a run was allocated: computed exactly, and rounded once.

use std::collections::BTreeSet;

use hourbook_types::{Day, Figure, HOUR_SECONDS, Label, Policy, RunRecord, Su, Text, hosts, policy::Rate};

use crate::runs::{Run, Status};

/// Why a run has no price.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Unpriced {
    #[error("no rate in the policy fits its partition, QOS and GPU types")]
    NoRate,
    #[error("it names several partitions, whose prices differ; sacct says where it ran")]
    PartitionsDisagree,
    #[error("its rate needs a count of GPUs, nodes, memory or billing that no report gave")]
    CountMissing,
    #[error("it would cost over 10^12 SU")]
    TooDear,
}

/// Why the policy charges nothing for a run, whatever it was allocated.
pub fn waiver(policy: &Policy, run: &RunRecord, day: Day) -> Option<&'static str> {
    let is_waived =
        |state: &Text| policy.waived_states.iter().any(|waived| waived.as_str().eq_ignore_ascii_case(state.as_str()));
    if policy.charging_starts.is_some_and(|first| day < first) {
        Some("it started before the policy's charging_starts")
    } else {
        run.state.as_ref().is_some_and(is_waived).then_some("the policy waives runs that end in its state")
    }
}

/// Gives untyped GPUs the type of the nodes they are on, if the policy names one type for all that it knows of them.
pub fn type_gpus(policy: &Policy, run: &mut RunRecord) {
    let is_untyped = !policy.gpu_nodes.is_empty() && run.gpu_count() > 0 && run.gpu_types.is_empty();
    let Some(nodes) = run.node_list.as_ref().filter(|_| is_untyped).and_then(|list| hosts::expand(list.as_str()))
    else {
        return;
    };
    let nodes: BTreeSet<String> = nodes.into_iter().collect();
    let mut types = policy.gpu_nodes.iter().filter(|(_, lists)| {
        lists.iter().filter_map(|list| hosts::expand(list.as_str())).flatten().any(|node| nodes.contains(&node))
    });
    if let (Some((gpu_type, _)), None) = (types.next(), types.next()) {
        run.gpu_types.insert(gpu_type.clone(), run.gpu_count());
    }
}

/// What a booked run that has ended would cost under `policy`.
pub fn value_under(policy: &Policy, run: &Run) -> (Status, Su) {
    let mut facts = run.facts.clone();
    type_gpus(policy, &mut facts);
    price(policy, &facts, run.booked.day, facts.elapsed_seconds)
        .map_or((Status::Unpriced, Su::ZERO), |su| (Status::Charged, su))
}

/// What `seconds` of the run's allocation cost, for a run that starts on `day`.
pub fn price(policy: &Policy, run: &RunRecord, day: Day, seconds: u32) -> Result<Su, Unpriced> {
    if waiver(policy, run, day).is_some() {
        return Ok(Su::ZERO);
    }
    let Some(partitions) = &run.partition else { return price_on(policy, run, None, seconds) };
    let mut prices = partitions.as_str().split(',').map(|name| price_on(policy, run, Some(name.trim()), seconds));
    let first = prices.next().unwrap_or(Err(Unpriced::NoRate));
    if prices.all(|other| other == first) { first } else { Err(Unpriced::PartitionsDisagree) }
}

fn price_on(policy: &Policy, run: &RunRecord, partition: Option<&str>, seconds: u32) -> Result<Su, Unpriced> {
    let rate = policy.rates.iter().find(|rate| fits(rate, run, partition)).ok_or(Unpriced::NoRate)?;
    let counts_missing = (run.nodes.is_none() && !rate.node.is_zero())
        || (run.gpus.is_none() && !(rate.memory_gib.is_zero() && rate.billing.is_zero()));
    if counts_missing {
        return Err(Unpriced::CountMissing);
    }
    exact_price(terms(rate, run), factors(policy, rate, run), seconds).ok_or(Unpriced::TooDear)
}

fn fits(rate: &Rate, run: &RunRecord, partition: Option<&str>) -> bool {
    let names_partition = |name: &str| rate.partitions.iter().any(|listed| listed.as_str().eq_ignore_ascii_case(name));
    (rate.partitions.is_empty() || partition.is_some_and(names_partition))
        && (rate.qos.is_empty() || run.qos.as_ref().is_some_and(|qos| rate.qos.contains(qos)))
        && (rate.clusters.is_empty() || rate.clusters.contains(&run.cluster))
        && (rate.gpu.is_some()
            || rate.gpu_types.is_empty()
            || run.gpus_by_type().all(|(name, _)| rate.gpu_types.contains_key(name)))
}

/// So many of one thing at so many SU an hour.
struct Term<'a> {
    unit: &'static str,
    gpu_type: Option<&'a Label>,
    each: Figure,
    /// In 1,024ths, since memory is priced by the GiB and counted in MiB.
    parts: i128,
}

const PARTS: i128 = 1_024;

fn terms<'a>(rate: &'a Rate, run: &'a RunRecord) -> impl Iterator<Item = Term<'a>> {
    let whole = |unit, gpu_type, each, count: u64| Term { unit, gpu_type, each, parts: i128::from(count) * PARTS };
    let gpus = run.gpus_by_type().map(move |(name, count)| {
        whole("GPU", Some(name), rate.gpu_types.get(name).copied().or(rate.gpu).unwrap_or(Figure::ZERO), count.into())
    });
    let others = [
        whole("node", None, rate.node, run.nodes.unwrap_or(0).into()),
        Term { unit: "GiB", gpu_type: None, each: rate.memory_gib, parts: run.memory_mib.unwrap_or(0).into() },
        whole("billing", None, rate.billing, run.billing.unwrap_or(0)),
    ];
    [whole("core", None, rate.core, run.cpus.into())].into_iter().chain(gpus).chain(others)
}

/// The rate's own, and that of the QOS.
fn factors(policy: &Policy, rate: &Rate, run: &RunRecord) -> [Option<Figure>; 2] {
    [rate.factor, run.qos.as_ref().and_then(|qos| policy.qos_factors.get(qos)).copied()]
}

fn exact_price<'a>(
    mut terms: impl Iterator<Item = Term<'a>>,
    factors: [Option<Figure>; 2],
    seconds: u32,
) -> Option<Su> {
    let mut numerator =
        terms.try_fold(0_i128, |sum, term| sum.checked_add(term.each.millionths().checked_mul(term.parts)?))?;
    let mut denominator = PARTS * i128::from(HOUR_SECONDS);
    for (above, below) in factors.into_iter().flatten().map(Figure::fraction) {
        numerator = numerator.checked_mul(above)?;
        denominator *= below;
    }
    Su::from_ratio(numerator.checked_mul(seconds.into())?, denominator)
}

/// The sum that [`price`] works out, for people: `(4 core × 1 + 2 GPU a100 × 32) SU/h × 2 (QOS high) × 900 s / 3600`.
pub fn arithmetic(policy: &Policy, run: &RunRecord, day: Day, seconds: u32) -> String {
    let amount = match (waiver(policy, run, day), price(policy, run, day, seconds)) {
        (Some(waiver), _) => return format!("nothing, because {waiver}"),
        (_, Err(unpriced)) => return format!("no price, because {unpriced}"),
        (_, Ok(amount)) => amount,
    };
    let partition = run.partition.as_ref().and_then(|names| names.as_str().split(',').next()).map(str::trim);
    let Some(rate) = policy.rates.iter().find(|rate| fits(rate, run, partition)) else { return String::new() };
    let priced = terms(rate, run).filter(|term| !term.each.is_zero() && term.parts > 0).map(|term| {
        let gpu_type =
            term.gpu_type.filter(|name| **name != Label::UNTYPED).map_or(String::new(), |name| format!(" {name}"));
        format!("{} {}{gpu_type} × {}", term.parts as f64 / PARTS as f64, term.unit, term.each)
    });
    let hourly = priced.reduce(|sum, term| format!("{sum} + {term}")).unwrap_or("0".into());
    let qos = run.qos.as_ref().map_or(String::new(), |qos| format!("QOS {qos}"));
    let named = factors(policy, rate, run).into_iter().zip(["the rate's factor", &qos]);
    let times: String = named.filter_map(|(factor, name)| Some(format!(" × {} ({name})", factor?))).collect();
    format!("({hourly}) SU/h{times} × {seconds} s / 3600 = {amount} SU")
}
