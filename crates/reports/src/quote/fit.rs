//! Whether a job fits the nodes of one place.

use hourbook_types::{Label, MAX_UNITS, policy::Admission};

use super::{
    JobRequest, Memory, Objection,
    allocation::{Size, count},
    places::Place,
    request::size,
};

pub(super) fn narrow(count: u64) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}

impl Place<'_> {
    pub fn misfits(&self, admission: &Admission, job: &JobRequest, asked: Size) -> Vec<Objection> {
        let (shape, name, mut found) = (self.shape, self.name(), Vec::new());
        let mut object = |reason: String, mended| found.push(Objection { reason, mended });
        if asked.cpus.max(asked.gpus) > MAX_UNITS.into() {
            object("The job asks for over 10^8 cores or GPUs; check its counts.".into(), None);
        }
        if let Some(constraint) = job.constraint.as_ref().filter(|_| !self.meets_constraint(admission, job)) {
            object(format!("No node of {name} meets the constraint {constraint}; change one or the other."), None);
        }
        if shape.gpus == Some(0) && job.wants_gpus() {
            object(format!("There are no GPUs on {name}; choose a partition that has them."), None);
        }
        if let Some(wanted) = job.gpu_type.as_ref().filter(|_| !self.has_gpu_type(job)) {
            let mended = job.with(|job| job.gpu_type = self.gpu_types().next().cloned());
            let there = Vec::from_iter(self.gpu_types().map(Label::as_str)).join(" and ");
            object(format!("The GPUs on {name} are {there}, not {wanted}; ask for those."), Some(mended));
        }
        if !shape.bundled && count(job.gpus).is_some_and(|gpus| gpus < asked.nodes) {
            let reason = format!("Each of the job's {} nodes needs a GPU; ask for fewer nodes.", asked.nodes);
            object(reason, Some(self.on_fewer_nodes(job, asked, asked.gpus.min(asked.nodes - 1))));
        }
        found.extend(self.overfull(job, asked));
        found.extend(self.cores_for_gpus(job, asked));
        found
    }

    fn overfull(&self, job: &JobRequest, asked: Size) -> Vec<Objection> {
        let (name, nodes, needed, mut found) = (self.name(), asked.nodes, self.nodes_needed(job), Vec::new());
        let spread = (needed > nodes).then(|| job.with(|job| job.nodes = Some((narrow(needed), narrow(needed)))));
        let mut object = |there: String, wanted: String, mended: JobRequest| {
            let reason =
                format!("A node of {name} has {there}, and the job asks for {wanted} on one; ask for less on each.");
            found.push(Objection { reason, mended: spread.clone().or(Some(mended)) });
        };
        let gpus = job.named_gpus(asked);
        if let Some(there) = self.gpus_for(job).filter(|there| gpus > there * nodes) {
            let mended = job.with(|job| {
                (job.gpus, job.gpus_per_node, job.gpus_per_task) = (None, Some(narrow(there)), None);
            });
            object(format!("{there} GPUs"), gpus.div_ceil(nodes).to_string(), mended);
        }
        let for_tasks = (asked.tasks.div_ceil(nodes) * self.cpus_a_task(job)).max(self.least_cpus(job));
        let cores = for_tasks.max(asked.cpus.div_ceil(nodes));
        let too_few = self.usable_cpus(job).filter(|usable| for_tasks > *usable);
        if let Some(there) = too_few.or(count(self.shape.cores).filter(|there| cores > *there)) {
            let mended = match self.rules.most_memory_per_cpu_mib.filter(|_| self.cpus_for_memory(job) > there) {
                Some(most) => job.with(|job| job.memory = Some(Memory::PerNode(there * u64::from(most)))),
                None => with_cores(job, asked, (there / self.cpus_for_each(job)).max(1) * nodes),
            };
            object(format!("{there} cores"), cores.to_string(), mended);
        }
        let mib = asked.memory_mib.unwrap_or(0).div_ceil(nodes);
        if let Some(there) = self.shape.mib().filter(|there| mib > *there) {
            let mended = job.with(|job| job.memory = Some(Memory::PerNode(there)));
            object(format!("{} of memory", size(there)), size(mib), mended);
        }
        for (name, wanted) in self.other_tres(job, asked) {
            if let Some(there) = self.shape.tres.get(&name).filter(|there| wanted.div_ceil(nodes) > **there) {
                let mended = job.with(|job| job.resources.retain(|(_, other), _| *other != name));
                object(format!("{there} of {name}"), wanted.div_ceil(nodes).to_string(), mended);
            }
        }
        if found.is_empty() && spread.is_some() {
            let reason = format!("The job's tasks and GPUs need {needed} nodes, not {nodes}; raise --nodes.");
            found.push(Objection { reason, mended: spread });
        }
        found
    }

    fn cores_for_gpus(&self, job: &JobRequest, asked: Size) -> Option<Objection> {
        let (name, Size { cpus, gpus, .. }) = (self.name(), asked);
        let (least, most) = (count(self.shape.least_cores_per_gpu).unwrap_or(0), count(self.shape.most_cores_per_gpu));
        if gpus == 0 && most.is_some() && !self.shape.bundled {
            let reason = format!("Jobs on {name} must use a GPU; ask for one, or choose a partition without them.");
            return Some(Objection { reason, mended: None });
        }
        let allowed = cpus.max(least * gpus).min(most.map_or(u64::MAX, |most| most * gpus.max(1)));
        let range = most.map_or(format!("at least {least}"), |most| format!("{} to {most}", least.max(1)));
        // Whole nodes come with the cores they have.
        (allowed != cpus && !(self.is_whole(job) && self.shape.cores.is_some())).then(|| Objection {
            reason: format!(
                "A GPU on {name} goes with {range} cores, and the job has {cpus} for {gpus}; ask for {allowed} cores."
            ),
            mended: Some(with_cores(job, asked, allowed)),
        })
    }

    /// As much of the job as `nodes` can take.
    pub fn on_fewer_nodes(&self, job: &JobRequest, asked: Size, nodes: u64) -> JobRequest {
        let cut = |total: u32, each: Option<u64>| {
            total.min(narrow(each.unwrap_or(u64::from(total).div_ceil(asked.nodes)) * nodes))
        };
        let (tasks, gpus) = (self.tasks_a_node(job), self.gpus_a_node(job));
        job.with(|job| {
            job.nodes = Some((narrow(nodes), narrow(nodes)));
            (job.tasks, job.gpus) = (job.tasks.map(|all| cut(all, tasks)), job.gpus.map(|all| cut(all, gpus)));
        })
    }
}

/// Keeps the job's tasks if it set their cores and they divide `cpus`; otherwise each core becomes a task.
fn with_cores(job: &JobRequest, asked: Size, cpus: u64) -> JobRequest {
    job.with(|job| {
        job.min_cpus = None;
        if job.cpus_per_task.or(job.cpus_per_gpu).is_some() && cpus.is_multiple_of(asked.tasks) {
            (job.cpus_per_task, job.cpus_per_gpu) = (Some(narrow(cpus / asked.tasks)), None);
            return;
        }
        (job.tasks, job.tasks_per_node) = (Some(narrow(cpus)), None);
        (job.cpus_per_task, job.cpus_per_gpu) = (None, None);
        if job.gpus_per_task.take().is_some() {
            job.gpus = Some(narrow(asked.gpus));
        }
    })
}
