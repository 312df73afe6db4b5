//! The cluster's nodes, as `scontrol` shows them.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};

use super::{Configuration, Slurm};

/// People write these, and could write what looks like another setting. They come last.
const FREE_TEXTS: [&str; 3] = [" Reason=", " Comment=", " Extra="];

#[derive(Debug, Clone)]
pub struct Node {
    pub name: String,
    pub partitions: Vec<String>,
    /// Those that jobs can have.
    pub cpus: u32,
    /// 1 where Slurm is set up to count cores as CPUs.
    pub cpus_per_core: u32,
    /// Less what is kept for the system.
    pub memory_mib: u32,
    /// Lower-cased, such as `gpu:a100` or `nvme`.
    pub gres: BTreeMap<String, u64>,
    pub features: Vec<String>,
}

impl Node {
    /// A line of `scontrol -o show node`.
    pub fn read(line: &str) -> Option<Self> {
        let end = FREE_TEXTS.iter().filter_map(|key| line.find(key)).min().unwrap_or(line.len());
        let settings = Configuration::of(line[..end].split_whitespace());
        let number = |key| settings.get(key).parse::<u32>().ok();
        let list = |key| settings.get(key).split(',').filter(|item| !item.is_empty()).map(String::from).collect();
        let cores = number("Sockets")?.checked_mul(number("CoresPerSocket")?)?;
        Some(Self {
            name: Some(settings.get("NodeName")).filter(|name| !name.is_empty())?.into(),
            partitions: list("Partitions"),
            cpus: number("CPUEfctv").or(number("CPUTot"))?,
            cpus_per_core: number("CPUTot")?.checked_div(cores)?.max(1),
            memory_mib: number("RealMemory")?.saturating_sub(number("MemSpecLimit").unwrap_or(0)),
            gres: gres(&settings.get("Gres").to_lowercase()),
            features: list("AvailableFeatures"),
        })
    }
}

/// Of a list such as `gpu:a100:4(S:0,1),nvme:800G`, without those that jobs do not use up.
fn gres(list: &str) -> BTreeMap<String, u64> {
    let bare: String = list.split('(').map(|part| part.split_once(')').map_or(part, |(_, after)| after)).collect();
    let mut found = BTreeMap::<_, u64>::new();
    for entry in bare.split(',').filter(|entry| !entry.is_empty() && !entry.contains(":no_consume")) {
        let counted = entry.rsplit_once(':').and_then(|(name, count)| Some((name, amount(count)?)));
        let (name, count) = counted.unwrap_or((entry, 1));
        let sum = found.entry(name.to_owned()).or_default();
        *sum = sum.saturating_add(count);
    }
    found.retain(|_, count| *count > 0);
    found
}

fn amount(text: &str) -> Option<u64> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let power = ["", "k", "m", "g", "t", "p"].iter().position(|suffix| *suffix == &text[digits.len()..])?;
    digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power))
}

impl Slurm {
    pub fn nodes(&self) -> anyhow::Result<Vec<Node>> {
        let text = self.commands.text("scontrol", &["--all", "--oneliner", "show", "node"])?;
        let read = |line: &str| {
            let name = line.split_whitespace().next().unwrap_or_default();
            Node::read(line).with_context(|| format!("`scontrol show node` gave no size for {name}; try it by hand"))
        };
        let nodes =
            text.lines().filter(|line| line.starts_with("NodeName=")).map(read).collect::<Result<Vec<_>, _>>()?;
        ensure!(
            !nodes.is_empty(),
            "`scontrol show node` gave no node; try it by hand, as root if PrivateData has nodes"
        );
        Ok(nodes)
    }
}
