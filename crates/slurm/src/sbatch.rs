//! sbatch's flags, from a command line or a batch script, turned into a request for a job.

mod options;
mod resources;
mod script;
mod values;

use std::collections::BTreeMap;

use hourbook_reports::quote::{JobRequest, Memory, Per};
use hourbook_types::{Label, ParseError};

pub use self::script::{Script, read_script};

/// Which flag or line is wrong, and what to write instead.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadRequest(String);

/// The long names of the flags that bear on a quote.
pub const FLAGS: [&str; 25] = [
    "account",
    "clusters",
    "constraint",
    "cpus-per-gpu",
    "cpus-per-task",
    "exclusive",
    "gpus",
    "gpus-per-node",
    "gpus-per-task",
    "gres",
    "hint",
    "licenses",
    "mem",
    "mem-per-cpu",
    "mem-per-gpu",
    "mincpus",
    "nodes",
    "ntasks",
    "ntasks-per-core",
    "ntasks-per-node",
    "partition",
    "qos",
    "threads-per-core",
    "time",
    "tres-per-task",
];

/// sbatch takes one of each group.
const RIVALS: [&[&str]; 2] = [&["mem", "mem-per-cpu", "mem-per-gpu"], &["cpus-per-task", "cpus-per-gpu"]];

/// Values as they were written, by the long names of their flags.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Flags(BTreeMap<&'static str, String>);

impl Flags {
    /// Takes the place of an earlier value.
    pub fn set(&mut self, flag: &str, value: &str) -> Result<(), BadRequest> {
        let known = FLAGS.into_iter().find(|known| *known == flag);
        let flag = known.ok_or_else(|| BadRequest(format!("a quote takes no --{flag}; leave it out")))?;
        read(&mut JobRequest::default(), flag, value)?;
        self.0.insert(flag, value.into());
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.0.iter().map(|(flag, value)| (*flag, value.as_str()))
    }

    /// These flags over a script's. One that rivals a flag of the script puts that aside too.
    pub fn over(mut self, mut script: Self) -> Self {
        for group in RIVALS.iter().filter(|group| group.iter().any(|flag| self.0.contains_key(flag))) {
            script.0.retain(|flag, _| !group.contains(flag));
        }
        script.0.append(&mut self.0);
        script
    }

    pub fn request(&self) -> Result<JobRequest, BadRequest> {
        for group in RIVALS {
            if let [first, second, ..] = group.iter().filter(|flag| self.0.contains_key(*flag)).collect::<Vec<_>>()[..]
            {
                return Err(BadRequest(format!("--{first} and --{second} do not go together; give one of them")));
            }
        }
        let mut job = JobRequest::default();
        // As in sbatch, a hint gives way to the options that it stands for.
        let is_overruled = ["ntasks-per-core", "threads-per-core"].iter().any(|flag| self.0.contains_key(flag));
        self.iter()
            .filter(|(flag, _)| *flag != "hint" || !is_overruled)
            .try_for_each(|(flag, value)| read(&mut job, flag, value))?;
        Ok(job)
    }
}

fn read(job: &mut JobRequest, flag: &str, value: &str) -> Result<(), BadRequest> {
    read_value(job, flag, value.trim()).map_err(|wrong| BadRequest(format!("--{flag}: {wrong}")))
}

fn read_value(job: &mut JobRequest, flag: &str, value: &str) -> Result<(), ParseError> {
    match flag {
        "account" => job.account = Some(value.parse()?),
        "clusters" if value.contains(',') => return Err(ParseError::new(value, "one cluster: quote each in turn")),
        "clusters" => job.cluster = Some(value.parse()?),
        "constraint" => job.constraint = Some(value).filter(|value| !value.is_empty()).map(str::parse).transpose()?,
        "partition" => job.partition = Some(values::partitions(value)?),
        "qos" => job.qos = Some(value.parse()?),
        "nodes" => job.nodes = Some(values::nodes(value)?),
        "ntasks" => job.tasks = Some(values::count(value)?),
        "ntasks-per-node" => job.tasks_per_node = Some(values::count(value)?),
        "cpus-per-task" => job.cpus_per_task = Some(values::count(value)?),
        "cpus-per-gpu" => job.cpus_per_gpu = Some(values::count(value)?),
        "mincpus" => job.min_cpus = Some(values::count(value)?),
        "threads-per-core" => job.threads_per_core = Some(values::count(value)?),
        "ntasks-per-core" => job.tasks_per_core = Some(values::count(value)?),
        "hint" => (job.threads_per_core, job.tasks_per_core) = values::hint(value)?,
        "licenses" => add_resources(job, Per::Job, resources::licenses(value)?),
        "gres" => {
            let (gpus, others) = resources::gres(value)?;
            add_resources(job, Per::Node, others);
            return add_gpus(job, flag, value, gpus);
        }
        "tres-per-task" => {
            let resources::PerTask { cpus, gpus, others } = resources::per_task(value)?;
            if cpus.is_some_and(|cpus| job.cpus_per_gpu.is_some() || job.cpus_per_task.is_some_and(|it| it != cpus)) {
                return Err(ParseError::new(value, "to be given with another flag for CPUs: give one of them"));
            }
            job.cpus_per_task = job.cpus_per_task.or(cpus);
            add_resources(job, Per::Task, others);
            return add_gpus(job, flag, value, gpus);
        }
        "mem" => job.memory = Some(Memory::PerNode(values::mib(value)?)),
        "mem-per-cpu" => job.memory = Some(Memory::PerCpu(values::mib(value)?)),
        "mem-per-gpu" => job.memory = Some(Memory::PerGpu(values::mib(value)?)),
        "exclusive" => job.exclusive = values::exclusive(value)?,
        "time" => job.time = Some(values::time(value)?),
        _ => return add_gpus(job, flag, value, values::gpus(value)?),
    }
    Ok(())
}

fn add_resources(job: &mut JobRequest, per: Per, counts: Vec<(Label, u64)>) {
    job.resources.extend(counts.into_iter().filter(|(_, count)| *count > 0).map(|(name, count)| ((per, name), count)));
}

fn add_gpus(job: &mut JobRequest, flag: &str, value: &str, (gpu_type, count): values::Gpus) -> Result<(), ParseError> {
    if count == 0 {
        return Ok(());
    }
    if job.gpu_type.as_ref().zip(gpu_type.as_ref()).is_some_and(|(earlier, later)| earlier != later) {
        return Err(ParseError::new(value, "the type of GPU that another flag names: ask for one type"));
    }
    job.gpu_type = job.gpu_type.take().or(gpu_type);
    let field = match flag {
        "gpus" => &mut job.gpus,
        "gpus-per-task" | "tres-per-task" => &mut job.gpus_per_task,
        _ => &mut job.gpus_per_node,
    };
    match field.replace(count) {
        Some(_) => Err(ParseError::new(value, "to be given with another flag for the same GPUs: give one of them")),
        None => Ok(()),
    }
}
