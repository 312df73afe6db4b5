//! Nodes and storage that accounts have bought, and the credit that nodes convert into.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_types::{
    Day, Exact, Figure, Label, Money, Su, Text, Unit,
    policy::{Conversion, LotKind, PartPeriod, Timeline},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::credit::{
    lots::{Lot, Origin},
    spans::Span,
};

/// Like nodes that were bought together.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct Hardware {
    pub asset: Option<Text>,
    /// One of the policy's types of node.
    pub node_type: Option<Label>,
    pub nodes: u32,
    pub cores_per_node: u32,
    pub gpus_per_node: u32,
    pub gpu_type: Option<Label>,
    pub price: Option<Money>,
    /// What each fund paid.
    #[schema(value_type = BTreeMap<String, Figure>)]
    pub funds: BTreeMap<Text, Figure>,
    /// The person in charge of the purchase.
    pub contact: Option<Text>,
    pub starts: Day,
    /// The first day without warranty.
    pub warranty_ends: Day,
    pub removals: Vec<Removal>,
}

/// Nodes that leave the cluster as a day begins.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct Removal {
    pub day: Day,
    pub nodes: u32,
    /// Handed back to their owner, rather than retired.
    pub returned: bool,
}

impl Hardware {
    /// Those that no removal names.
    pub fn nodes_kept(&self) -> u32 {
        self.removals.iter().fold(self.nodes, |left, removal| left.saturating_sub(removal.nodes))
    }

    /// The nodes, in groups by the day they leave.
    fn cohorts(&self) -> impl Iterator<Item = (u32, Day)> {
        self.removals.iter().map(|removal| (removal.nodes, removal.day)).chain([(self.nodes_kept(), Day::LAST)])
    }

    pub fn nodes_in_service(&self, day: Day) -> u32 {
        let serving = self.cohorts().filter(|(_, leaves)| (self.starts..*leaves).contains(&day));
        serving.fold(0, |sum, (nodes, _)| sum.saturating_add(nodes))
    }

    pub fn nodes_under_warranty(&self, day: Day) -> u32 {
        if day < self.warranty_ends { self.nodes_in_service(day) } else { 0 }
    }

    /// What the nodes that have not left by `day` earn in a whole year; `None` past the largest amount.
    pub fn yearly(&self, terms: &Conversion, day: Day) -> Option<Su> {
        self.earned(terms, self.nodes_in_service(day.max(self.starts)).into(), 1)
    }

    /// The day its earning stops, unless it is removed before.
    pub fn ends(&self, terms: &Conversion) -> Day {
        self.warranty_ends.plus_months(12 * terms.years_after_warranty)
    }

    /// `part / whole` of a year's credit for one node, rounded once.
    fn earned(&self, terms: &Conversion, part: i128, whole: i128) -> Option<Su> {
        let hourly = terms.core.exact() * Exact::whole(self.cores_per_node.into())
            + terms.gpu.exact() * Exact::whole(self.gpus_per_node.into());
        (hourly * Exact::whole(terms.hours_a_year.into()) * terms.availability.into() * Exact::new(part, whole)).su()
    }
}

/// An account's part of some hardware.
#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Stake {
    pub percent: Figure,
    pub hardware: Hardware,
}

impl Stake {
    /// Its part of the nodes under warranty, and of what was paid for them.
    pub fn under_warranty(&self, day: Day) -> (f64, f64) {
        let nodes = f64::from(self.hardware.nodes_under_warranty(day)) * self.percent.approximate() / 100.0;
        let paid = self.hardware.price.map_or(0.0, |price| price.amount.approximate());
        (nodes, paid * nodes / f64::from(self.hardware.nodes.max(1)))
    }

    /// Its lot in one period of conversions, which lapses with that period.
    pub(crate) fn lot_in(&self, seq: u64, span: Span, timeline: &Timeline, unit: Unit) -> Option<Lot> {
        let hardware = &self.hardware;
        let days = span.ends - span.after_months(0);
        let starts = hardware.starts.max(span.starts);
        let policy = timeline.on(starts);
        let terms =
            policy.conversion.as_ref().filter(|terms| terms.unit.unwrap_or_else(|| policy.first_unit()) == unit)?;
        let earning_ends = hardware.ends(terms).min(span.ends);
        let node_days = hardware.cohorts().map(|(nodes, leaves)| {
            let days_covered = earning_ends.min(leaves) - starts;
            let days_earned = match terms.part_period {
                _ if days_covered <= 0 => 0,
                PartPeriod::Prorated => days_covered,
                PartPeriod::Nothing if days_covered < days => 0,
                PartPeriod::Nothing | PartPeriod::Whole => days,
            };
            i128::from(nodes) * i128::from(days_earned)
        });
        let (owned, of) = self.percent.fraction();
        let part = Some(node_days.sum::<i128>() * i128::from(span.months) * owned).filter(|part| *part > 0)?;
        let amount = hardware.earned(terms, part, 12 * i128::from(days) * 100 * of).unwrap_or(Su::MAX);
        Some(Lot::new(Origin::Hardware(seq, starts), LotKind::Converted, amount, starts, Some(span.ends)))
    }
}

/// Recorded for finance. It earns neither credit nor shares.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct Storage {
    /// Of 10^12 bytes each.
    pub terabytes: u32,
    pub backup: bool,
    pub price: Option<Money>,
    pub starts: Day,
}
