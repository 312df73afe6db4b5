//! Where a job might run: its partitions after routing, and their shapes of node.

use hourbook_types::{
    Label, Text,
    policy::{Admission, NodeShape, PartitionRules},
};

use super::{JobRequest, cores::Layout};

#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub partition: Option<&'a str>,
    pub rules: &'a PartitionRules,
    pub shape: &'a NodeShape,
    pub layouts: &'static [Layout],
}

/// What holds where the policy says nothing.
#[derive(Default)]
pub(super) struct Unstated(PartitionRules, NodeShape);

/// Never empty.
pub(super) fn places<'a>(admission: &'a Admission, unstated: &'a Unstated, job: &'a JobRequest) -> Vec<Place<'a>> {
    let named = job.partition.as_ref().or(admission.default_partition.as_ref());
    let mut partitions = Vec::new();
    for name in named.iter().flat_map(|names| names.as_str().split(',')).map(str::trim) {
        let route = admission.routes.get(name.to_lowercase().as_str());
        for target in route.map_or(vec![name], |targets| targets.iter().map(Text::as_str).collect()) {
            partitions.extend((!partitions.contains(&Some(target))).then_some(Some(target)));
        }
    }
    partitions.extend(partitions.is_empty().then_some(None));

    let mut places = Vec::new();
    let layouts = Layout::possible(admission);
    for partition in partitions {
        let rules = admission.rules_of(partition).unwrap_or(&unstated.0);
        let mut shapes: Vec<_> = rules.nodes.iter().filter_map(|name| admission.nodes.get(name)).collect();
        shapes.extend(shapes.is_empty().then_some(&unstated.1));
        places.extend(shapes.into_iter().map(|shape| Place { partition, rules, shape, layouts }));
    }
    // Each test narrows the choice only if something passes it, so that a refusal is about the closest place.
    let tests: [&dyn Fn(&Place) -> bool; 4] = [
        &|place| place.meets_constraint(admission, job),
        &|place| place.suits_gpus(job),
        &|place| place.has_gpu_type(job),
        &|place| place.has_usual_gpus(job),
    ];
    for test in tests {
        if places.iter().any(test) {
            places.retain(test);
        }
    }
    places
}

impl Place<'_> {
    pub fn name(&self) -> String {
        self.partition.map_or("the default partition".into(), |name| format!("partition {name}"))
    }

    /// A job without GPUs is kept off nodes that have them, where it has a choice.
    pub fn suits_gpus(&self, job: &JobRequest) -> bool {
        let is_for_gpus = self.shape.gpus.map_or(self.shape.gpu_type.is_some(), |gpus| gpus > 0)
            || self.shape.default_cores_per_gpu.is_some();
        if job.wants_gpus() { self.shape.gpus != Some(0) } else { !is_for_gpus || self.shape.bundled }
    }

    pub fn has_gpu_type(&self, job: &JobRequest) -> bool {
        let is_known = self.gpu_types().next().is_some();
        job.gpu_type.as_ref().is_none_or(|wanted| !is_known || self.gpu_types().any(|there| there == wanted))
    }

    fn has_usual_gpus(&self, job: &JobRequest) -> bool {
        let usual = self.rules.default_gpu_type.as_ref().filter(|_| job.wants_gpus() && job.gpu_type.is_none());
        usual.is_none_or(|usual| self.gpu_types().any(|there| there == usual))
    }

    pub fn gpu_types(&self) -> impl Iterator<Item = &Label> {
        self.shape.gpu_type.iter().chain(self.shape.gpu_types.keys())
    }

    /// Left to right, as Slurm reads it. A feature that the policy never names is taken to be everywhere.
    pub fn meets_constraint(&self, admission: &Admission, job: &JobRequest) -> bool {
        let Some(constraint) = &job.constraint else { return true };
        let has = |name| self.shape.has_feature(name) || !admission.nodes.values().any(|shape| shape.has_feature(name));
        let join = |(so_far, is_or): (bool, bool), next: bool| if is_or { so_far || next } else { so_far && next };
        let (mut level, mut outer) = ((true, false), Vec::new());
        for piece in constraint.as_str().split_inclusive(['&', ',', '|', '(', ')', '[', ']']) {
            let name = piece.trim_end_matches(['&', ',', '|', '(', ')', '[', ']']);
            let name = name.split('*').next().unwrap_or_default().trim();
            if !name.is_empty() {
                level.0 = join(level, has(name));
            }
            match piece.chars().last() {
                Some('(' | '[') => outer.push(std::mem::replace(&mut level, (true, false))),
                Some(')' | ']') => level.0 = outer.pop().map_or(level.0, |before| join(before, level.0)),
                last => level.1 = last == Some('|'),
            }
        }
        level.0
    }
}
