//! Mistakes in `[admission]`.

use super::{
    BadPolicy, NodeShape, PartitionRules, Policy,
    check::{require, within},
};
use crate::{Figure, Ratio};

const MAX_IN_A_NODE: u32 = 1_000_000;

impl Policy {
    pub(super) fn check_admission(&self) -> Result<(), BadPolicy> {
        let admission = &self.admission;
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
        within(rules.most_nodes, 1..=1_000_000, &field("most_nodes"))?;
        within(rules.most_nodes_per_user, 1..=1_000_000, &field("most_nodes_per_user"))?;
        check_factor(rules.least_factor, &field("least_factor"))?;
        within(rules.chains.map(|chains| chains.gap_minutes), 0..=1_440, &field("chains.gap_minutes"))?;
        within(rules.chains.map(|chains| chains.least_jobs), 2..=1_000, &field("chains.least_jobs"))
    }
}

fn check_shape(shape: &NodeShape, field: &str) -> Result<(), BadPolicy> {
    within(shape.gpus, 0..=MAX_IN_A_NODE, &format!("{field}.gpus"))?;
    for (key, count) in [
        ("cores", shape.cores),
        ("memory_gib", shape.memory_gib),
        ("default_cores_per_gpu", shape.default_cores_per_gpu),
        ("least_cores_per_gpu", shape.least_cores_per_gpu),
        ("most_cores_per_gpu", shape.most_cores_per_gpu),
    ] {
        within(count, 1..=MAX_IN_A_NODE, &format!("{field}.{key}"))?;
    }
    let per_gpu = [shape.least_cores_per_gpu, shape.default_cores_per_gpu, shape.most_cores_per_gpu];
    require(per_gpu.iter().flatten().is_sorted(), field, "the least, default and most cores a GPU must not fall")?;
    let is_about_gpus = shape.gpu_type.is_some() || per_gpu.iter().any(Option::is_some);
    require(shape.gpus != Some(0) || !is_about_gpus, field, "with gpus = 0, leave out the other GPU settings")?;
    let divides = shape.cores.zip(shape.gpus).is_some_and(|(cores, gpus)| cores.is_multiple_of(gpus));
    require(!shape.bundled || divides, &format!("{field}.bundled"), "give gpus, and cores that they divide evenly")
}

fn check_hours(hours: Option<Ratio>, field: &str) -> Result<(), BadPolicy> {
    let fits = hours.is_none_or(|hours| (0.1..=43_800.0).contains(&hours.approximate()));
    require(fits, field, "give from 0.1 to 43800 hours")
}

fn check_factor(factor: Option<Figure>, field: &str) -> Result<(), BadPolicy> {
    require(factor.is_none_or(|factor| factor <= Figure::ONE), field, "give a factor from 0 to 1, such as 0.25")
}
