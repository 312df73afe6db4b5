//! The policy's part of a snapshot.

use hourbook_types::{
    Day, Label, Policy, Ratio, Unit,
    policy::{Admission, PastAllocation, Rate, Weights},
};

use super::line::Line;
use crate::{
    controls::units_of_jobs,
    quote::{cores::Layout, limits::whole_minutes},
};

/// The lowest that holds the policy's prices. A hook refuses a later one than it knows, which it would misread.
pub(super) fn version(policy: &Policy) -> u32 {
    let is_plain = |ratio: &Ratio| 1_000_000 % ratio.fraction().1 == 0;
    let fits_first = |rate: &Rate| {
        let numbers = [&rate.core, &rate.node, &rate.memory_gib, &rate.billing].into_iter();
        numbers.chain(&rate.gpu).chain(&rate.factor).chain(rate.gpu_types.values()).all(is_plain)
            && rate.unit.is_su()
            && rate.accounts.is_empty()
            && rate.tres.is_empty()
            && rate.largest.is_none()
            && rate.round.is_none()
            && rate.from_nodes.or(rate.least_minutes).is_none()
    };
    if policy.rates.iter().all(fits_first) && policy.qos_factors.values().all(is_plain) { 1 } else { 2 }
}

pub(super) fn lines(policy: &Policy, cluster: &Label, day: Day) -> String {
    let (mut text, window) = (String::new(), &policy.fairshare.window);
    Line::begin(&mut text, "terms")
        .each("default_partition", &policy.admission.default_partition)
        .flag("needs_credit", policy.admission.needs_credit)
        .flag("is_free", policy.charging_starts.is_some_and(|first| day < first))
        .one("minutes_without_limit", policy.holds.hours_without_limit.saturating_mul(60))
        .each("kinds", policy.kinds.keys())
        .flag("only_more_tasks", Layout::possible(&policy.admission) == [Layout::MoreTasks])
        .flag("only_wider_tasks", Layout::possible(&policy.admission) == [Layout::WiderTasks])
        .end();
    Line::begin(&mut text, "window")
        .one("days", window.days)
        .each("uncounted_partitions", &window.uncounted_partitions)
        .flag("stops", window.past_allocation == PastAllocation::Stops)
        .each("low_qos", window.low_qos.iter().filter(|_| window.past_allocation == PastAllocation::LowQos))
        .end();
    write_prices(&mut text, policy, cluster);
    write_admission(&mut text, &policy.admission);
    text
}

/// The keys of a rate's `largest` begin with `prefix`.
fn with_weights<'a>(line: Line<'a>, prefix: &str, weights: Weights) -> Line<'a> {
    let key = |name: &str| format!("{prefix}{name}");
    let priced = |(name, price): (&Label, &Ratio)| format!("{name}={price}");
    line.one(&key("core"), weights.core)
        .each(&key("gpu"), weights.gpu)
        .each(&key("gpu_types"), weights.gpu_types.iter().map(priced))
        .one(&key("node"), weights.node)
        .one(&key("memory_gib"), weights.memory_gib)
        .one(&key("billing"), weights.billing)
        .each(&key("tres"), weights.tres.iter().map(priced))
}

fn write_prices(text: &mut String, policy: &Policy, cluster: &Label) {
    let units = units_of_jobs(policy);
    for rate in policy.rates.iter().filter(|rate| rate.clusters.is_empty() || rate.clusters.contains(cluster)) {
        let line = Line::begin(text, "rate")
            .each("partitions", &rate.partitions)
            .each("qos", &rate.qos)
            .each("accounts", &rate.accounts)
            .each("from_nodes", rate.from_nodes)
            // Rates may spell one unit differently, and the hook compares bytes.
            .each("unit", units.iter().find(|unit| **unit == rate.unit).copied().and_then(Unit::named));
        let parts = ["", "largest_"].into_iter().zip(rate.weights());
        parts
            .fold(line, |line, (prefix, weights)| with_weights(line, prefix, weights))
            .each("round", rate.round)
            .each("factor", rate.factor)
            .each("least_minutes", rate.least_minutes)
            .end();
    }
    for (name, factor) in &policy.qos_factors {
        Line::begin(text, "qos_factor").one("name", name).one("factor", factor).end();
    }
}

fn write_admission(text: &mut String, admission: &Admission) {
    for (name, shape) in &admission.nodes {
        Line::begin(text, "node")
            .one("name", name)
            .each("cores", shape.cores)
            .each("threads_per_core", shape.threads_per_core)
            .each("memory_gib", shape.memory_gib)
            .each("memory_mib", shape.memory_mib)
            .each("gpus", shape.gpus)
            .each("gpu_type", &shape.gpu_type)
            .each("gpu_types", shape.gpu_types.iter().map(|(name, count)| format!("{name}={count}")))
            .each("tres", shape.tres.iter().map(|(name, count)| format!("{name}={count}")))
            .each("features", shape.features.iter().chain(&shape.gpu_type))
            .each("default_cores_per_gpu", shape.default_cores_per_gpu)
            .each("least_cores_per_gpu", shape.least_cores_per_gpu)
            .each("most_cores_per_gpu", shape.most_cores_per_gpu)
            .flag("bundled", shape.bundled)
            .end();
    }
    for rules in &admission.partitions {
        Line::begin(text, "partition")
            .each("names", &rules.names)
            .each("nodes", &rules.nodes)
            .flag("whole_nodes", rules.whole_nodes)
            .flag("one_task_per_core", rules.one_task_per_core)
            .each("default_gpu_type", &rules.default_gpu_type)
            .each("default_memory_per_cpu_mib", rules.default_memory_per_cpu_mib)
            .each("default_memory_per_node_mib", rules.default_memory_per_node_mib)
            .each("default_memory_per_gpu_mib", rules.default_memory_per_gpu_mib)
            .each("most_memory_per_cpu_mib", rules.most_memory_per_cpu_mib)
            .each("most_minutes", rules.most_hours.map(whole_minutes))
            .each("default_minutes", rules.default_hours.map(whole_minutes))
            .each("most_nodes", rules.most_nodes)
            .each("most_nodes_per_user", rules.most_nodes_per_user)
            .each("kinds", &rules.kinds)
            .each("refused_kinds", &rules.refused_kinds)
            .each("least_factor", rules.least_factor)
            .end();
    }
    for (name, targets) in &admission.routes {
        Line::begin(text, "route").one("name", name).each("partitions", targets).end();
    }
    for (name, rules) in &admission.qos {
        Line::begin(text, "qos")
            .one("name", name)
            .flag("needs_approval", rules.needs_approval)
            .each("factor_over", rules.factor_over)
            .each("most_minutes", rules.most_hours.map(whole_minutes))
            .end();
    }
}
