//! How credit arrives, is spent and expires.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Cut, DayOfYear, FirstPeriod, Overdraft, Tier};
use crate::{
    Ratio, Unit,
    amount::{Figure, Su},
    name::Label,
    words,
};

words! {
    #[derive(JsonSchema, BorshSerialize, BorshDeserialize)]
    LotKind { Converted = "converted", Granted = "granted", Purchased = "purchased" }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Credit {
    /// Each kind of lot, once.
    pub spending_order: Vec<LotKind>,
    /// The kind of an account that is opened without one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_kind: Option<Label>,
    /// The length of a period, counted from `cycle_starts` or else each account's opening. Left out, there are none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycle_months: Option<u32>,
    /// Periods follow the calendar from this day of the year, for all accounts alike.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycle_starts: Option<DayOfYear>,
    /// The grant of a period that is joined late. Left out, whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_period: Option<FirstPeriod>,
    /// For how many more periods an unused grant lasts. Left out, none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub carry_periods: Option<u32>,
    /// What becomes of it when a period turns. Left out, it is repaid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overdraft: Option<Overdraft>,
    /// Jobs may start until this much of the period's grant is used. Left out, 100.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until_used_percent: Option<Figure>,
    /// Of those for one day, the first that fits decides.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cuts: Option<Vec<Cut>>,
    /// Whether a grant made by hand, with no expiry of its own, lapses with its period.
    pub manual_grants_lapse: bool,
}

impl Default for Credit {
    fn default() -> Self {
        Self {
            spending_order: LotKind::ALL.into(),
            default_kind: None,
            cycle_months: None,
            cycle_starts: None,
            first_period: None,
            carry_periods: None,
            overdraft: None,
            until_used_percent: None,
            cuts: None,
            manual_grants_lapse: false,
        }
    }
}

/// What an account of one kind is given, in the policy's first unit. Its terms for periods take the place of `[credit]`'s.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Kind {
    /// Credit moves only between accounts whose kinds name the same pool, or none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pool: Option<Label>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycle_months: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycle_starts: Option<DayOfYear>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_period: Option<FirstPeriod>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub carry_periods: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overdraft: Option<Overdraft>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until_used_percent: Option<Figure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cuts: Option<Vec<Cut>>,
    /// Granted once, and never lapses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opening_grant: Option<Su>,
    /// The same grant in every period.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub period_grant: Option<Su>,
    /// Takes the place of `purchase.least`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub least_purchase: Option<Su>,
    /// Takes the place of `finance.usage_price_per_su`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage_price_per_su: Option<Ratio>,
    /// Takes the place of `finance.usage_tiers`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub usage_tiers: Vec<Tier>,
    /// A grant that follows the use of the period before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bins: Option<Bins>,
    /// Its grants and prices in each other unit, under the keys above.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub units: BTreeMap<Unit, Kind>,
}

words! {
    #[derive(Default, JsonSchema)]
    Measure {
        /// What was drawn from the period's own grant.
        #[default]
        Grant = "grant",
        /// Every charge of the period.
        Total = "total",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bins {
    /// Rising.
    pub amounts: Vec<Su>,
    /// The grant of an account's first period: one of `amounts`.
    pub first: Su,
    #[serde(default)]
    pub measure: Measure,
    /// The first that fits decides. The last has no condition.
    pub steps: Vec<Step>,
}

/// Fits when all of its conditions on a period's use hold.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub under_su: Option<Su>,
    /// More than this share of the grant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub over_percent: Option<Figure>,
    /// This share of the grant or more.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from_percent: Option<Figure>,
    /// Bins up, or down if negative, stopping at either end.
    #[serde(rename = "move")]
    pub move_bins: i16,
}

words! {
    /// What hardware earns in a period that it covers only part of.
    #[derive(Default, JsonSchema)]
    PartPeriod { #[default] Prorated = "prorated", Whole = "whole", Nothing = "nothing" }
}

/// Hardware earns (cores × `core` + GPUs × `gpu`) × `hours_a_year` × `availability` SU a year.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Conversion {
    /// The credit that it earns. Left out, the policy's first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
    pub core: Ratio,
    pub gpu: Ratio,
    pub hours_a_year: u32,
    /// From 0 to 1.
    pub availability: Figure,
    #[serde(default)]
    pub years_after_warranty: u32,
    /// How often the credit arrives, counted as the account's periods are. What is left lapses at the next.
    pub every_months: u32,
    #[serde(default)]
    pub part_period: PartPeriod,
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Purchase {
    /// In the policy's currency.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price_per_su: Option<Ratio>,
    /// The smallest purchase, in SU.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub least: Option<Su>,
    /// Left out, purchased credit never expires.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forfeited_after_months: Option<u32>,
}
