//! What a job asks for, and its rate under `hpc3`.

use crate::{dice::Dice, year::HOUR_SECONDS};

const NODE_CORES: u64 = 48;
const CORE_COUNTS: [u64; 12] = [1, 2, 4, 8, 16, 24, 32, 40, 48, 96, 192, 384];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub partition: &'static str,
    pub qos: &'static str,
    pub cpus: u64,
    pub nodes: u64,
    pub memory_gib: u64,
    /// Their type and count.
    pub gpus: Option<(&'static str, u64)>,
}

impl Shape {
    /// As wide as it takes to do `work` core-seconds in about the time that jobs last.
    pub(crate) fn for_cpus(work: u64, dice: &mut Dice) -> Self {
        let minutes = dice.spread(&[(20, 5..=30), (30, 30..=240), (35, 240..=1_440), (15, 1_440..=4_320)]);
        // Few programs can use more than one node.
        let most_cores = (work / (minutes * 60)).min(if dice.chance(25) { u64::MAX } else { NODE_CORES });
        let fitting = CORE_COUNTS.into_iter().rfind(|cores| *cores <= most_cores).unwrap_or(1);
        let (partition, cpus, gib_per_core) = match dice.below(100) {
            0..6 if fitting <= NODE_CORES => ("highmem", fitting, 10),
            6..8 if fitting <= NODE_CORES => ("hugemem", fitting, 18),
            8..12 if fitting >= 32 => ("maxmem", 40, 37),
            _ => ("standard", fitting, dice.weighted(&[(7, 3), (1, 4), (2, 6)])),
        };
        let nodes = cpus.div_ceil(NODE_CORES);
        Self { partition, qos: qos(dice), cpus, nodes, memory_gib: cpus * gib_per_core, gpus: None }
    }

    pub(crate) fn for_gpus(dice: &mut Dice) -> Self {
        let (partition, model) =
            dice.weighted(&[(4, ("gpu", "v100")), (3, ("gpu", "a30")), (2, ("gpu", "a100")), (1, ("gpu32", "l40s"))]);
        let count = dice.weighted(&[(16, 1), (3, 2), (1, 4)]);
        let cpus = count * dice.weighted(&[(2, 2), (3, 4), (2, 8)]);
        Self { partition, qos: qos(dice), cpus, nodes: 1, memory_gib: cpus * 6, gpus: Some((model, count)) }
    }

    /// The same resources, preemptible and for nothing.
    pub(crate) fn free(self) -> Self {
        let partition = match self.partition {
            "gpu" => "free-gpu",
            "gpu32" => "free-gpu32",
            _ => "free",
        };
        Self { partition, qos: "low", ..self }
    }

    pub fn gpu_count(&self) -> u64 {
        self.gpus.map_or(0, |(_, count)| count)
    }

    /// Slurm's `billing`, which leaves out the QOS.
    pub(crate) fn billing(&self) -> u64 {
        match self.partition {
            "standard" | "highmem" | "hugemem" => self.cpus,
            "gpu" | "gpu32" => self.cpus + 32 * self.gpu_count(),
            "maxmem" => 40 * self.nodes,
            _ => 0,
        }
    }

    pub fn su_per_hour(&self) -> u64 {
        self.billing() * if self.qos == "high" { 2 } else { 1 }
    }

    /// In millionths of an SU, to the nearest. With whole rates the rest is in ninths, so there are no ties.
    pub fn price_millionths(&self, seconds: u64) -> u64 {
        (self.su_per_hour() * seconds * 1_000_000 + HOUR_SECONDS / 2) / HOUR_SECONDS
    }
}

fn qos(dice: &mut Dice) -> &'static str {
    if dice.chance(3) { "high" } else { "normal" }
}
