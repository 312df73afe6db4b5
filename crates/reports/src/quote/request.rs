//! A job as sbatch would be asked for it.

use std::collections::BTreeMap;

use hourbook_types::{AccountName, Label, Text};

/// Counts are at least 1.
#[derive(Debug, Default, Clone, PartialEq)]
pub struct JobRequest {
    pub account: Option<AccountName>,
    pub cluster: Option<Label>,
    /// One, or several joined by commas.
    pub partition: Option<Text>,
    pub qos: Option<Label>,
    /// The least and the most.
    pub nodes: Option<(u32, u32)>,
    pub tasks: Option<u32>,
    pub tasks_per_node: Option<u32>,
    pub cpus_per_task: Option<u32>,
    pub cpus_per_gpu: Option<u32>,
    /// On each node.
    pub min_cpus: Option<u32>,
    /// How many of each core's threads it uses.
    pub threads_per_core: Option<u32>,
    /// [`JobRequest::EVERY_THREAD`] for `--hint=multithread`.
    pub tasks_per_core: Option<u32>,
    pub gpus: Option<u32>,
    pub gpus_per_node: Option<u32>,
    pub gpus_per_task: Option<u32>,
    pub gpu_type: Option<Label>,
    pub memory: Option<Memory>,
    /// Licences, and generic resources other than GPUs, by Slurm's names for them as TRES.
    pub resources: BTreeMap<(Per, Label), u64>,
    pub constraint: Option<Text>,
    pub exclusive: bool,
    pub time: Option<TimeLimit>,
}

/// What a count of a resource is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Per {
    Job,
    Node,
    Task,
}

/// In MiB.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Memory {
    /// 0 is all that a node has.
    PerNode(u64),
    PerCpu(u64),
    PerGpu(u64),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TimeLimit {
    Minutes(u32),
    Unlimited,
}

impl JobRequest {
    pub const EVERY_THREAD: u32 = u32::MAX;

    pub(super) fn wants_gpus(&self) -> bool {
        self.gpus.or(self.gpus_per_node).or(self.gpus_per_task).is_some()
    }

    pub(super) fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut changed = self.clone();
        change(&mut changed);
        changed
    }

    /// As a shell would pass them to sbatch.
    pub fn flags(&self) -> String {
        fn word(value: Option<impl ToString>) -> Option<String> {
            value.map(|value| for_shell(value.to_string()))
        }
        let typed = |count: Option<u32>| {
            word(count.map(|count| self.gpu_type.as_ref().map_or(count.to_string(), |name| format!("{name}:{count}"))))
        };
        let nodes =
            self.nodes.map(|(least, most)| if least == most { format!("{most}") } else { format!("{least}-{most}") });
        let memory = self.memory.map(|memory| match memory {
            Memory::PerNode(mib) => format!("={}", size(mib)),
            Memory::PerCpu(mib) => format!("-per-cpu={}", size(mib)),
            Memory::PerGpu(mib) => format!("-per-gpu={}", size(mib)),
        });
        let time = self.time.map(|time| match time {
            TimeLimit::Minutes(minutes) => clock(minutes),
            TimeLimit::Unlimited => "0".into(),
        });
        let resources = |wanted: Per, prefix: &str| {
            let asked = self.resources.iter().filter(|((per, _), _)| *per == wanted);
            let entries = asked.map(|((_, name), count)| {
                format!("{}:{count}", name.as_str().strip_prefix(prefix).unwrap_or(name.as_str()))
            });
            word(entries.reduce(|list, entry| format!("{list},{entry}")))
        };
        let uses_every_thread = self.tasks_per_core == Some(Self::EVERY_THREAD);
        let flags = [
            ("-A ", word(self.account.as_ref())),
            ("-M ", word(self.cluster.as_ref())),
            ("-p ", word(self.partition.as_ref())),
            ("-q ", word(self.qos.as_ref())),
            ("-N ", nodes),
            ("-n ", word(self.tasks)),
            ("--ntasks-per-node=", word(self.tasks_per_node)),
            ("-c ", word(self.cpus_per_task)),
            ("--cpus-per-gpu=", word(self.cpus_per_gpu)),
            ("--mincpus=", word(self.min_cpus)),
            ("--threads-per-core=", word(self.threads_per_core)),
            ("--ntasks-per-core=", word(self.tasks_per_core.filter(|_| !uses_every_thread))),
            ("--hint=multithread", uses_every_thread.then(String::new)),
            ("-G ", typed(self.gpus)),
            ("--gpus-per-node=", typed(self.gpus_per_node)),
            ("--gpus-per-task=", typed(self.gpus_per_task)),
            ("--mem", memory),
            ("--gres=", resources(Per::Node, "gres/")),
            ("--tres-per-task=", resources(Per::Task, "")),
            ("-L ", resources(Per::Job, "license/")),
            ("-C ", word(self.constraint.as_ref())),
            ("--exclusive", self.exclusive.then(String::new)),
            ("-t ", time),
        ];
        flags.into_iter().filter_map(|(flag, value)| Some(format!("{flag}{}", value?))).collect::<Vec<_>>().join(" ")
    }
}

fn for_shell(word: String) -> String {
    let is_plain = word.chars().all(|letter| letter.is_alphanumeric() || "_-.,:+/@".contains(letter));
    if is_plain { word } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

pub(super) fn size(mib: u64) -> String {
    if mib.is_multiple_of(1_024) { format!("{}G", mib / 1_024) } else { format!("{mib}M") }
}

/// As Slurm writes a time limit.
pub fn clock(minutes: u32) -> String {
    let clock = format!("{:02}:{:02}:00", minutes / 60 % 24, minutes % 60);
    if minutes < 1_440 { clock } else { format!("{}-{clock}", minutes / 1_440) }
}
