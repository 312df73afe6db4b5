//! The price of what a run was allocated: computed exactly, and rounded once.

use std::collections::BTreeSet;

use hourbook_types::{
    Day, Exact, HOUR_SECONDS, Label, Policy, Ratio, RunRecord, Su, Text, Unit, hosts,
    policy::{Rate, Rounding, Weights},
};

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
    #[error("its rate prices a TRES whose count could not be read; import it again from sacct")]
    TresUnreadable,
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Priced {
    pub amount: Su,
    pub unit: Unit,
}

impl Priced {
    /// For a run that has no price, or none yet.
    pub fn nothing(policy: &Policy) -> Self {
        Self { amount: Su::ZERO, unit: policy.first_unit() }
    }
}

/// What a booked run that has ended would cost under `policy`.
pub fn value_under(policy: &Policy, run: &Run) -> (Status, Priced) {
    let mut facts = run.facts.clone();
    type_gpus(policy, &mut facts);
    value(policy, price(policy, &facts, run.booked.day, facts.elapsed_seconds))
}

/// Of a run that has ended.
pub(crate) fn value(policy: &Policy, price: Result<Priced, Unpriced>) -> (Status, Priced) {
    match price {
        Ok(priced) => (Status::Charged, priced),
        Err(_) => (Status::Unpriced, Priced::nothing(policy)),
    }
}

/// What `seconds` of the run's allocation cost, for a run that starts on `day`.
pub fn price(policy: &Policy, run: &RunRecord, day: Day, seconds: u32) -> Result<Priced, Unpriced> {
    let priced = price_as_reported(policy, run, day, seconds)?;
    // A run must not be free only because no report has counted its GPUs.
    let with_a_gpu = || price_as_reported(policy, &RunRecord { gpus: Some(1), ..run.clone() }, day, seconds);
    if priced.amount.is_zero() && run.gpus.is_none() && with_a_gpu() != Ok(priced) {
        return Err(Unpriced::CountMissing);
    }
    Ok(priced)
}

/// GPUs that no report has counted cost nothing.
pub(crate) fn price_as_reported(policy: &Policy, run: &RunRecord, day: Day, seconds: u32) -> Result<Priced, Unpriced> {
    if waiver(policy, run, day).is_some() {
        let unit = rate_of(policy, run).map_or_else(|| policy.first_unit(), |rate| rate.unit);
        return Ok(Priced { amount: Su::ZERO, unit });
    }
    let Some(partitions) = &run.partition else { return price_on(policy, run, None, seconds) };
    let mut prices = partitions.as_str().split(',').map(|name| price_on(policy, run, Some(name.trim()), seconds));
    let first = prices.next().unwrap_or(Err(Unpriced::NoRate));
    if prices.all(|other| other == first) { first } else { Err(Unpriced::PartitionsDisagree) }
}

/// The one that fits it on the first of its partitions.
pub fn rate_of<'a>(policy: &'a Policy, run: &RunRecord) -> Option<&'a Rate> {
    let partition = run.partition.as_ref().and_then(|names| names.as_str().split(',').next()).map(str::trim);
    policy.rates.iter().find(|rate| fits(rate, run, partition))
}

fn price_on(policy: &Policy, run: &RunRecord, partition: Option<&str>, seconds: u32) -> Result<Priced, Unpriced> {
    let rate = policy.rates.iter().find(|rate| fits(rate, run, partition)).ok_or(Unpriced::NoRate)?;
    check_counts(rate, run)?;
    let hours = Exact::new(seconds_charged(rate, run, seconds).into(), HOUR_SECONDS.into());
    let times = factors(policy, rate, run).into_iter().flatten().fold(hours, |so_far, factor| so_far * factor.exact());
    let amount = (hourly(rate, run) * times).su().ok_or(Unpriced::TooDear)?;
    let draws_on_nothing = amount.is_zero() && rate.unit.is_su() && rate.is_free();
    Ok(if draws_on_nothing { Priced::nothing(policy) } else { Priced { amount, unit: rate.unit } })
}

/// A run whose nodes are not known fits a rate by size, and then lacks a count.
fn fits(rate: &Rate, run: &RunRecord, partition: Option<&str>) -> bool {
    let names_partition = |name: &str| rate.partitions.iter().any(|listed| listed.as_str().eq_ignore_ascii_case(name));
    let prices_gpus =
        |it: Weights| it.takes_any_gpu() || run.gpus_by_type().all(|(name, _)| it.gpu_types.contains_key(name));
    (rate.partitions.is_empty() || partition.is_some_and(names_partition))
        && (rate.qos.is_empty() || run.qos.as_ref().is_some_and(|qos| rate.qos.contains(qos)))
        && (rate.clusters.is_empty() || rate.clusters.contains(&run.cluster))
        && (rate.accounts.is_empty() || rate.accounts.iter().any(|pattern| pattern.fits(run.account_or_none())))
        && rate.from_nodes.zip(run.nodes).is_none_or(|(least, nodes)| nodes >= least)
        && prices_gpus(rate.summed())
        && rate.compared().is_none_or(prices_gpus)
}

fn check_counts(rate: &Rate, run: &RunRecord) -> Result<(), Unpriced> {
    let needs_nodes = || rate.from_nodes.is_some_and(|least| least > 1) || rate.weights().any(|it| !it.node.is_zero());
    let needs_tres = || {
        rate.weights().any(|it| !(it.memory_gib.is_zero() && it.billing.is_zero() && it.tres.is_empty()))
            || rate.compared().is_some_and(|it| it.gpu.is_some() || !it.gpu_types.is_empty())
    };
    if run.nodes.is_none() && needs_nodes() || run.gpus.is_none() && needs_tres() {
        return Err(Unpriced::CountMissing);
    }
    let is_unread = |it: Weights| it.tres.iter().any(|(name, each)| !each.is_zero() && run.count_of(name).is_none());
    if !run.tres.is_empty() && rate.weights().any(is_unread) { Err(Unpriced::TresUnreadable) } else { Ok(()) }
}

/// The least time is the whole job's, so only the last part of a resized one makes it up.
fn seconds_charged(rate: &Rate, run: &RunRecord, seconds: u32) -> u32 {
    let least = rate.least_minutes.filter(|_| !run.is_resizing()).map_or(0, |minutes| minutes.saturating_mul(60));
    seconds.max(least.saturating_sub(run.earlier_seconds.unwrap_or(0)))
}

/// So many of one thing at so much an hour.
struct Term<'a> {
    thing: &'a str,
    gpu_type: Option<&'a Label>,
    each: Ratio,
    count: u64,
    /// Memory is priced by the GiB and counted in MiB.
    per: u32,
}

impl Term<'_> {
    fn hourly(&self) -> Exact {
        self.each.exact() * Exact::new(self.count.into(), self.per.into())
    }

    fn in_words(&self) -> String {
        let typed = self.gpu_type.filter(|name| **name != Label::UNTYPED).map_or(String::new(), |it| format!(" {it}"));
        format!("{} {}{typed} × {}", self.count as f64 / f64::from(self.per), self.thing, self.each)
    }
}

/// Those that cost anything.
fn terms<'a>(weights: Weights<'a>, run: &'a RunRecord) -> impl Iterator<Item = Term<'a>> {
    let whole = |thing, each, count| Term { thing, gpu_type: None, each, count, per: 1 };
    let gpus = (run.gpus_by_type())
        .map(move |(name, count)| Term { gpu_type: Some(name), ..whole("GPU", weights.of_gpu(name), count.into()) });
    let others = [
        whole("node", weights.node, run.nodes.unwrap_or(0).into()),
        Term { per: 1_024, ..whole("GiB", weights.memory_gib, run.memory_mib.unwrap_or(0)) },
        whole("billing", weights.billing, run.billing.unwrap_or(0)),
    ];
    let tres =
        weights.tres.iter().map(move |(name, each)| whole(name.as_str(), *each, run.count_of(name).unwrap_or(0)));
    let all = [whole("core", weights.core, run.cpus.into())].into_iter().chain(gpus).chain(others).chain(tres);
    all.filter(|term| !term.each.is_zero() && term.count > 0)
}

fn hourly(rate: &Rate, run: &RunRecord) -> Exact {
    let mut sum: Exact = terms(rate.summed(), run).map(|term| term.hourly()).sum();
    if let Some(weights) = rate.compared() {
        let gpus = terms(weights, run).filter(|term| term.gpu_type.is_some()).map(|term| term.hourly()).sum();
        sum = sum + terms(weights, run).map(|term| term.hourly()).fold(gpus, Exact::max);
    }
    match rate.round {
        Some(Rounding::Up) => sum.ceil(),
        Some(Rounding::Down) => sum.floor(),
        None => sum,
    }
}

/// The rate's own, and that of the QOS.
fn factors(policy: &Policy, rate: &Rate, run: &RunRecord) -> [Option<Ratio>; 2] {
    [rate.factor, run.qos.as_ref().and_then(|qos| policy.qos_factors.get(qos)).copied()]
}

/// The sum that [`price`] works out, for people: `(4 core × 1 + 2 GPU a100 × 32) SU/h × 2 (QOS high) × 900 s / 3600`.
pub fn arithmetic(policy: &Policy, run: &RunRecord, day: Day, seconds: u32) -> String {
    let Priced { amount, unit } = match (waiver(policy, run, day), price(policy, run, day, seconds)) {
        (Some(waiver), _) => return format!("nothing, because {waiver}"),
        (_, Err(unpriced)) => return format!("no price, because {unpriced}"),
        (_, Ok(priced)) => priced,
    };
    let Some(rate) = rate_of(policy, run) else { return String::new() };
    let largest = rate.compared().into_iter().flat_map(|weights| terms(weights, run)).fold(None, |so_far, term| {
        let words = term.in_words();
        let is_gpu = term.gpu_type.is_some();
        Some(match so_far {
            Some((list, was_gpu)) => (format!("{list}{} {words}", if was_gpu && is_gpu { " +" } else { "," }), is_gpu),
            None => (words, is_gpu),
        })
    });
    let largest = largest.map(|(list, _)| format!("the largest of [{list}]"));
    let sum = largest.into_iter().chain(terms(rate.summed(), run).map(|term| term.in_words()));
    let mut sum = sum.reduce(|sum, term| format!("{sum} + {term}")).unwrap_or("0".into());
    sum.extend(rate.round.zip(hourly(rate, run).su()).map(|(way, whole)| format!(", rounded {way} to {whole}")));
    let qos = run.qos.as_ref().map_or(String::new(), |qos| format!("QOS {qos}"));
    let named = factors(policy, rate, run).into_iter().zip(["the rate's factor", &qos]);
    let times: String = named.filter_map(|(factor, name)| Some(format!(" × {} ({name})", factor?))).collect();
    let charged = seconds_charged(rate, run, seconds);
    let least = if charged > seconds { " (the least time)" } else { "" };
    format!("({sum}) {unit}/h{times} × {charged} s{least} / 3600 = {amount} {unit}")
}
