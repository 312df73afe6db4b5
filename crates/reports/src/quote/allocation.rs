//! What Slurm would give a job in one place.

use hourbook_types::MAX_UNITS;

use super::{JobRequest, Memory, places::Place};

#[derive(Debug, Clone, Copy)]
pub(super) struct Size {
    pub nodes: u64,
    pub tasks: u64,
    pub cpus: u64,
    pub gpus: u64,
    pub memory_mib: Option<u64>,
}

/// Just past what a run may have, so that a product of two counts cannot overflow.
fn bounded(count: u64) -> u64 {
    count.min(u64::from(MAX_UNITS) + 1)
}

pub(super) fn count(given: Option<u32>) -> Option<u64> {
    given.filter(|count| *count > 0).map(|count| bounded(count.into()))
}

impl Place<'_> {
    pub fn node_mib(&self) -> Option<u64> {
        count(self.shape.memory_gib).map(|gib| gib * 1_024)
    }

    pub fn is_whole(&self, job: &JobRequest) -> bool {
        job.exclusive || self.rules.whole_nodes
    }

    fn stated_tasks(job: &JobRequest) -> Option<u64> {
        count(job.tasks).or(count(job.gpus).zip(count(job.gpus_per_task)).map(|(gpus, each)| gpus.div_ceil(each)))
    }

    /// The most of the job's tasks that one node takes, where anything limits them.
    pub fn tasks_a_node(&self, job: &JobRequest) -> Option<u64> {
        let cores = count(job.cpus_per_task).unwrap_or(1);
        let task_mib = if let Some(Memory::PerCpu(mib)) = job.memory { mib.saturating_mul(cores) } else { 0 };
        let limits = [
            count(job.tasks_per_node),
            count(self.shape.cores).map(|there| there / cores),
            count(self.shape.gpus).zip(count(job.gpus_per_task)).map(|(there, each)| there / each),
            self.node_mib().and_then(|there| there.checked_div(task_mib)),
        ];
        limits.into_iter().flatten().min().map(|tasks| tasks.max(1))
    }

    pub fn gpus_a_node(&self, job: &JobRequest) -> Option<u64> {
        let gpu_mib = if let Some(Memory::PerGpu(mib)) = job.memory { mib } else { 0 };
        let limits = [
            count(job.gpus_per_node).or(count(self.shape.gpus)),
            count(self.shape.cores).zip(count(job.cpus_per_gpu)).map(|(there, each)| there / each),
            self.node_mib().and_then(|there| there.checked_div(gpu_mib)),
        ];
        limits.into_iter().flatten().min().map(|gpus| gpus.max(1))
    }

    pub fn nodes_needed(&self, job: &JobRequest) -> u64 {
        let totals = [Self::stated_tasks(job).zip(self.tasks_a_node(job)), count(job.gpus).zip(self.gpus_a_node(job))];
        totals.into_iter().flatten().map(|(total, each)| total.div_ceil(each)).max().unwrap_or(1)
    }

    /// Of a range Slurm gives as many as it can, but sbatch never asks for more nodes than tasks.
    fn nodes(&self, job: &JobRequest) -> u64 {
        let needed = self.nodes_needed(job);
        let Some((least, most)) = job.nodes else { return needed };
        let (least, most, tasks) = (bounded(least.into()), bounded(most.into()), Self::stated_tasks(job));
        let useful = [tasks, count(job.gpus), count(self.rules.most_nodes)].into_iter().flatten().fold(most, u64::min);
        useful.max(least.min(tasks.unwrap_or(least))).max(needed.min(most)).max(1)
    }

    /// What the flags come to, before any rounding up to bundles.
    pub fn asked(&self, job: &JobRequest) -> Size {
        let (shape, nodes) = (self.shape, self.nodes(job));
        let whole = |each: Option<u32>| count(each).filter(|_| self.is_whole(job)).map_or(0, |each| each * nodes);
        let tasks = Self::stated_tasks(job).unwrap_or(bounded(nodes * count(job.tasks_per_node).unwrap_or(1)));
        let gpus = [(job.gpus, 1), (job.gpus_per_node, nodes), (job.gpus_per_task, tasks)];
        let gpus = gpus.into_iter().filter_map(|(each, times)| Some(count(each)? * times));
        let gpus = bounded(gpus.fold(whole(shape.gpus), u64::max));

        let names_tasks = job.tasks.or(job.tasks_per_node).is_some();
        let usual = shape.default_cores_per_gpu.or(shape.least_cores_per_gpu.filter(|_| !names_tasks));
        let per_gpu = count(job.cpus_per_gpu.or(usual.filter(|_| job.cpus_per_task.is_none()))).unwrap_or(0);
        let cpus = (tasks * count(job.cpus_per_task).unwrap_or(1)).max(per_gpu * gpus).max(whole(shape.cores));
        let memory_mib = job.memory.and_then(|memory| match memory {
            Memory::PerNode(0) | Memory::PerCpu(0) | Memory::PerGpu(0) => self.node_mib().map(|mib| mib * nodes),
            Memory::PerNode(mib) => Some(mib.saturating_mul(nodes)),
            Memory::PerCpu(mib) => Some(mib.saturating_mul(cpus)),
            Memory::PerGpu(mib) => Some(mib.saturating_mul(gpus.max(1))),
        });
        Size { nodes, tasks, cpus: bounded(cpus), gpus, memory_mib }
    }

    pub fn given(&self, job: &JobRequest, asked: Size) -> Size {
        let bundled = count(self.shape.cores).zip(count(self.shape.gpus)).filter(|_| self.shape.bundled);
        let Some((cores, gpus)) = bundled else { return asked };
        let (cores, mib) = ((cores / gpus).max(1), self.node_mib().map(|mib| (mib / gpus).max(1)));
        let for_memory =
            |wanted: Option<u64>| wanted.zip(mib).map_or(0, |(wanted, each)| bounded(wanted.div_ceil(each)));
        // A bundle cannot span nodes, so what every node must have is rounded up there.
        let tasks_on_each = count(job.tasks_per_node).filter(|each| each * asked.nodes == asked.tasks).unwrap_or(1);
        let cores_on_each = bounded(tasks_on_each * count(job.cpus_per_task).unwrap_or(1));
        let mib_on_each = if let Some(Memory::PerNode(mib)) = job.memory { Some(mib) } else { None };
        let on_each = cores_on_each.div_ceil(cores).max(for_memory(mib_on_each));
        let in_all = asked.gpus.max(asked.cpus.div_ceil(cores)).max(for_memory(asked.memory_mib));
        let bundles = bounded(in_all.max(on_each * asked.nodes));
        Size { cpus: bounded(bundles * cores), gpus: bundles, memory_mib: mib.map(|mib| mib * bundles), ..asked }
    }
}
