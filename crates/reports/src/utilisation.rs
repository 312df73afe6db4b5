//! Use against capacity.

use std::{collections::BTreeSet, ops::Range};

use hourbook_rules::{State, credit::hardware::Hardware, register::assets};
use hourbook_types::{Day, Instant, Label, Text, policy::Capacity, words};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::usage::Measures;

words! {
    Resource { Node = "node", Cpu = "cpu", Gpu = "gpu" }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Utilisation {
    /// `all`, some partitions, or a type of GPU.
    pub pool: String,
    pub resource: Resource,
    /// How many it had on the last day.
    pub capacity: u64,
    pub used_seconds: u64,
    pub capacity_seconds: u64,
    /// Null where the capacity is not known. Jobs that share a node each count it, so nodes can pass 100.
    pub percent: Option<f64>,
}

/// What was used on one partition with one type of GPU.
pub struct Used {
    pub partition: Option<String>,
    pub gpu_type: Option<String>,
    pub measures: Measures,
}

enum Pool<'a> {
    All,
    Partitions(&'a [Text]),
    GpuType(&'a Label),
}

/// Capacity is that of each day's policy or, where that states none, of the hardware register. It stops at `now`.
pub fn utilisation(state: &State, used: &[Used], days: Range<Day>, now: Instant) -> Vec<Utilisation> {
    let register: Vec<&Hardware> = assets(state).into_values().map(|asset| asset.hardware).collect();
    let last = days.end.plus_days(-1).min(state.today(now));
    let stated = &state.policies.on(last).capacity;
    let gpu_types: BTreeSet<&Label> = register.iter().filter_map(|hardware| hardware.gpu_type.as_ref()).collect();
    let pools =
        stated.iter().map(|table| Pool::Partitions(&table.partitions)).chain(gpu_types.into_iter().map(Pool::GpuType));

    let mut rows = Vec::new();
    for pool in std::iter::once(Pool::All).chain(pools) {
        let size_on = |day| pool.size(&state.policies.on(day).capacity, &register, day);
        let (mut capacity_seconds, mut day) = ([0_u64; 3], days.start);
        while day <= last {
            let seconds =
                (state.calendar.start_of(day.plus_days(1)).min(now) - state.calendar.start_of(day)).unsigned_abs();
            for (total, size) in capacity_seconds.iter_mut().zip(size_on(day)) {
                *total = total.saturating_add(size.saturating_mul(seconds));
            }
            day = day.plus_days(1);
        }
        let mut total = Measures::default();
        used.iter().filter(|used| pool.holds(used)).for_each(|used| total += &used.measures);
        let used_seconds = [total.node_seconds, total.cpu_seconds, total.gpu_seconds];
        for (place, resource) in Resource::ALL.iter().copied().enumerate() {
            let (used_seconds, capacity_seconds) = (used_seconds[place], capacity_seconds[place]);
            let percent = (capacity_seconds > 0).then(|| 100.0 * used_seconds as f64 / capacity_seconds as f64);
            if percent.is_some() || matches!(pool, Pool::All) {
                let (pool, capacity) = (pool.name(), size_on(last)[place]);
                rows.push(Utilisation { pool, resource, capacity, used_seconds, capacity_seconds, percent });
            }
        }
    }
    rows
}

impl Pool<'_> {
    fn name(&self) -> String {
        match self {
            Self::All => "all".into(),
            Self::Partitions(names) => names.iter().map(Text::as_str).collect::<Vec<_>>().join("+"),
            Self::GpuType(name) => format!("gpu:{name}"),
        }
    }

    fn holds(&self, used: &Used) -> bool {
        match self {
            Self::All => true,
            Self::Partitions(names) => {
                used.partition.iter().any(|ran| names.iter().any(|name| name.as_str().eq_ignore_ascii_case(ran)))
            }
            Self::GpuType(name) => used.gpu_type.as_deref() == Some(name.as_str()),
        }
    }

    /// Nodes, cores and GPUs.
    fn size(&self, stated: &[Capacity], register: &[&Hardware], day: Day) -> [u64; 3] {
        let of_table = |table: &Capacity| [table.nodes, table.cores, table.gpus].map(u64::from);
        let of_asset = |hardware: &&Hardware| {
            [1, hardware.cores_per_node, hardware.gpus_per_node]
                .map(|each| u64::from(each) * u64::from(hardware.nodes_in_service(day)))
        };
        let sizes: Vec<[u64; 3]> = match self {
            Self::All if stated.is_empty() => register.iter().map(of_asset).collect(),
            Self::All => stated.iter().filter(|table| !table.shared).map(of_table).collect(),
            Self::Partitions(names) => stated.iter().filter(|table| table.partitions == *names).map(of_table).collect(),
            Self::GpuType(name) => {
                let typed = register.iter().filter(|hardware| hardware.gpu_type.as_ref() == Some(name));
                typed.map(|hardware| [0, 0, of_asset(hardware)[2]]).collect()
            }
        };
        [0, 1, 2].map(|place| sizes.iter().map(|size| size[place]).sum())
    }
}
