//! The limits and defaults of each partition and QOS.

use std::collections::BTreeMap;

use hourbook_types::{
    Label, Ratio,
    policy::{Admission, NodeShape, PartitionRules, QosRules},
};

use super::Cluster;
use crate::slurm::{Configuration, Node, Partition, time_limit};

/// Five years, the most that a policy takes.
const MAX_MINUTES: u32 = 43_800 * 60;

fn hours(minutes: u32) -> Option<Ratio> {
    Ratio::new(minutes.into(), 60).filter(|_| (1..=MAX_MINUTES).contains(&minutes))
}

/// `None` for 0, and for a word such as `UNLIMITED`.
fn count(settings: &Configuration, key: &str) -> Option<u32> {
    settings.get(key).parse().ok().filter(|count| *count > 0)
}

impl Cluster {
    /// With one table of rules for each partition.
    pub fn admission(&self) -> Admission {
        let default = self.partitions.iter().find(|partition| partition.settings.get("Default") == "YES");
        let release = self.configuration.release().map(|(year, month)| format!("{year}.{month:02}"));
        let mut admission = Admission {
            default_partition: default.and_then(|partition| partition.name.parse().ok()),
            slurm_release: release.and_then(|release| release.parse().ok()),
            qos: self.qos_rules(),
            ..Admission::default()
        };
        for partition in &self.partitions {
            let Ok(name) = partition.name.parse() else { continue };
            let shapes = self.shapes(partition).into_iter();
            let nodes = shapes.map(|(first, shape)| name_shape(&mut admission.nodes, first, shape)).collect();
            admission.partitions.push(PartitionRules { names: vec![name], nodes, ..self.rules(partition) });
        }
        admission
    }

    /// The partition's, or else the cluster's.
    pub(super) fn job_default(&self, partition: &Partition, key: &str) -> Option<u32> {
        [&partition.settings, &self.configuration].into_iter().find_map(|settings| {
            let listed = settings.get("JobDefaults").split(',').filter_map(|entry| entry.split_once('='));
            let mut own = listed.filter(|(name, _)| name.eq_ignore_ascii_case(key));
            own.next().and_then(|(_, value)| value.parse().ok()).or(count(settings, key)).filter(|value| *value > 0)
        })
    }

    /// The settings that have one of these, which share a place in Slurm: the partition's, or else the cluster's.
    fn either<'a>(&'a self, partition: &'a Partition, keys: [&str; 2]) -> &'a Configuration {
        let is_own = keys.iter().any(|key| count(&partition.settings, key).is_some());
        if is_own { &partition.settings } else { &self.configuration }
    }

    fn most_minutes(&self, partition: &Partition) -> Option<u32> {
        let of_qos =
            self.qos.iter().find(|qos| qos.name == partition.settings.get("QoS")).and_then(|qos| qos.most_minutes);
        time_limit(partition.settings.get("MaxTime")).into_iter().chain(of_qos).min()
    }

    fn rules(&self, partition: &Partition) -> PartitionRules {
        let settings = &partition.settings;
        let qos = self.qos.iter().find(|qos| qos.name == settings.get("QoS"));
        let most_minutes = self.most_minutes(partition);
        let default_minutes =
            time_limit(settings.get("DefaultTime")).filter(|it| most_minutes.is_none_or(|most| *it < most));
        let most_nodes = count(settings, "MaxNodes").into_iter().chain(qos.and_then(|qos| qos.most_nodes)).min();
        let is_fit = |nodes: &u32| (1..=1_000_000).contains(nodes);
        let mut rules = PartitionRules {
            whole_nodes: partition.gives_whole_nodes(&self.configuration),
            one_task_per_core: self.configuration.lists("SelectTypeParameters", "CR_ONE_TASK_PER_CORE"),
            most_hours: most_minutes.and_then(hours),
            default_hours: default_minutes.and_then(hours),
            most_nodes: most_nodes.filter(is_fit),
            most_nodes_per_user: qos.and_then(|qos| qos.most_nodes_per_user).filter(is_fit),
            ..PartitionRules::default()
        };
        if self.configuration.allocates("mem") {
            let defaults = self.either(partition, ["DefMemPerCPU", "DefMemPerNode"]);
            rules.default_memory_per_cpu_mib = count(defaults, "DefMemPerCPU");
            // With no default at all, a job gets all of a node's memory.
            let per_node = count(defaults, "DefMemPerNode").unwrap_or(0);
            rules.default_memory_per_node_mib = rules.default_memory_per_cpu_mib.is_none().then_some(per_node);
            rules.default_memory_per_gpu_mib = self.job_default(partition, "DefMemPerGPU");
        }
        rules.most_memory_per_cpu_mib =
            count(self.either(partition, ["MaxMemPerCPU", "MaxMemPerNode"]), "MaxMemPerCPU");
        rules
    }

    /// A QOS's limit takes the place of a partition's in the policy, so it is left out where Slurm would take the lower.
    fn qos_rules(&self) -> BTreeMap<Label, QosRules> {
        let limited = self.qos.iter().filter_map(|qos| {
            let minutes = qos.most_minutes?;
            let is_lowest = self.partitions.iter().all(|it| self.most_minutes(it).is_none_or(|most| minutes <= most));
            let is_of_partition = self.partitions.iter().any(|partition| partition.settings.get("QoS") == qos.name);
            let most_hours = hours(minutes).filter(|_| qos.replaces_time_limit || is_lowest && !is_of_partition)?;
            Some((qos.name.parse().ok()?, QosRules { most_hours: Some(most_hours), ..QosRules::default() }))
        });
        limited.collect()
    }
}

/// After its first node, unless it has a name already. One node may have several shapes, by its partitions' defaults.
fn name_shape(shapes: &mut BTreeMap<Label, NodeShape>, first: &Node, shape: NodeShape) -> Label {
    if let Some((name, _)) = shapes.iter().find(|(_, known)| **known == shape) {
        return name.clone();
    }
    let plain: String =
        first.name.chars().take(40).filter(|letter| letter.is_ascii_alphanumeric() || "-_".contains(*letter)).collect();
    let names =
        (1..).map(|number| if number == 1 { format!("like-{plain}") } else { format!("like-{plain}-{number}") });
    let name = names.filter_map(|name| name.parse().ok()).find(|name| !shapes.contains_key(name));
    let name: Label = name.expect("the numbers do not end");
    shapes.insert(name.clone(), shape);
    name
}
