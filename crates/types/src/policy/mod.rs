//! A centre's rules: one TOML file, checked on load and kept in the journal.

mod admission;
mod advice;
mod check;
mod check_admission;
mod check_periods;
mod check_rates;
mod credit;
mod difference;
mod equipment;
mod fairshare;
mod finance;
mod lines;
mod meters;
mod periods;
mod projects;
mod rates;
mod timeline;
mod units;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::{
    admission::{Admission, Chains, NodeShape, PartitionRules, QosRules},
    credit::{Bins, Conversion, Credit, Kind, LotKind, Measure, PartPeriod, Purchase, Step},
    difference::Difference,
    equipment::{Capacity, HardwareTerms, NodeType, StorageTerms},
    fairshare::{Algorithm, Fairshare, PastAllocation, Window},
    finance::{Finance, Head, Tier, UsagePrice},
    meters::Meter,
    periods::{Cut, Cycle, DayOfYear, FirstPeriod, Overdraft},
    projects::Projects,
    rates::{AccountPattern, Holds, Largest, Rate, Rounding, Weights},
    timeline::{Timeline, Version},
    units::UnitPrices,
};
use crate::{
    Currency, Ratio, Unit,
    calendar::{Day, Zone},
    name::{Label, Text},
    spelling::abridged,
};

pub const MAX_POLICY_BYTES: usize = 1 << 20;

/// Each shipped policy's name and commented file.
pub const PRESETS: &[(&str, &str)] = &[
    ("default", include_str!("../../presets/default.toml")),
    ("hpc3", include_str!("../../presets/hpc3.toml")),
    ("nova", include_str!("../../presets/nova.toml")),
    ("phoenix", include_str!("../../presets/phoenix.toml")),
    ("matrix", include_str!("../../presets/matrix.toml")),
    ("nyu", include_str!("../../presets/nyu.toml")),
    ("recharge", include_str!("../../presets/recharge.toml")),
];

pub fn preset(name: &str) -> Option<&'static str> {
    PRESETS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, file)| *file)
}

/// What is wrong with a policy, and where.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct BadPolicy {
    message: String,
    /// The setting, as in `kinds.lab.bins` or `rates, number 2`.
    field: String,
}

impl BadPolicy {
    fn of_file(message: String) -> Self {
        Self { message, field: String::new() }
    }
}

/// A centre's rules.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<Text>,
    /// The zone that `init` gives a new ledger. A later policy cannot change it.
    pub timezone: Zone,
    pub currency: Currency,
    /// Runs that start before this day count as usage and cost nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub charging_starts: Option<Day>,
    /// Runs that end in these states, such as `NODE_FAIL`, count as usage and cost nothing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waived_states: Vec<Text>,
    /// The first that fits a run prices it.
    pub rates: Vec<Rate>,
    /// Multiplies the price of a run in that QOS.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub qos_factors: BTreeMap<Label, Ratio>,
    /// The nodes that have each type of GPU, as lists such as `gm[001-020]`, for GPUs that Slurm gives no type.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub gpu_nodes: BTreeMap<Label, Vec<Text>>,
    pub holds: Holds,
    pub credit: Credit,
    /// The kinds of account, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub kinds: BTreeMap<Label, Kind>,
    /// Without it, hardware earns no credit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversion: Option<Conversion>,
    pub purchase: Purchase,
    pub hardware: HardwareTerms,
    pub storage: StorageTerms,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub capacity: Vec<Capacity>,
    pub fairshare: Fairshare,
    #[serde(skip_serializing_if = "Admission::is_default")]
    pub admission: Admission,
    #[serde(skip_serializing_if = "Finance::is_default")]
    pub finance: Finance,
    /// What is held over time, such as storage, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub meters: BTreeMap<Label, Meter>,
    #[serde(skip_serializing_if = "Projects::is_default")]
    pub projects: Projects,
    /// The prices of each unit but the first.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub units: BTreeMap<Unit, UnitPrices>,
}

impl Policy {
    pub fn from_toml(text: &str) -> Result<Self, BadPolicy> {
        if text.len() > MAX_POLICY_BYTES {
            return Err(BadPolicy::of_file("a policy may be 1 MiB at most; is this the right file?".into()));
        }
        let policy: Self =
            toml::from_str(text).map_err(|error| BadPolicy::of_file(abridged(error.to_string().trim_end())))?;
        lines::check_spellings(text)?;
        policy.check().map_err(|fault| fault.placed_in(text))?;
        Ok(policy)
    }

    /// Whether a job that starts on this day needs credit.
    pub fn is_prepaid(&self, day: Day) -> bool {
        self.admission.needs_credit && self.charging_starts.is_none_or(|first| first <= day)
    }

    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("every policy has a TOML form")
    }
}
