//! Mistakes in `[admission]`.

use super::{
    BadPolicy, NodeShape, PartitionRules, Policy,
    check::{require, within},
};
use crate::{Figure, Label, Ratio};

const MAX_IN_A_NODE: u32 = 1_000_000;
const MAX_MIB: u32 = 1 << 30;
const MAX_TRES_COUNT: u64 = 1 << 50;

impl Policy {
    pub(super) fn check_admission(&self) -> Result<(), BadPolicy> {
        let admission = &self.admission;
        let is_release = admission.slurm_release.is_none() || admission.release().is_some();
        require(
            is_release,
            "admission.slurm_release",
            "give the first two numbers of `sinfo --version`, as \"24.11\"",
        )?;
        admission.nodes.iter().try_for_each(|(name, shape)| check_shape(shape, &format!("admission.nodes.{name}")))?;
        for (place, rules) in admission.partitions.iter().enumerate() {
            self.check_partition(rules, place)?;
        }
        for (name, targets) in &admission.routes {
            let field = format!("admission.routes.{name}");
            require(!targets.is_empty(), &field, "list 1 to 32 partitions")?;
        }
        for (name, rules) in &admission.qos {
            check_factor(rules.factor_over, &format!("admission.qos.{name}.factor_over"))?;
            check_hours(rules.most_hours, &format!("admission.qos.{name}.most_hours"))?;
        }
        Ok(())
    }

    fn check_partition(&self, rules: &PartitionRules, place: usize) -> Result<(), BadPolicy> {
        let field = |key: &str| format!("admission.partitions, number {}, {key}", place + 1);
        let are_shapes = rules.nodes.iter().all(|name| self.admission.nodes.contains_key(name));
        let remedy = "name up to 32 of the [admission.nodes.NAME] tables";
        require(are_shapes, &field("nodes"), remedy)?;
        for (key, kinds) in [("kinds", &rules.kinds), ("refused_kinds", &rules.refused_kinds)] {
            let are_kinds = kinds.iter().all(|kind| self.kinds.contains_key(kind));
            require(are_kinds, &field(key), "name only [kinds.NAME] tables")?;
        }
        check_hours(rules.most_hours, &field("most_hours"))?;
        check_hours(rules.default_hours, &field("default_hours"))?;
        let is_within = rules.default_hours.zip(rules.most_hours).is_none_or(|(default, most)| default <= most);
        require(is_within, &field("default_hours"), "give no more than most_hours")?;
        let may_have = |name: &Label, shape: &NodeShape| {
            shape.gpus != Some(0)
                && shape.gpu_type.as_ref().is_none_or(|it| it == name)
                && (shape.gpu_types.is_empty() || shape.gpu_types.contains_key(name))
        };
        let shapes = || rules.nodes.iter().map(|name| &self.admission.nodes[name]);
        let is_there =
            rules.default_gpu_type.iter().all(|name| rules.nodes.is_empty() || shapes().any(|it| may_have(name, it)));
        require(is_there, &field("default_gpu_type"), "name a type that the partition's nodes have")?;
        check_memory(rules, field)?;
        within(rules.most_nodes, 1..=1_000_000, &field("most_nodes"))?;
        within(rules.most_nodes_per_user, 1..=1_000_000, &field("most_nodes_per_user"))?;
        check_factor(rules.least_factor, &field("least_factor"))?;
        within(rules.chains.map(|chains| chains.gap_minutes), 0..=1_440, &field("chains.gap_minutes"))?;
        within(rules.chains.map(|chains| chains.least_jobs), 2..=1_000, &field("chains.least_jobs"))
    }
}

fn check_memory(rules: &PartitionRules, field: impl Fn(&str) -> String) -> Result<(), BadPolicy> {
    let (per_cpu, most) = (rules.default_memory_per_cpu_mib, rules.most_memory_per_cpu_mib);
    within(per_cpu, 1..=MAX_MIB, &field("default_memory_per_cpu_mib"))?;
    within(rules.default_memory_per_node_mib, 0..=MAX_MIB, &field("default_memory_per_node_mib"))?;
    within(rules.default_memory_per_gpu_mib, 1..=MAX_MIB, &field("default_memory_per_gpu_mib"))?;
    within(most, 1..=MAX_MIB, &field("most_memory_per_cpu_mib"))?;
    let has_both = per_cpu.and(rules.default_memory_per_node_mib).is_some();
    require(!has_both, &field("default_memory_per_node_mib"), "give a default for each CPU or for each node, not both")
}

fn check_resources(shape: &NodeShape, field: &str) -> Result<(), BadPolicy> {
    within(shape.memory_mib, 1..=MAX_MIB, &format!("{field}.memory_mib"))?;
    require(shape.memory_mib.and(shape.memory_gib).is_none(), &format!("{field}.memory_mib"), "leave out memory_gib")?;
    let is_even = shape.cores.zip(shape.threads_per_core).is_none_or(|(cpus, threads)| cpus.is_multiple_of(threads));
    let remedy = "it must divide `cores`, which counts Slurm's CPUs and so every thread";
    require(is_even, &format!("{field}.threads_per_core"), remedy)?;
    let typed: u64 = shape.gpu_types.values().map(|count| u64::from(*count)).sum();
    let adds_up = shape.gpu_type.is_none()
        && shape.gpus.map(u64::from) == Some(typed)
        && shape.gpu_types.len() <= NodeShape::MAX_GPU_TYPES
        && shape.gpu_types.values().all(|count| *count > 0);
    let remedy = "give up to 16 counts from 1 that add up to `gpus`, and leave out gpu_type";
    require(shape.gpu_types.is_empty() || adds_up, &format!("{field}.gpu_types"), remedy)?;
    shape.tres.iter().try_for_each(|(name, count)| {
        let gres = name.as_str().strip_prefix("gres/").and_then(|rest| rest.split(':').next());
        let is_fit = gres.is_some_and(|gres| !["", "gpu"].contains(&gres)) && *count <= MAX_TRES_COUNT;
        require(
            is_fit,
            &format!("{field}.tres"),
            "give up to 2^50 of resources other than GPUs, as \"gres/nvme\" = 800",
        )
    })
}

fn check_shape(shape: &NodeShape, field: &str) -> Result<(), BadPolicy> {
    within(shape.gpus, 0..=MAX_IN_A_NODE, &format!("{field}.gpus"))?;
    for (key, count) in [
        ("cores", shape.cores),
        ("threads_per_core", shape.threads_per_core),
        ("memory_gib", shape.memory_gib),
        ("default_cores_per_gpu", shape.default_cores_per_gpu),
        ("least_cores_per_gpu", shape.least_cores_per_gpu),
        ("most_cores_per_gpu", shape.most_cores_per_gpu),
    ] {
        within(count, 1..=MAX_IN_A_NODE, &format!("{field}.{key}"))?;
    }
    check_resources(shape, field)?;
    let per_gpu = [shape.least_cores_per_gpu, shape.default_cores_per_gpu, shape.most_cores_per_gpu];
    require(per_gpu.iter().flatten().is_sorted(), field, "the least, default and most cores a GPU must not fall")?;
    let is_about_gpus = shape.gpu_type.is_some() || per_gpu.iter().any(Option::is_some);
    require(shape.gpus != Some(0) || !is_about_gpus, field, "with gpus = 0, leave out the other GPU settings")?;
    let divides = shape.cores.zip(shape.gpus).is_some_and(|(cores, gpus)| cores.is_multiple_of(gpus));
    require(!shape.bundled || divides, &format!("{field}.bundled"), "give gpus, and cores that they divide evenly")
}

fn check_hours(hours: Option<Ratio>, field: &str) -> Result<(), BadPolicy> {
    let fits = hours.is_none_or(|hours| (1.0 / 60.0..=43_800.0).contains(&hours.approximate()));
    require(fits, field, "give from a minute, which is \"1/60\", to 43800 hours")
}

fn check_factor(factor: Option<Figure>, field: &str) -> Result<(), BadPolicy> {
    require(factor.is_none_or(|factor| factor <= Figure::ONE), field, "give a factor from 0 to 1, such as 0.25")
}
