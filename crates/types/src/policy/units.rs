//! A policy's units, and what each is granted and sold at. A setting that names no unit is about the first.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Kind, Policy, Tier, UsagePrice};
use crate::{Label, Ratio, Su, Unit};

/// For one unit, what `[purchase]` and `[finance]` say of the first.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UnitPrices {
    /// What one is sold for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price_per_su: Option<Ratio>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub least_purchase: Option<Su>,
    /// The price of use that no credit covers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage_price_per_su: Option<Ratio>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub usage_tiers: Vec<Tier>,
    /// What one is worth if it was granted or converted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value_per_su: Option<Ratio>,
}

impl Policy {
    /// Those that the rates draw on. A free rate that names none draws on nothing.
    fn units_of_rates(&self) -> impl Iterator<Item = Unit> + Clone {
        self.rates.iter().filter(|rate| !(rate.unit.is_su() && rate.is_free())).map(|rate| rate.unit)
    }

    /// SU if any rate draws on that, so that naming a unit for some rates changes nothing for the others.
    pub fn first_unit(&self) -> Unit {
        let mut units = self.units_of_rates();
        units.clone().find(Unit::is_su).or_else(|| units.next()).unwrap_or_default()
    }

    /// The first, and then the others as rates and meters name them.
    pub fn units(&self) -> Vec<Unit> {
        let mut units = vec![self.first_unit()];
        for unit in self.units_of_rates().chain(self.meters.values().filter_map(|it| it.unit)) {
            units.extend((!units.contains(&unit)).then_some(unit));
        }
        units
    }

    /// That kind, or else the default one.
    pub fn kind(&self, name: Option<&Label>) -> Option<&Kind> {
        self.kinds.get(name.or(self.credit.default_kind.as_ref())?)
    }

    /// A kind's grants and prices in that unit.
    pub fn allowance<'a>(&self, kind: Option<&'a Kind>, unit: Unit) -> Option<&'a Kind> {
        kind?.units.get(&unit).or(kind.filter(|_| unit == self.first_unit()))
    }

    fn price<T>(&self, unit: Unit, own: impl Fn(&UnitPrices) -> Option<T>, of_first: Option<T>) -> Option<T> {
        self.units.get(&unit).and_then(own).or_else(|| of_first.filter(|_| unit == self.first_unit()))
    }

    pub fn purchase_price(&self, unit: Unit) -> Option<Ratio> {
        self.price(unit, |own| own.price_per_su, self.purchase.price_per_su)
    }

    pub fn least_purchase(&self, kind: Option<&Kind>, unit: Unit) -> Option<Su> {
        let of_kind = self.allowance(kind, unit).and_then(|kind| kind.least_purchase);
        of_kind.or_else(|| self.price(unit, |own| own.least_purchase, self.purchase.least))
    }

    /// Of credit that nobody paid for: as stated, or else what it is sold for.
    pub fn value(&self, unit: Unit) -> Option<Ratio> {
        self.price(unit, |own| own.value_per_su, self.finance.value_per_su).or_else(|| self.purchase_price(unit))
    }

    /// A kind's own price comes without the centre's tiers.
    pub fn usage_price<'a>(&'a self, kind: Option<&'a Kind>, unit: Unit) -> Option<UsagePrice<'a>> {
        let own = self.allowance(kind, unit).filter(|it| it.usage_price_per_su.is_some() || !it.usage_tiers.is_empty());
        let common = || self.price(unit, |own| own.usage_price_per_su, self.finance.usage_price_per_su);
        let common_tiers = || match self.units.get(&unit).filter(|own| !own.usage_tiers.is_empty()) {
            Some(own) => &own.usage_tiers[..],
            None if unit == self.first_unit() => &self.finance.usage_tiers,
            None => &[],
        };
        Some(UsagePrice {
            per_su: own.and_then(|kind| kind.usage_price_per_su).or_else(common)?,
            tiers: own.map_or_else(common_tiers, |kind| &kind.usage_tiers),
        })
    }

    /// Whether the usage of any kind of account is billed, in any unit.
    pub fn has_usage_price(&self) -> bool {
        let mut allowances = self.kinds.values().flat_map(|kind| kind.units.values().chain([kind]));
        self.finance.usage_price_per_su.is_some()
            || self.units.values().any(|own| own.usage_price_per_su.is_some())
            || allowances.any(|kind| kind.usage_price_per_su.is_some())
    }
}
