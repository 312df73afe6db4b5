//! The policies of a ledger, each from its day.

use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Serialize};

use super::{Meter, Policy};
use crate::{
    Unit,
    calendar::Day,
    name::Label,
    spelling::{read_json, write_json},
};

/// A policy with the entry that set it and the day it takes effect.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Version {
    pub seq: u64,
    pub from: Day,
    pub policy: Arc<Policy>,
}

/// All that decides an account's credit, apart from the account itself.
#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Timeline {
    /// In the order of their days. The first covers all earlier time.
    #[borsh(serialize_with = "write_json", deserialize_with = "read_json")]
    versions: Vec<Version>,
    /// Those of the days before `first_open`, as they were when each day's month closed.
    #[borsh(serialize_with = "write_json", deserialize_with = "read_json")]
    closed: Vec<Version>,
    first_open: Day,
    /// All that any policy has had, in the order they came.
    units: Vec<Unit>,
    /// The entry that first named a unit other than SU.
    units_named_by: Option<u64>,
    /// The day of the ledger's first entry. No later use is history.
    pub made: Day,
    /// From this day on, history and billed use leave the overdraft. Under version 1 of the rules they never do.
    pub bills_from: Day,
}

impl Default for Timeline {
    fn default() -> Self {
        Self {
            versions: vec![Version { seq: 0, from: Day::FIRST, policy: Arc::default() }],
            closed: Vec::new(),
            first_open: Day::FIRST,
            units: Vec::new(),
            units_named_by: None,
            made: Day::FIRST,
            bills_from: Day::LAST,
        }
    }
}

fn in_force(versions: &[Version], day: Day) -> &Version {
    &versions[versions.partition_point(|version| version.from <= day).saturating_sub(1)]
}

impl Timeline {
    pub fn version_on(&self, day: Day) -> &Version {
        in_force(&self.versions, day)
    }

    pub fn on(&self, day: Day) -> &Policy {
        &self.version_on(day).policy
    }

    /// As `on`, but a closed month keeps its prices, whatever policy is backdated over it.
    pub fn prices_on(&self, day: Day) -> &Policy {
        &in_force(if day < self.first_open { &self.closed } else { &self.versions }, day).policy
    }

    /// What that meter costs on that day. Like a run, it costs nothing before charging starts.
    pub fn meter_on(&self, name: &Label, day: Day) -> Option<&Meter> {
        let policy = self.prices_on(day);
        policy.meters.get(name).filter(|_| policy.charging_starts.is_none_or(|first| first <= day))
    }

    /// Every one that credit may be in.
    pub fn units(&self) -> &[Unit] {
        &self.units
    }

    /// Whether there was any but SU, after that entry.
    pub fn has_named_units(&self, seq: u64) -> bool {
        self.units_named_by.is_some_and(|first| first <= seq)
    }

    fn add_units(&mut self, policy: &Policy, seq: u64) {
        for unit in policy.units() {
            self.units_named_by = self.units_named_by.or(unit.named().map(|_| seq));
            self.units.extend((!self.units.contains(&unit)).then_some(unit));
        }
    }

    pub fn versions(&self) -> &[Version] {
        &self.versions
    }

    /// Whether any policy that `prices_on` may give is such.
    pub fn ever(&self, is_such: impl Fn(&Policy) -> bool) -> bool {
        self.versions.iter().chain(&self.closed).any(|version| is_such(&version.policy))
    }

    /// For a simulation: one policy from a day on, in place of all that begin later.
    pub fn replace_from(&mut self, from: Day, policy: Policy) {
        self.add_units(&policy, 0);
        self.first_open = self.first_open.min(from);
        self.versions.retain(|version| version.from < from);
        self.versions.push(Version { seq: 0, from, policy: Arc::new(policy) });
    }

    /// A version takes the place of one that begins on the same day.
    pub fn insert(&mut self, version: Version) {
        self.add_units(&version.policy, version.seq);
        match self.versions.binary_search_by_key(&version.from, |known| known.from) {
            Ok(place) => self.versions[place] = version,
            Err(place) => self.versions.insert(place, version),
        }
    }

    /// Fixes the prices of the days before `first_open`.
    pub fn close_before(&mut self, first_open: Day) {
        let days = self.first_open..first_open.max(self.first_open);
        let first = Version { from: days.start, ..self.version_on(days.start).clone() };
        let later = self.versions.iter().filter(|version| days.start < version.from && version.from < days.end);
        self.closed.extend([first].into_iter().chain(later.cloned()));
        self.closed.dedup_by_key(|version| version.seq);
        self.first_open = days.end;
    }
}
