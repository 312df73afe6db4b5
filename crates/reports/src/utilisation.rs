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

/// What was used in a day, on one partition with one type of GPU.
pub struct Used {
    pub day: Day,
    pub partition: Option<String>,
    pub gpu_type: Option<String>,
    pub measures: Measures,
}

enum Pool<'a> {
    All,
    Partitions(&'a [Text]),
    GpuType(&'a Label),
}

/// Capacity is that of each day's policy or, where none ever states it, of the hardware register. It stops at `now`.
///
/// A cluster is there before anyone writes down its size. So what a policy first states holds for all earlier days, and
/// what the register first has goes back to the first use.
pub fn utilisation(state: &State, used: &[Used], days: Range<Day>, now: Instant) -> Vec<Utilisation> {
    let register: Vec<&Hardware> = assets(state).into_values().map(|asset| asset.hardware).collect();
    let last = days.end.plus_days(-1).min(state.today(now));
    let stated = Pool::All.stated_on(state, last);
    let gpu_types: BTreeSet<&Label> = register.iter().filter_map(|hardware| hardware.gpu_type.as_ref()).collect();
    let pools =
        stated.iter().map(|table| Pool::Partitions(&table.partitions)).chain(gpu_types.into_iter().map(Pool::GpuType));

    let mut rows = Vec::new();
    for pool in std::iter::once(Pool::All).chain(pools) {
        let size_on = |day| pool.size(pool.stated_on(state, day), &register, day);
        let own = Vec::from_iter(used.iter().filter(|used| pool.holds(used)));
        for (place, resource) in Resource::ALL.iter().copied().enumerate() {
            let seconds_of =
                |Used { measures: it, .. }: &Used| [it.node_seconds, it.cpu_seconds, it.gpu_seconds][place];
            let used_seconds = own.iter().map(|used| seconds_of(used)).fold(0, u64::saturating_add);
            let first_use = own.iter().filter(|used| seconds_of(used) > 0).map(|used| used.day).min();
            let starts = register.iter().map(|hardware| hardware.starts).filter(|day| *day <= state.today(now));
            let first_known = starts.map(|day| (day, size_on(day)[place])).filter(|(_, size)| *size > 0).min();
            let size_on = |day| match (size_on(day)[place], first_known.zip(first_use)) {
                (0, Some(((known_from, size), first_use))) if (first_use..known_from).contains(&day) => size,
                (size, _) => size,
            };
            let each_day = (0..=last - days.start).map(|later| days.start.plus_days(later)).map(|day| {
                let seconds = state.calendar.start_of(day.plus_days(1)).min(now) - state.calendar.start_of(day);
                size_on(day).saturating_mul(seconds.unsigned_abs())
            });
            let capacity_seconds = each_day.fold(0, u64::saturating_add);
            let percent = (capacity_seconds > 0).then(|| 100.0 * used_seconds as f64 / capacity_seconds as f64);
            if percent.is_some() || matches!(pool, Pool::All) {
                let (pool, capacity) = (pool.name(), size_on(last));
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

    /// The tables of that day's policy or, if they do not have this pool, of the next policy that does.
    fn stated_on<'a>(&self, state: &'a State, day: Day) -> &'a [Capacity] {
        let later = state.policies.versions().iter().filter(|version| version.from > day).map(|it| &it.policy.capacity);
        let has_pool = |tables: &&Vec<Capacity>| match self {
            Self::Partitions(names) => tables.iter().any(|table| table.partitions == *names),
            Self::All | Self::GpuType(_) => !tables.is_empty(),
        };
        [&state.policies.on(day).capacity].into_iter().chain(later).find(has_pool).map_or(&[], Vec::as_slice)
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
