//! The types of GPU that a job may be given, and its other resources.

use std::collections::BTreeMap;

use hourbook_types::Label;

use super::{JobRequest, Per, allocation::Size, fit::narrow, places::Place};

/// How many GPUs of each type. Those of no known type are left out.
pub(super) type GpuMix = BTreeMap<Label, u32>;

impl Place<'_> {
    /// Never empty. On a node with several types, Slurm may begin with any.
    pub fn gpu_mixes(&self, job: &JobRequest, given: Size) -> Vec<GpuMix> {
        let there = &self.shape.gpu_types;
        let named = self.shape.gpu_type.as_ref().or(job.gpu_type.as_ref()).or(self.rules.default_gpu_type.as_ref());
        if given.gpus == 0 || there.is_empty() || named.is_some() && !self.is_whole(job) {
            let typed = named.filter(|_| given.gpus > 0).map(|name| (name.clone(), narrow(given.gpus)));
            return vec![typed.into_iter().collect()];
        }
        let beginning_with = |first: (&Label, &u32)| {
            let (mut mix, mut left) = (GpuMix::new(), given.gpus);
            for (name, each) in [first].into_iter().chain(there.iter().filter(|other| *other != first)) {
                let taken = left.min(u64::from(*each) * given.nodes);
                mix.extend((taken > 0).then(|| (name.clone(), narrow(taken))));
                left -= taken;
            }
            mix
        };
        there.iter().map(beginning_with).collect()
    }

    /// By Slurm's names. One with a type counts under the plain name too, as it does there.
    pub fn other_tres(&self, job: &JobRequest, size: Size) -> BTreeMap<Label, u64> {
        let mut tres = BTreeMap::<Label, u64>::new();
        for ((per, name), each) in &job.resources {
            let times = match per {
                Per::Job => 1,
                Per::Node => size.nodes,
                Per::Task => job.placed_tasks(size),
            };
            let plain = name.as_str().split_once(':').and_then(|(plain, _)| plain.parse().ok());
            for name in plain.into_iter().chain([name.clone()]) {
                let sum = tres.entry(name).or_default();
                *sum = sum.saturating_add(each.saturating_mul(times));
            }
        }
        for (name, each) in self.shape.tres.iter().filter(|(_, each)| **each > 0 && self.is_whole(job)) {
            let sum = tres.entry(name.clone()).or_default();
            *sum = each.saturating_mul(size.nodes).max(*sum);
        }
        tres
    }
}
