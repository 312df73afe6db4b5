//! A centre's rules: one TOML file, checked on load and kept in the journal.

mod admission;
mod advice;
mod check;
mod check_admission;
mod credit;
mod difference;
mod equipment;
mod fairshare;
mod finance;
mod projects;
mod rates;

use std::{collections::BTreeMap, sync::Arc};

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::{
    admission::{Admission, Chains, NodeShape, PartitionRules, QosRules},
    credit::{Bins, Conversion, Credit, Kind, LotKind, Measure, PartPeriod, Purchase, Step},
    difference::Difference,
    equipment::{Capacity, HardwareTerms, NodeType, StorageTerms},
    fairshare::{Algorithm, Fairshare, PastAllocation, Window},
    finance::{Finance, Head},
    projects::Projects,
    rates::{Holds, Rate},
};
use crate::{
    amount::{Currency, Figure},
    calendar::{Day, Zone},
    name::{Label, Text},
    spelling::{abridged, read_json, write_json},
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
];

pub fn preset(name: &str) -> Option<&'static str> {
    PRESETS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, file)| *file)
}

/// What is wrong with a policy, and where.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadPolicy(String);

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
    pub qos_factors: BTreeMap<Label, Figure>,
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
    #[serde(skip_serializing_if = "Projects::is_default")]
    pub projects: Projects,
}

impl Policy {
    pub fn from_toml(text: &str) -> Result<Self, BadPolicy> {
        if text.len() > MAX_POLICY_BYTES {
            return Err(BadPolicy("a policy may be 1 MiB at most; is this the right file?".into()));
        }
        let policy: Self = toml::from_str(text).map_err(|error| BadPolicy(abridged(error.to_string().trim_end())))?;
        policy.check()?;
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

/// A policy with the entry that set it and the day it takes effect.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Version {
    pub seq: u64,
    pub from: Day,
    pub policy: Arc<Policy>,
}

/// Every version, in the order of their days. The first covers all earlier time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
pub struct Timeline(#[borsh(serialize_with = "write_json", deserialize_with = "read_json")] Vec<Version>);

impl Default for Timeline {
    fn default() -> Self {
        Self(vec![Version { seq: 0, from: Day::FIRST, policy: Arc::default() }])
    }
}

impl Timeline {
    pub fn version_on(&self, day: Day) -> &Version {
        &self.0[self.0.partition_point(|version| version.from <= day).saturating_sub(1)]
    }

    pub fn on(&self, day: Day) -> &Policy {
        &self.version_on(day).policy
    }

    pub fn versions(&self) -> &[Version] {
        &self.0
    }

    /// For a simulation: one policy from a day on, in place of all that begin later.
    pub fn replace_from(&mut self, from: Day, policy: Policy) {
        self.0.retain(|version| version.from < from);
        self.0.push(Version { seq: 0, from, policy: Arc::new(policy) });
    }

    /// A version takes the place of one that begins on the same day.
    pub fn insert(&mut self, version: Version) {
        match self.0.binary_search_by_key(&version.from, |known| known.from) {
            Ok(place) => self.0[place] = version,
            Err(place) => self.0.insert(place, version),
        }
    }
}
