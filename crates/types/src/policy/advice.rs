//! Sizes that a policy must keep to, and settings that cannot be what was meant. A stored policy is not held to these, so
//! a release may add to them.

use std::collections::BTreeMap;

use super::{BadPolicy, PartitionRules, Policy, check::require, check_rates::check_names};
use crate::hosts;

const MAX_GPU_NODES: usize = 50_000;
const MAX_CAPACITIES: usize = 1_000;
/// Each is held against all the others, so the work grows with their square.
const MAX_LISTED_NAMES: usize = 10_000;
/// Of admission's tables, and of the names in one of its lists. They bound the work of a quote.
const MAX_TABLES: usize = 1_000;
const MAX_CHOICES: usize = 32;

impl Policy {
    /// All that a new policy must pass.
    pub fn check(&self) -> Result<(), BadPolicy> {
        self.check_sizes()?;
        self.check_rates()?;
        self.check_units()?;
        self.check_sound()?;
        self.check_gpu_nodes()?;
        self.check_places()
    }

    fn check_sizes(&self) -> Result<(), BadPolicy> {
        let admission = &self.admission;
        let of_rates = self
            .rates
            .iter()
            .map(|rate| rate.partitions.len() + rate.qos.len() + rate.clusters.len() + rate.accounts.len());
        for (field, names) in [
            ("rates", of_rates.sum::<usize>()),
            ("capacity", self.capacity.iter().map(|table| table.partitions.len()).sum()),
            ("admission.partitions", admission.partitions.iter().map(|rules| rules.names.len()).sum()),
        ] {
            require(names <= MAX_LISTED_NAMES, field, "list 10,000 names at most, over all its tables")?;
        }
        let tables = admission.nodes.len() + admission.partitions.len() + admission.routes.len() + admission.qos.len();
        require(tables <= MAX_TABLES, "admission", "give 1,000 shapes, partitions, routes and QOS at most")?;
        require(self.capacity.len() <= MAX_CAPACITIES, "capacity", "give 1,000 [[capacity]] tables at most")
    }

    fn check_gpu_nodes(&self) -> Result<(), BadPolicy> {
        let (mut type_of_node, mut listed) = (BTreeMap::new(), 0);
        for (gpu_type, list) in
            self.gpu_nodes.iter().flat_map(|(name, lists)| lists.iter().map(move |list| (name, list)))
        {
            let (field, nodes) = (format!("gpu_nodes.{gpu_type}"), hosts::expand(list.as_str()));
            require(nodes.is_some(), &field, "write lists of nodes as Slurm does, such as gm[001-020]")?;
            // Repeats count, since pricing expands every list.
            listed += nodes.as_ref().map_or(0, Vec::len);
            require(listed <= MAX_GPU_NODES, &field, "list 50,000 nodes at most, over all types")?;
            for node in nodes.into_iter().flatten() {
                let is_one_type = *type_of_node.entry(node).or_insert(gpu_type) == gpu_type;
                require(is_one_type, &field, "one of its nodes is listed under another type too")?;
            }
        }
        Ok(())
    }

    fn check_places(&self) -> Result<(), BadPolicy> {
        let partitions = &self.admission.partitions;
        for (place, rules) in partitions.iter().enumerate() {
            let field = |key: &str| format!("admission.partitions, number {}, {key}", place + 1);
            check_names(&rules.names, &field("names"))?;
            let hides = |other: &PartitionRules| {
                other.names.is_empty() || rules.names.iter().any(|name| other.fits(Some(name.as_str())))
            };
            let remedy =
                "an earlier table fits one of them already; name each once, and put a table without names last";
            require(!partitions[..place].iter().any(hides), &field("names"), remedy)?;
            require(
                rules.nodes.len() <= MAX_CHOICES,
                &field("nodes"),
                "name up to 32 of the [admission.nodes.NAME] tables",
            )?;
        }
        for (name, targets) in &self.admission.routes {
            let field = format!("admission.routes.{name}");
            require(targets.len() <= MAX_CHOICES, &field, "list 1 to 32 partitions")?;
            check_names(targets, &field)?;
        }
        Ok(())
    }
}
