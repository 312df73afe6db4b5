//! Trackable resources: `billing=68,cpu=4,gres/gpu:a100=2,gres/gpu=2,mem=8G,node=1`.

use std::collections::BTreeMap;

use hourbook_types::{Implausible, Label, MAX_GPU_TYPES, MAX_OTHER_TRES};

use crate::{fault::Fault, number};

/// What a run was allocated.
#[derive(Default)]
pub(crate) struct Tres {
    pub cpus: Option<u64>,
    pub nodes: Option<u64>,
    pub memory_mib: Option<u64>,
    pub billing: Option<u64>,
    pub gpu_types: BTreeMap<Label, u32>,
    /// `None` for a count that cannot be read.
    pub others: BTreeMap<Label, Option<u64>>,
    untyped_gpus: Option<u64>,
}

impl Tres {
    /// None for an empty list. `field` is the list's name in its feed.
    pub fn read(field: &str, list: &str) -> Result<Option<Self>, Fault> {
        if list.is_empty() {
            return Ok(None);
        }
        let invalid = |entry| Fault::invalid(field, entry, "a resource and its count, such as cpu=4");
        let mut tres = Self::default();
        let mut rest = Some(list);
        while let Some(entries) = rest {
            let (entry, later) = cut(entries, b',').map_or((entries, None), |(entry, later)| (entry, Some(later)));
            let (name, count) = cut(entry, b'=').ok_or_else(|| invalid(entry))?;
            let (name, count) = (name.trim_ascii(), count.trim_ascii());
            let is_in_mib =
                ["mem", "bb/"].iter().any(|it| name.get(..3).is_some_and(|head| head.eq_ignore_ascii_case(it)));
            let read = if is_in_mib { number::mebibytes } else { number::count };
            tres.add(name, || read(count).ok_or_else(|| invalid(entry)))?;
            rest = later;
        }
        Ok(Some(tres))
    }

    /// `energy`, `pages` and `vmem` are measured rather than allocated, and are passed over.
    pub fn add(&mut self, name: &str, count: impl FnOnce() -> Result<u64, Fault>) -> Result<(), Fault> {
        let slot = match name {
            "cpu" => &mut self.cpus,
            "mem" => &mut self.memory_mib,
            "node" => &mut self.nodes,
            "billing" => &mut self.billing,
            "gres/gpu" => &mut self.untyped_gpus,
            _ if name.bytes().any(|byte| byte.is_ascii_uppercase()) => {
                return self.add(&name.to_ascii_lowercase(), count);
            }
            _ if !name.contains('/') => return Ok(()),
            _ => match name.strip_prefix("gres/gpu:") {
                Some(kind) => return self.add_gpus(kind, count()?),
                None => return self.add_other(name, count().ok()),
            },
        };
        *slot = Some(count()?);
        Ok(())
    }

    fn add_gpus(&mut self, kind: &str, count: u64) -> Result<(), Fault> {
        let kind = kind.parse().map_err(|_| Fault::invalid("the GPU type", kind, "a name"))?;
        if count > 0 {
            let sum = self.gpu_types.entry(kind).or_default();
            *sum = sum.saturating_add(count.try_into().unwrap_or(u32::MAX));
        }
        if self.gpu_types.len() > MAX_GPU_TYPES { Err(Fault::new(Implausible::TooLarge)) } else { Ok(()) }
    }

    /// A count that cannot be read matters only if the policy prices it, so it rejects nothing.
    fn add_other(&mut self, name: &str, count: Option<u64>) -> Result<(), Fault> {
        self.others.extend(name.parse().ok().filter(|_| count != Some(0)).map(|name| (name, count)));
        if self.others.len() > MAX_OTHER_TRES { Err(Fault::new(Implausible::TooLarge)) } else { Ok(()) }
    }

    /// The untyped entry is the total. Without it, the types add up to that.
    pub fn gpus(&self) -> u64 {
        self.untyped_gpus.unwrap_or_else(|| self.gpu_types.values().map(|count| u64::from(*count)).sum())
    }
}

/// `split_once` for an ASCII mark, and faster than it on texts this short.
fn cut(text: &str, mark: u8) -> Option<(&str, &str)> {
    text.bytes().position(|byte| byte == mark).map(|at| (&text[..at], &text[at + 1..]))
}
