//! The policy's part of a snapshot.

use hourbook_types::{
    Day, Label, Policy,
    policy::{Admission, PastAllocation},
};

use super::line::Line;
use crate::quote::limits::whole_minutes;

pub(super) fn lines(policy: &Policy, cluster: &Label, day: Day) -> String {
    let (mut text, window) = (String::new(), &policy.fairshare.window);
    Line::begin(&mut text, "terms")
        .each("default_partition", &policy.admission.default_partition)
        .flag("needs_credit", policy.admission.needs_credit)
        .flag("is_free", policy.charging_starts.is_some_and(|first| day < first))
        .one("minutes_without_limit", policy.holds.hours_without_limit.saturating_mul(60))
        .each("kinds", policy.kinds.keys())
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

fn write_prices(text: &mut String, policy: &Policy, cluster: &Label) {
    for rate in policy.rates.iter().filter(|rate| rate.clusters.is_empty() || rate.clusters.contains(cluster)) {
        Line::begin(text, "rate")
            .each("partitions", &rate.partitions)
            .each("qos", &rate.qos)
            .one("core", rate.core)
            .each("gpu", rate.gpu)
            .each("gpu_types", rate.gpu_types.iter().map(|(name, price)| format!("{name}={price}")))
            .one("node", rate.node)
            .one("memory_gib", rate.memory_gib)
            .one("billing", rate.billing)
            .each("factor", rate.factor)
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
            .each("memory_gib", shape.memory_gib)
            .each("gpus", shape.gpus)
            .each("gpu_type", &shape.gpu_type)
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
