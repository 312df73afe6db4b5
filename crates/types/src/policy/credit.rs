//! How credit arrives, is spent and expires.

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Tier;
use crate::{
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
    /// The length of a period, counted from each account's opening day. Left out, there are no periods.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycle_months: Option<u32>,
    /// Whether a grant made by hand, with no expiry of its own, lapses with its period.
    pub manual_grants_lapse: bool,
}

impl Default for Credit {
    fn default() -> Self {
        Self { spending_order: LotKind::ALL.into(), default_kind: None, cycle_months: None, manual_grants_lapse: false }
    }
}

/// What an account of one kind is given.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Kind {
    /// Credit moves only between accounts whose kinds name the same pool, or none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pool: Option<Label>,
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
    pub usage_price_per_su: Option<Figure>,
    /// Takes the place of `finance.usage_tiers`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub usage_tiers: Vec<Tier>,
    /// A grant that follows the use of the period before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bins: Option<Bins>,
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
    pub core: Figure,
    pub gpu: Figure,
    pub hours_a_year: u32,
    /// From 0 to 1.
    pub availability: Figure,
    #[serde(default)]
    pub years_after_warranty: u32,
    /// How often the credit arrives, counted from the account's opening day. What is left lapses at the next.
    pub every_months: u32,
    #[serde(default)]
    pub part_period: PartPeriod,
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Purchase {
    /// In the policy's currency.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price_per_su: Option<Figure>,
    /// The smallest purchase, in SU.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub least: Option<Su>,
    /// Left out, purchased credit never expires.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forfeited_after_months: Option<u32>,
}
