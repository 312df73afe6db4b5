//! The kinds of node in each partition.

use std::collections::{BTreeMap, BTreeSet};

use hourbook_types::{Label, policy::NodeShape};

use super::Cluster;
use crate::slurm::{Node, Partition};

/// As many as a policy takes for one partition.
const MAX_SHAPES: usize = 32;

impl Cluster {
    /// Each with the first of its nodes.
    pub(super) fn shapes(&self, partition: &Partition) -> Vec<(&Node, NodeShape)> {
        let nodes = self.nodes.iter().filter(|node| node.partitions.contains(&partition.name));
        let all = Vec::from_iter(nodes.map(|node| (node, self.shape(partition, node))));
        let by_size = merged(&all, |shape| NodeShape { features: Vec::new(), ..shape.clone() });
        if by_size.len() <= MAX_SHAPES {
            return by_size;
        }
        // Nodes of one make often differ by a few MiB. With none stated, nothing is refused for its size.
        let by_make = merged(&all, |shape| NodeShape { features: Vec::new(), memory_mib: None, ..shape.clone() });
        if by_make.len() <= MAX_SHAPES { by_make } else { Vec::new() }
    }

    fn shape(&self, partition: &Partition, node: &Node) -> NodeShape {
        let (mut gpus, mut gpu_types, mut tres) = (0_u32, BTreeMap::<Label, u32>::new(), BTreeMap::<Label, u64>::new());
        for (name, count) in &node.gres {
            let (plain, kind) = name.split_once(':').map_or((name.as_str(), None), |(plain, kind)| (plain, Some(kind)));
            if plain == "gpu" {
                let count = u32::try_from(*count).unwrap_or(u32::MAX);
                gpus = gpus.saturating_add(count);
                gpu_types.extend(kind.and_then(|kind| kind.parse().ok()).map(|kind| (kind, count)));
                continue;
            }
            // A job is charged only for what Slurm records. It gets shares of a GPU only by asking, even on a whole node.
            let names = BTreeSet::from([plain, name].map(|name| format!("gres/{name}")));
            let recorded = names.iter().filter(|name| self.configuration.lists("AccountingStorageTRES", name));
            for name in recorded.filter(|_| !["mps", "shard"].contains(&plain)).filter_map(|name| name.parse().ok()) {
                *tres.entry(name).or_default() += count;
            }
        }
        if gpu_types.values().map(|count| u64::from(*count)).sum::<u64>() != u64::from(gpus)
            || gpu_types.len() > NodeShape::MAX_GPU_TYPES
        {
            gpu_types.clear();
        }
        let gives_cores = !self.selects(partition, "CR_CPU") && node.cpus.is_multiple_of(node.cpus_per_core);
        NodeShape {
            cores: Some(node.cpus).filter(|cpus| *cpus > 0),
            threads_per_core: Some(node.cpus_per_core).filter(|threads| *threads > 1 && gives_cores),
            memory_mib: Some(node.memory_mib).filter(|mib| *mib > 0 && self.configuration.allocates("mem")),
            gpus: Some(gpus),
            gpu_type: if gpu_types.len() == 1 { gpu_types.pop_first().map(|(name, _)| name) } else { None },
            gpu_types,
            tres,
            features: node.features.iter().filter_map(|feature| feature.parse().ok()).collect(),
            default_cores_per_gpu: self.job_default(partition, "DefCpuPerGPU").filter(|_| gpus > 0),
            ..NodeShape::default()
        }
    }
}

/// Those that are alike in `kept` become one, with all their features and the most memory, so that it refuses no job.
fn merged<'a>(all: &[(&'a Node, NodeShape)], kept: fn(&NodeShape) -> NodeShape) -> Vec<(&'a Node, NodeShape)> {
    let mut found = Vec::<(NodeShape, &Node, Option<u32>, BTreeSet<&Label>)>::new();
    for (node, shape) in all {
        let key = kept(shape);
        let place = found.iter().position(|(known, ..)| *known == key).unwrap_or_else(|| {
            found.push((key, node, None, BTreeSet::new()));
            found.len() - 1
        });
        let (_, _, memory_mib, features) = &mut found[place];
        *memory_mib = shape.memory_mib.max(*memory_mib);
        features.extend(&shape.features);
    }
    let whole = |(key, node, memory_mib, features): (_, _, _, BTreeSet<&Label>)| {
        (node, NodeShape { memory_mib, features: features.into_iter().cloned().collect(), ..key })
    };
    found.into_iter().map(whole).collect()
}
