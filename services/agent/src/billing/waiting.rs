//! What a waiting job may come to cost. Slurm shows only what it asks for, without the rest of its cores or nodes.

use hourbook_rules::runs::pricing::{Priced, price};
use hourbook_types::{Day, RunRecord};

use crate::{slurm::Pending, survey::Survey};

impl Survey {
    /// By the policy, for its whole time limit: the dearest in each unit that its partitions draw on.
    pub fn prices(&self, job: &Pending) -> Vec<Priced> {
        // Credit is limited only once charging has started, so the day decides nothing.
        let day = self.policy().charging_starts.unwrap_or(Day::FIRST);
        let runs = job.partition.split(',').flat_map(|partition| self.allocations(job, partition));
        let mut prices =
            Vec::from_iter(runs.filter_map(|run| price(self.policy(), &run, day, run.limit_seconds?).ok()));
        prices.sort_by_key(|price| (price.unit, -price.amount));
        prices.dedup_by_key(|price| price.unit);
        prices
    }

    /// What it may be given there: by the policy's shapes of node, or by the partition's mean if that is more.
    fn allocations(&self, job: &Pending, name: &str) -> Vec<RunRecord> {
        let Some(asked) = &job.run else { return Vec::new() };
        let admission = &self.policy().admission;
        let named = admission.rules_of(Some(name)).into_iter().flat_map(|rules| &rules.nodes);
        let shapes = Vec::from_iter(named.filter_map(|shape| admission.nodes.get(shape)));
        let threads = shapes.iter().filter_map(|shape| shape.threads_per_core).fold(1, u32::max);
        let cpus = asked.cpus.div_ceil(threads).saturating_mul(threads);
        let mut run = RunRecord { partition: name.parse().ok(), cpus, ..asked.clone() };

        let Some(partition) = self.partitions.iter().find(|partition| partition.name == name) else { return vec![run] };
        let mut gpus = run.gpu_count();
        if job.wants_whole_nodes || partition.gives_whole_nodes(&self.configuration) {
            let total = |key| partition.settings.get(key).parse::<u32>().unwrap_or(0);
            let mean = |count: u32| count.div_ceil(total("TotalNodes").max(1));
            let nodes = run.nodes.unwrap_or(1);
            let cores = shapes.iter().filter_map(|shape| shape.cores).fold(mean(total("TotalCPUs")), u32::max);
            let mean_gpus = mean(partition.gpus().try_into().unwrap_or(u32::MAX));
            run.cpus = run.cpus.max(nodes.saturating_mul(cores));
            gpus =
                gpus.max(nodes.saturating_mul(shapes.iter().filter_map(|shape| shape.gpus).fold(mean_gpus, u32::max)));
        }
        // Any of the partition's types may make up the GPUs whose type it has not named.
        let unnamed = gpus - run.gpu_types.values().sum::<u32>().min(gpus);
        let types = partition.gpu_types().filter_map(|(tres, _)| super::gpu_type(tres)?.parse().ok());
        let typed = types.filter(|_| unnamed > 0).map(|gpu_type| {
            let mut run = RunRecord { gpus: Some(gpus), ..run.clone() };
            *run.gpu_types.entry(gpu_type).or_default() += unnamed;
            run
        });
        let mut runs = Vec::from_iter(typed);
        runs.extend([RunRecord { gpus: run.gpus.map(|_| gpus), ..run.clone() }, run]);
        runs
    }
}
