//! A job's memory, after a partition's defaults and its limit for each CPU, and the CPUs which that limit adds.

use super::{
    JobRequest, Memory,
    allocation::{Size, bounded, count},
    places::Place,
};

impl Place<'_> {
    fn wanted_memory(&self, job: &JobRequest) -> Option<Memory> {
        let rules = self.rules;
        let per_gpu = rules.default_memory_per_gpu_mib.filter(|_| job.wants_gpus());
        job.memory
            .or(per_gpu.map(|mib| Memory::PerGpu(mib.into())))
            .or(rules.default_memory_per_cpu_mib.map(|mib| Memory::PerCpu(mib.into())))
            .or(rules.default_memory_per_node_mib.map(|mib| Memory::PerNode(mib.into())))
    }

    /// How many CPUs Slurm gives in the place of each, so that none has more memory than the partition allows.
    pub fn cpus_for_each(&self, job: &JobRequest) -> u64 {
        match (self.wanted_memory(job), count(self.rules.most_memory_per_cpu_mib)) {
            (Some(Memory::PerCpu(mib)), Some(most)) => bounded(mib.div_ceil(most).max(1)),
            _ => 1,
        }
    }

    pub fn cpus_a_task(&self, job: &JobRequest) -> u64 {
        bounded(count(job.cpus_per_task).unwrap_or(1) * self.cpus_for_each(job))
    }

    pub fn memory(&self, job: &JobRequest) -> Option<Memory> {
        match self.wanted_memory(job)? {
            Memory::PerCpu(mib) => Some(Memory::PerCpu(mib.div_ceil(self.cpus_for_each(job)))),
            other => Some(other),
        }
    }

    /// The CPUs on each node that memory for a node brings with it. Whole nodes have all theirs anyway.
    pub fn cpus_for_memory(&self, job: &JobRequest) -> u64 {
        let mib = match self.wanted_memory(job).filter(|_| !self.is_whole(job)) {
            Some(Memory::PerNode(0)) => self.shape.mib(),
            Some(Memory::PerNode(mib)) => Some(mib),
            _ => None,
        };
        mib.zip(count(self.rules.most_memory_per_cpu_mib)).map_or(0, |(mib, most)| bounded(mib.div_ceil(most)))
    }

    /// Over all its nodes. `cpus` are those that come with memory.
    pub fn mib(&self, job: &JobRequest, size: Size, cpus: u64) -> Option<u64> {
        match self.memory(job)? {
            Memory::PerNode(0) | Memory::PerCpu(0) | Memory::PerGpu(0) => self.shape.mib().map(|mib| mib * size.nodes),
            Memory::PerNode(mib) => Some(mib.saturating_mul(size.nodes)),
            Memory::PerCpu(mib) => Some(mib.saturating_mul(cpus)),
            Memory::PerGpu(mib) => Some(mib.saturating_mul(size.gpus.max(1))),
        }
    }
}
