//! sbatch's flags, from a command line or a batch script, turned into a request for a job.

mod options;
mod script;
mod values;

use std::collections::BTreeMap;

use hourbook_reports::quote::{JobRequest, Memory};
use hourbook_types::ParseError;

pub use self::script::{Script, read_script};

/// Which flag or line is wrong, and what to write instead.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadRequest(String);

/// The long names of the flags that bear on a quote.
pub const FLAGS: [&str; 19] = [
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
    "mem",
    "mem-per-cpu",
    "mem-per-gpu",
    "nodes",
    "ntasks",
    "ntasks-per-node",
    "partition",
    "qos",
    "time",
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
        self.iter().try_for_each(|(flag, value)| read(&mut job, flag, value))?;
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
        "mem" => job.memory = Some(Memory::PerNode(values::mib(value)?)),
        "mem-per-cpu" => job.memory = Some(Memory::PerCpu(values::mib(value)?)),
        "mem-per-gpu" => job.memory = Some(Memory::PerGpu(values::mib(value)?)),
        "exclusive" => job.exclusive = values::exclusive(value)?,
        "time" => job.time = Some(values::time(value)?),
        _ => return read_gpus(job, flag, value),
    }
    Ok(())
}

fn read_gpus(job: &mut JobRequest, flag: &str, value: &str) -> Result<(), ParseError> {
    let (gpu_type, count) = if flag == "gres" { values::gres(value)? } else { values::gpus(value)? };
    if count == 0 {
        return Ok(());
    }
    if job.gpu_type.as_ref().zip(gpu_type.as_ref()).is_some_and(|(earlier, later)| earlier != later) {
        return Err(ParseError::new(value, "the type of GPU that another flag names: ask for one type"));
    }
    job.gpu_type = job.gpu_type.take().or(gpu_type);
    let field = match flag {
        "gpus" => &mut job.gpus,
        "gpus-per-task" => &mut job.gpus_per_task,
        _ => &mut job.gpus_per_node,
    };
    match field.replace(count) {
        Some(_) => Err(ParseError::new(value, "to be given with --gpus-per-node: give one of them")),
        None => Ok(()),
    }
}
