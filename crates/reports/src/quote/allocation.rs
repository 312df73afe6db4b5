//! What Slurm would give a job in one place.

use hourbook_types::MAX_UNITS;

use super::{JobRequest, Memory, cores::Doubt, places::Place};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Size {
    pub nodes: u64,
    pub tasks: u64,
    pub cpus: u64,
    pub gpus: u64,
    pub memory_mib: Option<u64>,
}

/// Just past what a run may have, so that a product of two counts cannot overflow.
pub(super) fn bounded(count: u64) -> u64 {
    count.min(u64::from(MAX_UNITS) + 1)
}

pub(super) fn count(given: Option<u32>) -> Option<u64> {
    given.filter(|count| *count > 0).map(|count| bounded(count.into()))
}

impl JobRequest {
    /// sbatch makes a task for each of `--threads-per-core` on a fixed count of nodes.
    pub(super) fn stated_tasks(&self) -> Option<u64> {
        let fixed = self.nodes.filter(|(least, most)| least == most && self.tasks_per_node.is_none());
        let by_threads = count(fixed.map(|(_, nodes)| nodes)).zip(count(self.threads_per_core));
        let by_gpus = count(self.gpus).zip(count(self.gpus_per_task)).map(|(gpus, each)| gpus.div_ceil(each));
        count(self.tasks).or(by_threads.map(|(nodes, threads)| bounded(nodes * threads))).or(by_gpus)
    }

    /// Slurm makes room for `--ntasks-per-node` on every node, even where the job has fewer tasks.
    pub(super) fn placed_tasks(&self, size: Size) -> u64 {
        let filled = count(self.tasks_per_node).filter(|_| size.tasks > 1).unwrap_or(0);
        size.tasks.max(bounded(filled * size.nodes))
    }

    /// Without those that come with whole nodes.
    pub(super) fn named_gpus(&self, size: Size) -> u64 {
        let gpus = [(self.gpus, 1), (self.gpus_per_node, size.nodes), (self.gpus_per_task, self.placed_tasks(size))];
        bounded(gpus.into_iter().filter_map(|(each, times)| Some(count(each)? * times)).max().unwrap_or(0))
    }
}

impl Place<'_> {
    pub fn is_whole(&self, job: &JobRequest) -> bool {
        job.exclusive || self.rules.whole_nodes
    }

    /// Those of a node that the job could use.
    pub fn gpus_for(&self, job: &JobRequest) -> Option<u64> {
        count(job.gpu_type.as_ref().and_then(|name| self.shape.gpu_types.get(name)).copied().or(self.shape.gpus))
    }

    /// The most of the job's tasks that one node takes, where anything limits them.
    pub fn tasks_a_node(&self, job: &JobRequest) -> Option<u64> {
        let (cpus, threads) = (self.cpus_a_task(job), self.threads(job));
        let task_mib = match self.memory(job) {
            Some(Memory::PerCpu(mib)) => mib.saturating_mul(cpus * threads.with_memory) / threads.used,
            _ => 0,
        };
        let limits = [
            count(job.tasks_per_node),
            self.usable_cpus(job).map(|there| there / threads.taken_by(cpus)),
            self.gpus_for(job).zip(count(job.gpus_per_task)).map(|(there, each)| there / each),
            self.shape.mib().and_then(|there| there.checked_div(task_mib)),
        ];
        limits.into_iter().flatten().min().map(|tasks| tasks.max(1))
    }

    pub fn gpus_a_node(&self, job: &JobRequest) -> Option<u64> {
        let gpu_mib = if let Some(Memory::PerGpu(mib)) = self.memory(job) { mib } else { 0 };
        let limits = [
            count(job.gpus_per_node).or(self.gpus_for(job)),
            count(self.shape.cores).zip(count(job.cpus_per_gpu)).map(|(there, each)| there / each),
            self.shape.mib().and_then(|there| there.checked_div(gpu_mib)),
        ];
        limits.into_iter().flatten().min().map(|gpus| gpus.max(1))
    }

    pub fn nodes_needed(&self, job: &JobRequest) -> u64 {
        let totals = [job.stated_tasks().zip(self.tasks_a_node(job)), count(job.gpus).zip(self.gpus_a_node(job))];
        totals.into_iter().flatten().map(|(total, each)| total.div_ceil(each)).max().unwrap_or(1)
    }

    /// Of a range Slurm gives as many as it can, but sbatch never asks for more nodes than tasks.
    fn nodes(&self, job: &JobRequest) -> u64 {
        let needed = self.nodes_needed(job);
        let Some((least, most)) = job.nodes else { return needed };
        let (least, most, tasks) = (bounded(least.into()), bounded(most.into()), job.stated_tasks());
        let useful = [tasks, count(job.gpus), count(self.rules.most_nodes)].into_iter().flatten().fold(most, u64::min);
        useful.max(least.min(tasks.unwrap_or(least))).max(needed.min(most)).max(1)
    }

    /// 0 where GPUs bring no CPUs with them.
    pub fn cpus_a_gpu(&self, job: &JobRequest) -> u64 {
        let names_tasks = job.tasks.or(job.tasks_per_node).is_some();
        let usual = self.shape.default_cores_per_gpu.or(self.shape.least_cores_per_gpu.filter(|_| !names_tasks));
        count(job.cpus_per_gpu.or(usual.filter(|_| job.cpus_per_task.is_none()))).unwrap_or(0)
    }

    /// What the flags come to, before any rounding up to cores or bundles.
    pub fn asked(&self, job: &JobRequest) -> Size {
        let nodes = self.nodes(job);
        let whole = |each: Option<u32>| count(each).filter(|_| self.is_whole(job)).map_or(0, |each| each * nodes);
        let tasks = job.stated_tasks().unwrap_or(bounded(nodes * count(job.tasks_per_node).unwrap_or(1)));
        let mut size = Size { nodes, tasks, cpus: 0, gpus: 0, memory_mib: None };
        size.gpus = bounded(job.named_gpus(size).max(whole(self.shape.gpus)));
        let cpus = (tasks * self.cpus_a_task(job)).max(self.cpus_a_gpu(job) * size.gpus);
        size.cpus = bounded(cpus.max(whole(self.shape.cores)));
        // Slurm holds a job's memory against a node's before it adds the rest of a whole node's GPUs.
        Size {
            memory_mib: self.mib(job, Size { gpus: job.named_gpus(size), ..size }, self.with_memory(job, size)),
            ..size
        }
    }

    /// Of a whole node's threads, only those that the job uses come with memory.
    fn with_memory(&self, job: &JobRequest, asked: Size) -> u64 {
        let is_whole = self.is_whole(job) && self.shape.cores.is_some();
        if is_whole { self.threads(job).with_memory_of(asked.cpus) } else { asked.cpus }
    }

    /// With the reasons why Slurm may give other CPUs than these.
    pub fn given(&self, job: &JobRequest, asked: Size) -> (Size, Vec<Doubt>) {
        let (cpus, doubts) = self.in_whole_cores(job, asked);
        let memory_mib = self.mib(job, asked, self.threads(job).with_memory_of(cpus));
        (self.in_bundles(job, Size { cpus, memory_mib, ..asked }), doubts)
    }

    fn in_bundles(&self, job: &JobRequest, asked: Size) -> Size {
        let bundled = count(self.shape.cores).zip(count(self.shape.gpus)).filter(|_| self.shape.bundled);
        let Some((cores, gpus)) = bundled else { return asked };
        let (cores, mib) = ((cores / gpus).max(1), self.shape.mib().map(|mib| (mib / gpus).max(1)));
        let for_memory =
            |wanted: Option<u64>| wanted.zip(mib).map_or(0, |(wanted, each)| bounded(wanted.div_ceil(each)));
        // A bundle cannot span nodes, so what every node must have is rounded up there.
        let tasks_on_each = count(job.tasks_per_node).filter(|each| each * asked.nodes == asked.tasks).unwrap_or(1);
        let cores_on_each = bounded(tasks_on_each * count(job.cpus_per_task).unwrap_or(1));
        let mib_on_each = if let Some(Memory::PerNode(mib)) = self.memory(job) { Some(mib) } else { None };
        let on_each = cores_on_each.div_ceil(cores).max(for_memory(mib_on_each));
        let in_all = asked.gpus.max(asked.cpus.div_ceil(cores)).max(for_memory(asked.memory_mib));
        let bundles = bounded(in_all.max(on_each * asked.nodes));
        Size { cpus: bounded(bundles * cores), gpus: bundles, memory_mib: mib.map(|mib| mib * bundles), ..asked }
    }
}
