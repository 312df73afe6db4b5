//! The keys of a draft, as TOML spells their values, each with the setting of Slurm's that it repeats.

use std::{collections::BTreeMap, fmt::Display};

use hourbook_types::{
    Label, Ratio,
    policy::{self, NodeShape, PartitionRules},
};

/// TOML reads a bare number as a float, which holds so many digits for certain.
const MAX_BARE_DIGITS: usize = 15;

pub struct Entry {
    pub key: &'static str,
    pub source: &'static str,
    /// `None` if it is left out.
    pub value: Option<String>,
}

fn entry(key: &'static str, source: &'static str, value: Option<impl ToString>) -> Entry {
    Entry { key, source, value: value.map(|value| value.to_string()) }
}

/// JSON's strings are TOML's too.
pub fn quoted(text: impl Display) -> String {
    serde_json::Value::from(text.to_string()).to_string()
}

pub fn number(ratio: Ratio) -> String {
    let text = ratio.to_string();
    if text.contains('/') || text.len() > MAX_BARE_DIGITS { quoted(text) } else { text }
}

pub fn list(names: &[impl Display]) -> Option<String> {
    (!names.is_empty()).then(|| format!("[{}]", Vec::from_iter(names.iter().map(quoted)).join(", ")))
}

pub fn key(name: &Label) -> String {
    let is_bare = name.as_str().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if is_bare { name.to_string() } else { quoted(name) }
}

pub fn inline_table(pairs: impl Iterator<Item = (String, String)>) -> Option<String> {
    let pairs = pairs.map(|(key, value)| format!("{key} = {value}"));
    pairs.reduce(|all, pair| format!("{all}, {pair}")).map(|all| format!("{{ {all} }}"))
}

fn by_name<T>(values: &BTreeMap<Label, T>, spelt: impl Fn(&T) -> String) -> Option<String> {
    inline_table(values.iter().map(|(name, value)| (key(name), spelt(value))))
}

pub fn of_weights(weights: policy::Weights) -> [Entry; 6] {
    let priced = |each: Ratio| (!each.is_zero()).then(|| number(each));
    [
        entry("core", "", priced(weights.core)),
        entry("memory_gib", "", priced(weights.memory_gib)),
        entry("node", "", priced(weights.node)),
        entry("gpu", "", weights.gpu.map(number)),
        entry("gpu_types", "", by_name(weights.gpu_types, |each| number(*each))),
        entry("tres", "", by_name(weights.tres, |each| number(*each))),
    ]
}

pub fn of_shape(shape: &NodeShape) -> [Entry; 9] {
    let mut features = shape.features.clone();
    features.sort();
    [
        entry("cores", "CPUs", shape.cores),
        entry("threads_per_core", "ThreadsPerCore", shape.threads_per_core.filter(|threads| *threads > 1)),
        entry("memory_mib", "RealMemory, less MemSpecLimit", shape.mib()),
        entry("gpus", "Gres", shape.gpus),
        entry("gpu_type", "Gres", shape.gpu_type.as_ref().map(quoted)),
        entry("gpu_types", "Gres", by_name(&shape.gpu_types, u32::to_string)),
        entry("tres", "Gres", by_name(&shape.tres, u64::to_string)),
        entry("features", "Features", list(&features)),
        entry("default_cores_per_gpu", "DefCpuPerGPU", shape.default_cores_per_gpu),
    ]
}

pub fn of_partition(rules: &PartitionRules) -> [Entry; 10] {
    [
        entry("whole_nodes", "OverSubscribe=EXCLUSIVE", rules.whole_nodes.then_some(true)),
        entry("one_task_per_core", "CR_ONE_TASK_PER_CORE", rules.one_task_per_core.then_some(true)),
        entry("most_hours", "MaxTime", rules.most_hours.map(number)),
        entry("default_hours", "DefaultTime", rules.default_hours.map(number)),
        entry("most_nodes", "MaxNodes", rules.most_nodes),
        entry("most_nodes_per_user", "its QOS's MaxTRESPerUser", rules.most_nodes_per_user),
        entry("default_memory_per_cpu_mib", "DefMemPerCPU", rules.default_memory_per_cpu_mib),
        entry("default_memory_per_node_mib", "DefMemPerNode; 0 is all", rules.default_memory_per_node_mib),
        entry("default_memory_per_gpu_mib", "DefMemPerGPU", rules.default_memory_per_gpu_mib),
        entry("most_memory_per_cpu_mib", "MaxMemPerCPU", rules.most_memory_per_cpu_mib),
    ]
}
