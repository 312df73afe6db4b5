//! The price of what a run was allocated: computed exactly, and rounded once.

use crate::{
    amount::{Figure, Su},
    calendar::{Day, HOUR_SECONDS},
    policy::{Policy, Rate},
    report::Report,
};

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

/// What `seconds` of the run's allocation cost, for a run that starts on `day`.
pub fn price(policy: &Policy, run: &Report, day: Day, seconds: u32) -> Result<Su, Unpriced> {
    let waived = run.state.as_ref().is_some_and(|state| {
        policy.waived_states.iter().any(|waived| waived.as_str().eq_ignore_ascii_case(state.as_str()))
    });
    if waived || policy.charging_starts.is_some_and(|first| day < first) {
        return Ok(Su::ZERO);
    }
    let Some(partitions) = &run.partition else { return price_on(policy, run, None, seconds) };
    let mut prices = partitions.as_str().split(',').map(|name| price_on(policy, run, Some(name.trim()), seconds));
    let first = prices.next().unwrap_or(Err(Unpriced::NoRate));
    if prices.all(|other| other == first) { first } else { Err(Unpriced::PartitionsDisagree) }
}

fn price_on(policy: &Policy, run: &Report, partition: Option<&str>, seconds: u32) -> Result<Su, Unpriced> {
    let rate = policy.rates.iter().find(|rate| fits(rate, run, partition)).ok_or(Unpriced::NoRate)?;
    let counts_missing = (run.nodes.is_none() && !rate.node.is_zero())
        || (run.gpus.is_none() && !(rate.memory_gib.is_zero() && rate.billing.is_zero()));
    if counts_missing {
        return Err(Unpriced::CountMissing);
    }
    let qos_factor = run.qos.as_ref().and_then(|qos| policy.qos_factors.get(qos)).copied();
    exact_price(rate, [rate.factor, qos_factor], run, seconds).ok_or(Unpriced::TooDear)
}

fn fits(rate: &Rate, run: &Report, partition: Option<&str>) -> bool {
    let names_partition = |name: &str| rate.partitions.iter().any(|listed| listed.as_str().eq_ignore_ascii_case(name));
    (rate.partitions.is_empty() || partition.is_some_and(names_partition))
        && (rate.qos.is_empty() || run.qos.as_ref().is_some_and(|qos| rate.qos.contains(qos)))
        && (rate.clusters.is_empty() || rate.clusters.contains(&run.cluster))
        && (rate.gpu.is_some()
            || rate.gpu_types.is_empty()
            || run.gpus_by_type().all(|(name, _)| rate.gpu_types.contains_key(name)))
}

fn exact_price(rate: &Rate, factors: [Option<Figure>; 2], run: &Report, seconds: u32) -> Option<Su> {
    const MIB_IN_GIB: i128 = 1_024;
    let gpus = run.gpus_by_type().map(|(name, count)| {
        (rate.gpu_types.get(name).copied().or(rate.gpu).unwrap_or(Figure::ZERO), u64::from(count))
    });
    let others = [
        (rate.core, run.cpus.into()),
        (rate.node, run.nodes.unwrap_or(0).into()),
        (rate.billing, run.billing.unwrap_or(0)),
    ];
    let mut numerator = rate.memory_gib.millionths().checked_mul(run.memory_mib.unwrap_or(0).into())?;
    for (each, count) in gpus.chain(others) {
        numerator = numerator.checked_add(each.millionths().checked_mul(i128::from(count) * MIB_IN_GIB)?)?;
    }
    let mut denominator = MIB_IN_GIB * i128::from(HOUR_SECONDS);
    for (above, below) in factors.into_iter().flatten().map(Figure::fraction) {
        numerator = numerator.checked_mul(above)?;
        denominator *= below;
    }
    Su::from_ratio(numerator.checked_mul(seconds.into())?, denominator)
}
