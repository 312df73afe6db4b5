//! What a run costs, and what a running one holds.

use std::{collections::BTreeMap, fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::{
    AccountName, ParseError, Ratio, Unit,
    name::{Label, Text},
    spelling::as_text,
    words,
};

/// Credit per hour for each thing allocated. The parts add up, and one that is left out is free.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rate {
    /// Left out, it fits every partition.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub partitions: Vec<Text>,
    /// Left out, it fits every QOS.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub qos: Vec<Label>,
    /// Left out, it fits every cluster.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clusters: Vec<Label>,
    /// Left out, it fits every account.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub accounts: Vec<AccountPattern>,
    /// It fits only runs on at least so many nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_nodes: Option<u32>,
    /// The credit that it draws on. Left out, SU.
    #[serde(skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
    /// For each of Slurm's CPUs.
    #[serde(skip_serializing_if = "Ratio::is_zero")]
    pub core: Ratio,
    /// For each GPU whose type is not in `gpu_types`. With `gpu_types` alone, the rate does not fit such a GPU.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu: Option<Ratio>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub gpu_types: BTreeMap<Label, Ratio>,
    #[serde(skip_serializing_if = "Ratio::is_zero")]
    pub node: Ratio,
    #[serde(skip_serializing_if = "Ratio::is_zero")]
    pub memory_gib: Ratio,
    /// For each unit of Slurm's `billing`, which Slurm truncates to a whole number.
    #[serde(skip_serializing_if = "Ratio::is_zero")]
    pub billing: Ratio,
    /// For each unit of any other TRES, by Slurm's name, such as `gres/nvme` or `license/matlab`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tres: BTreeMap<Label, Ratio>,
    /// The greatest of its terms is added to the sum.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub largest: Option<Largest>,
    /// Makes the hourly sum a whole number, before `factor`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub round: Option<Rounding>,
    /// Multiplies the sum.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub factor: Option<Ratio>,
    /// A run that started is charged for at least so long.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub least_minutes: Option<u32>,
}

/// Its keys are those of a rate. All of a run's GPUs make one term.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Largest {
    #[serde(skip_serializing_if = "Ratio::is_zero")]
    pub core: Ratio,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu: Option<Ratio>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub gpu_types: BTreeMap<Label, Ratio>,
    #[serde(skip_serializing_if = "Ratio::is_zero")]
    pub node: Ratio,
    #[serde(skip_serializing_if = "Ratio::is_zero")]
    pub memory_gib: Ratio,
    #[serde(skip_serializing_if = "Ratio::is_zero")]
    pub billing: Ratio,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tres: BTreeMap<Label, Ratio>,
}

/// The terms of a rate's sum, or of its `largest`.
#[derive(Debug, Clone, Copy)]
pub struct Weights<'a> {
    pub core: Ratio,
    pub gpu: Option<Ratio>,
    pub gpu_types: &'a BTreeMap<Label, Ratio>,
    pub node: Ratio,
    pub memory_gib: Ratio,
    pub billing: Ratio,
    pub tres: &'a BTreeMap<Label, Ratio>,
}

impl Weights<'_> {
    pub fn of_gpu(&self, gpu_type: &Label) -> Ratio {
        self.gpu_types.get(gpu_type).copied().or(self.gpu).unwrap_or(Ratio::ZERO)
    }

    fn are_zero(&self) -> bool {
        let each = [&self.core, &self.node, &self.memory_gib, &self.billing].into_iter().chain(&self.gpu);
        each.chain(self.gpu_types.values()).chain(self.tres.values()).all(Ratio::is_zero)
    }

    /// Whether it fits a GPU of a type that it does not name.
    pub fn takes_any_gpu(&self) -> bool {
        self.gpu.is_some() || self.gpu_types.is_empty()
    }
}

impl Rate {
    pub fn summed(&self) -> Weights<'_> {
        let Self { core, gpu, ref gpu_types, node, memory_gib, billing, ref tres, .. } = *self;
        Weights { core, gpu, gpu_types, node, memory_gib, billing, tres }
    }

    pub fn compared(&self) -> Option<Weights<'_>> {
        let Largest { core, gpu, ref gpu_types, node, memory_gib, billing, ref tres } = *self.largest.as_ref()?;
        Some(Weights { core, gpu, gpu_types, node, memory_gib, billing, tres })
    }

    pub fn is_free(&self) -> bool {
        self.factor.is_some_and(|factor| factor.is_zero()) || self.weights().all(|weights| weights.are_zero())
    }

    /// Those of the sum, and then those of `largest`.
    pub fn weights(&self) -> impl Iterator<Item = Weights<'_>> {
        [self.summed()].into_iter().chain(self.compared())
    }
}

words! {
    #[derive(JsonSchema)]
    Rounding { Up = "up", Down = "down" }
}

/// An account's name, in which `*` stands for any letters and `?` for one.
#[derive(Debug, Clone, PartialEq)]
pub struct AccountPattern(WildMatch);

impl AccountPattern {
    pub fn fits(&self, account: &AccountName) -> bool {
        self.0.matches(account.as_str())
    }

    /// True only if it fits all that `other` does.
    pub(super) fn covers(&self, other: &Self) -> bool {
        let own = self.to_string();
        let other = other.to_string();
        own == other || self.0.matches(&other) && !(own.contains('?') && other.contains('*'))
    }
}

impl FromStr for AccountPattern {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        if text.contains([',', '[', ']', '{', '}', '^', '\\']) {
            return Err(ParseError::new(text, "a pattern: list each on its own, with * for any letters and ? for one"));
        }
        text.parse().map(|name: AccountName| Self(WildMatch::new(name.as_str())))
    }
}

impl fmt::Display for AccountPattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

as_text!(AccountPattern, "an account's name, in which * stands for any letters and ? for one");

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Holds {
    /// The time limit assumed for a job that has none.
    pub hours_without_limit: u32,
    /// How long past its limit a job may go unreported before its hold is released.
    pub grace_hours: u32,
}

impl Default for Holds {
    fn default() -> Self {
        Self { hours_without_limit: 168, grace_hours: 24 }
    }
}
