//! A policy that charges what the running Slurm bills, and describes its partitions and nodes.

mod admission;
mod entries;
mod rates;
mod shapes;
#[cfg(test)]
mod tests;
mod text;

use anyhow::Context;
use hourbook_types::{Label, Policy, Ratio};

pub use self::entries::{Entry, of_partition, of_shape};
use crate::slurm::{Configuration, Node, Partition, Qos, Slurm};

/// All that a draft is made from.
pub struct Cluster {
    name: Label,
    configuration: Configuration,
    partitions: Vec<Partition>,
    nodes: Vec<Node>,
    qos: Vec<Qos>,
}

impl Cluster {
    pub fn read(slurm: &Slurm) -> anyhow::Result<Self> {
        Ok(Self {
            name: slurm.cluster.clone(),
            configuration: slurm.configuration.clone(),
            partitions: slurm.partitions()?,
            nodes: slurm.nodes()?,
            qos: slurm.qos()?,
        })
    }

    /// The file, which has passed the checks of `hourbook policy check`.
    pub fn draft(&self, zone: Option<&str>) -> anyhow::Result<String> {
        let text = self.text(zone)?;
        Policy::from_toml(&text)
            .context("Slurm's set-up makes no valid policy; start from `hourbook policy preset`")?;
        Ok(text)
    }

    pub fn qos_factors(&self) -> impl Iterator<Item = (Label, Ratio)> {
        self.qos.iter().filter_map(|qos| qos.name.parse().ok().zip(qos.usage_factor.parse().ok()))
    }

    /// What this Slurm does that no policy can say.
    pub fn unfollowed(&self) -> Vec<String> {
        let number = |partition: &Partition, key| partition.settings.get(key).parse::<u32>().ok();
        let trap = |way: &str, holds: &dyn Fn(&Partition) -> bool| {
            let partitions = self.partitions.iter().filter(|partition| holds(partition));
            let names = Vec::from_iter(partitions.map(|partition| partition.name.as_str())).join(", ");
            (!names.is_empty()).then(|| format!("Slurm {way} on {names}, and a quote does not, so it can be too low"))
        };
        let traps = [
            trap("gives whole sockets", &|partition| self.selects(partition, "CR_SOCKET")),
            trap("adds nodes for MinNodes", &|partition| number(partition, "MinNodes").is_some_and(|least| least > 1)),
            trap("adds nodes for MaxCPUsPerNode", &|partition| number(partition, "MaxCPUsPerNode").is_some()),
        ];
        traps.into_iter().flatten().collect()
    }

    /// A partition may choose for itself what jobs are given whole.
    fn selects(&self, partition: &Partition, flag: &str) -> bool {
        let is_own = ["CR_CORE", "CR_SOCKET"].iter().any(|flag| partition.settings.selects(flag));
        if is_own { partition.settings.selects(flag) } else { self.configuration.selects(flag) }
    }
}
