//! The CPUs that Slurm gives a job: it lays tasks on them, and hands over whole cores.

use hourbook_types::policy::Admission;

use super::{
    JobRequest, Memory, Per,
    allocation::{Size, bounded, count},
    places::Place,
};

/// How a release of Slurm meets `--mincpus`, and the CPUs that a node's memory brings.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Layout {
    /// As 22.05 does: with room for further tasks, as many as fit in those CPUs.
    MoreTasks,
    /// As 24.11 and later do: with more CPUs for each task, and for `--mincpus` only if the job names no tasks.
    WiderTasks,
}

impl Layout {
    /// The releases in between do some of each.
    pub fn possible(admission: &Admission) -> &'static [Self] {
        match admission.release() {
            Some((..23, _)) => &[Self::MoreTasks],
            Some(release) if release >= (24, 11) => &[Self::WiderTasks],
            _ => &[Self::MoreTasks, Self::WiderTasks],
        }
    }
}

/// Why Slurm may give a job other CPUs than its quote has.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Doubt {
    Release,
    Nodes,
    Spread,
    LeastCpus,
    RaisedCpus,
    CpusForGpus,
    OtherGres,
}

impl Doubt {
    pub fn note(self) -> &'static str {
        match self {
            Self::Release => {
                "Releases of Slurm differ in the CPUs that they add for --mincpus or for memory, and the quote takes the \
                 most; ask for those CPUs with -c to be sure."
            }
            Self::Nodes => {
                "A busy cluster may give the job another count of nodes, each with whole cores and all that it asks for on \
                 a node; give one count with -N to be sure."
            }
            Self::Spread => {
                "Each node gives whole cores, so the count of CPUs depends on how Slurm spreads the job; to be sure, \
                 give --ntasks-per-node, and -c in whole cores."
            }
            Self::LeastCpus => {
                "With these options Slurm may give other CPUs than --mincpus or the job's memory calls for; ask for \
                 them with -c to be sure."
            }
            Self::RaisedCpus => {
                "The memory for each CPU is over the partition's limit, so Slurm adds CPUs, and with these options \
                 perhaps other than quoted; ask for more CPUs with less memory each."
            }
            Self::OtherGres => {
                "Slurm 22.05 may leave out the CPUs that go with GPUs if a job asks for another generic resource too; ask \
                 for them with -c to be sure."
            }
            Self::CpusForGpus => {
                "The job's tasks and the CPUs that go with its GPUs do not match, so Slurm may give other CPUs, or more \
                 nodes with their GPUs; give -N and -c to be sure."
            }
        }
    }
}

/// Of one core.
#[derive(Clone, Copy)]
pub(super) struct Threads {
    pub all: u64,
    /// By the job's tasks.
    pub used: u64,
    /// Those for which `--mem-per-cpu` counts.
    pub with_memory: u64,
    is_for_one_task: bool,
}

impl Threads {
    /// The used threads that a task of so many CPUs keeps from others.
    pub fn taken_by(self, cpus: u64) -> u64 {
        if self.is_for_one_task { cpus.next_multiple_of(self.used) } else { cpus }
    }

    pub fn with_memory_of(self, cpus: u64) -> u64 {
        cpus.div_ceil(self.all) * self.with_memory
    }
}

/// So many tasks of so many CPUs each.
#[derive(Clone, Copy)]
struct Tasks {
    count: u64,
    cpus: u64,
}

impl Place<'_> {
    pub fn threads(&self, job: &JobRequest) -> Threads {
        self.threads_with(job, self.cpus_a_task(job))
    }

    fn threads_with(&self, job: &JobRequest, cpus_a_task: u64) -> Threads {
        let all = count(self.shape.threads_per_core).unwrap_or(1);
        let with_memory = count(job.threads_per_core).map_or(all, |named| named.min(all));
        let tasks = count(job.tasks_per_core).or(self.rules.one_task_per_core.then_some(1));
        let used = tasks.map_or(with_memory, |tasks| with_memory.min(tasks * cpus_a_task));
        Threads { all, used, with_memory, is_for_one_task: tasks == Some(1) }
    }

    /// Those of a node that the job's tasks can run on.
    pub fn usable_cpus(&self, job: &JobRequest) -> Option<u64> {
        let threads = self.threads(job);
        count(self.shape.cores).map(|cpus| cpus / threads.all * threads.used)
    }

    /// On each node.
    pub fn least_cpus(&self, job: &JobRequest) -> u64 {
        count(job.min_cpus).unwrap_or(1).max(self.cpus_for_memory(job))
    }

    pub fn in_whole_cores(&self, job: &JobRequest, asked: Size) -> (u64, Vec<Doubt>) {
        let mut doubts = self.doubts(job, asked);
        if self.is_whole(job) && self.shape.cores.is_some() {
            // Only the count of whole nodes can differ.
            doubts.retain(|doubt| *doubt == Doubt::CpusForGpus && job.nodes.is_none());
            return (asked.cpus, doubts);
        }
        let counts = Vec::from_iter(self.layouts.iter().map(|layout| self.cpus_under(*layout, job, asked)));
        let most = counts.iter().copied().max().unwrap_or(asked.cpus);
        doubts.extend(counts.iter().any(|cpus| *cpus != most).then_some(Doubt::Release));
        (most, doubts)
    }

    /// The CPUs for each task by which the later releases meet a node's memory, where that takes more than it has.
    fn widened(&self, job: &JobRequest, asked: Size) -> Option<u64> {
        let for_memory = self.cpus_for_memory(job);
        let each = match count(job.tasks_per_node) {
            Some(tasks) => for_memory.div_ceil(tasks),
            None => bounded(for_memory * asked.nodes).div_ceil(asked.tasks),
        };
        (for_memory > count(job.min_cpus).unwrap_or(1).max(self.cpus_a_task(job))).then_some(each)
    }

    fn laid_tasks(&self, layout: Layout, job: &JobRequest, asked: Size) -> Tasks {
        let (cpus, per_node) = (self.cpus_a_task(job), count(job.tasks_per_node));
        let (count, cpus, is_fixed) = match layout {
            Layout::MoreTasks => (job.placed_tasks(asked), cpus, per_node.is_some() && cpus > 1 && asked.tasks > 1),
            Layout::WiderTasks => (
                asked.tasks.max(bounded(per_node.unwrap_or(0) * asked.nodes)),
                cpus.max(self.widened(job, asked).unwrap_or(0)),
                per_node.or(job.stated_tasks()).is_some(),
            ),
        };
        let fitting = if is_fixed { 0 } else { bounded(asked.nodes * self.least_cpus(job)) / cpus };
        Tasks { count: count.max(fitting).max(asked.nodes), cpus }
    }

    fn cpus_under(&self, layout: Layout, job: &JobRequest, asked: Size) -> u64 {
        let (nodes, tasks) = (asked.nodes, self.laid_tasks(layout, job, asked));
        let threads = self.threads_with(job, tasks.cpus);
        let cores_for = |count: u64| bounded(count * threads.taken_by(tasks.cpus)).div_ceil(threads.used);
        let least_tasks = (self.least_cpus(job) / tasks.cpus).min(tasks.count / nodes).max(1);
        let laid = if count(job.tasks_per_node).is_some_and(|each| each * nodes == tasks.count) {
            nodes * cores_for(tasks.count / nodes)
        } else if threads.used.is_multiple_of(tasks.cpus) {
            cores_for(tasks.count)
        } else {
            // On idle nodes the first are filled, and the last keep the least that they must have.
            let most_tasks = self.tasks_a_node(job).unwrap_or(tasks.count).max(tasks.count.div_ceil(nodes));
            let (spare, room) = (tasks.count - least_tasks * nodes, most_tasks - least_tasks);
            let full = spare.checked_div(room).unwrap_or(0).min(nodes - 1);
            full * cores_for(most_tasks)
                + cores_for(least_tasks + spare - full * room)
                + (nodes - full - 1) * cores_for(least_tasks)
        };
        let for_memory = if job.tasks_per_node.is_some() { self.cpus_for_memory(job) } else { 0 };
        let on_each =
            bounded((least_tasks * tasks.cpus).max(for_memory).max(self.cpus_a_gpu(job) * (asked.gpus / nodes)));
        let cores = laid.max(nodes * on_each.div_ceil(threads.used)).max(asked.cpus.div_ceil(threads.used));
        bounded(bounded(cores) * threads.all)
    }

    /// The mixes of options for which Slurm's own count follows no one rule.
    fn doubts(&self, job: &JobRequest, asked: Size) -> Vec<Doubt> {
        let (Size { nodes, tasks, gpus, .. }, threads) = (asked, self.threads(job));
        let (cpus, least, per_node) = (self.cpus_a_task(job), self.least_cpus(job), count(job.tasks_per_node));
        let (min_cpus, for_gpus) = (count(job.min_cpus).unwrap_or(1), self.cpus_a_gpu(job) * job.named_gpus(asked));
        let is_part_of_core = |cpus: u64| !cpus.is_multiple_of(threads.used);

        let straddles = is_part_of_core(threads.taken_by(cpus)) && !threads.used.is_multiple_of(cpus);
        let is_uneven = straddles && per_node.is_none() && (tasks > nodes || least > cpus)
            || least > cpus && threads.used > 1 && (is_part_of_core(least) || tasks > nodes)
            || threads.used > 1 && (for_gpus > 0 || job.gpus.is_some() && tasks > nodes);
        let is_short = least > cpus * (job.placed_tasks(asked) / nodes).max(1);
        let is_unusual =
            per_node.is_some_and(|each| min_cpus > each * cpus || tasks < each || threads.used < threads.all);
        let would_narrow =
            self.layouts.contains(&Layout::WiderTasks) && self.widened(job, asked).is_some_and(|it| it < cpus);
        let is_mixed = for_gpus > 0
            || threads.is_for_one_task
            || min_cpus > 1
            || job.placed_tasks(asked) > tasks
            || nodes > 1 && threads.all > 1;
        let is_set_by_slurm = job.cpus_per_gpu.or(self.shape.default_cores_per_gpu).is_some();
        let has_gres = job.resources.keys().any(|(per, _)| *per == Per::Node);
        let goes_by_node = straddles
            || least > cpus
            || job.gpus_per_node.is_some()
            || matches!(self.memory(job), Some(Memory::PerNode(_)))
            || has_gres;
        let may_spread = job.nodes.map_or(per_node.is_none() && tasks > nodes, |(least, most)| least < most);
        let doubts = [
            (
                is_set_by_slurm && for_gpus > tasks * cpus && has_gres && self.layouts.contains(&Layout::MoreTasks),
                Doubt::OtherGres,
            ),
            (may_spread && goes_by_node, Doubt::Nodes),
            (nodes > 1 && is_uneven, Doubt::Spread),
            (is_short && (gpus > 0 || is_unusual) || would_narrow, Doubt::LeastCpus),
            (self.cpus_for_each(job) > 1 && is_mixed, Doubt::RaisedCpus),
            (
                is_set_by_slurm && for_gpus > 0 && (tasks * cpus > for_gpus || threads.used < threads.all),
                Doubt::CpusForGpus,
            ),
        ];
        doubts.into_iter().filter_map(|(holds, doubt)| holds.then_some(doubt)).collect()
    }
}
