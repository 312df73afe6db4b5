//! Rates and units that cannot be what was meant. A stored policy is not held to these.

use std::{borrow::Borrow, collections::BTreeSet};

use super::{
    BadPolicy, Kind, Policy, Rate, Weights,
    check::{require, within},
};
use crate::{Label, Text, Unit};

const MAX_RATES: usize = 1_000;
const MAX_UNITS: usize = 16;
const MAX_TRES: usize = 64;

impl Policy {
    pub(super) fn check_rates(&self) -> Result<(), BadPolicy> {
        let count_fits = (1..=MAX_RATES).contains(&self.rates.len());
        require(count_fits, "rates", "give 1 to 1,000 [[rates]] tables; `hourbook policy preset default` shows one")?;
        for (place, rate) in self.rates.iter().enumerate() {
            let field = format!("rates, number {}", place + 1);
            check_rate(rate, &field)?;
            if let Some(earlier) = hidden_by(&self.rates[..place], rate) {
                let remedy = format!("it can never apply, as {earlier} all its runs; put it first");
                require(false, &field, &remedy)?;
            }
        }
        Ok(())
    }

    /// Grants and prices that name no unit must not pass to another by the way, as when a rate is added on top.
    pub fn check_against(&self, earlier: &Self) -> Result<(), BadPolicy> {
        let old = earlier.first_unit();
        let new = self.first_unit();
        let names_none = self.purchase.price_per_su.or(self.finance.usage_price_per_su).is_some()
            || self.kinds.values().any(|kind| allowance_alone(kind) != Kind::default())
            || self.conversion.as_ref().is_some_and(|terms| terms.unit.is_none())
            || self.meters.values().any(|meter| meter.su_per_hour.is_some() && meter.unit.is_none());
        let remedy = format!(
            "the first unit would change from {old} to {new}, and with it every grant and price that names none. Give \
             each rate its unit and put one for {old} first, or name their unit, as in [kinds.KIND.units.{old}] and [units.{old}]"
        );
        require(old == new || !names_none || !self.units().contains(&old), "rates", &remedy)
    }

    pub(super) fn check_units(&self) -> Result<(), BadPolicy> {
        let units = self.units();
        let first = self.first_unit();
        require(units.len() <= MAX_UNITS, "rates", "name 16 units at most")?;
        let known = Vec::from_iter(units.iter().map(Unit::as_str)).join(", ");
        let check_known = |unit: &Unit, field: &str| {
            let remedy =
                format!("{unit} is an unknown unit, as no rate or meter draws on it; the policy has [{known}]");
            require(units.contains(unit), field, &remedy)
        };
        self.conversion.iter().flat_map(|terms| &terms.unit).try_for_each(|it| check_known(it, "conversion.unit"))?;
        for (unit, own) in &self.units {
            check_known(unit, &format!("units.{unit}"))?;
            let finance = &self.finance;
            let purchase = &self.purchase;
            let is_twice = own.price_per_su.and(purchase.price_per_su).is_some()
                || own.least_purchase.and(purchase.least).is_some()
                || own.usage_price_per_su.and(finance.usage_price_per_su).is_some()
                || own.value_per_su.and(finance.value_per_su).is_some()
                || !(own.usage_tiers.is_empty() || finance.usage_tiers.is_empty());
            let remedy = "it is the policy's first unit, which [purchase] or [finance] prices already; say it once";
            require(*unit != first || !is_twice, &format!("units.{unit}"), remedy)?;
        }
        for (name, kind) in &self.kinds {
            for (unit, own) in &kind.units {
                let field = format!("kinds.{name}.units.{unit}");
                check_known(unit, &field)?;
                let remedy = "give only grants and prices here; the pool and the periods are the same for every unit";
                require(*own == allowance_alone(own), &field, remedy)?;
                let remedy = format!("it is the policy's first unit, which [kinds.{name}] is about; say it once");
                require(*unit != first || allowance_alone(kind) == Kind::default(), &field, &remedy)?;
            }
        }
        self.meters.iter().try_for_each(|(name, meter)| {
            let remedy = "a meter that is billed in money draws on no credit; give su_per_hour, or leave it out";
            require(meter.unit.is_none() || meter.su_per_hour.is_some(), &format!("meters.{name}.unit"), remedy)
        })
    }
}

fn allowance_alone(kind: &Kind) -> Kind {
    let Kind { opening_grant, period_grant, least_purchase, usage_price_per_su, usage_tiers, bins, .. } = kind.clone();
    Kind { opening_grant, period_grant, least_purchase, usage_price_per_su, usage_tiers, bins, ..Kind::default() }
}

fn check_rate(rate: &Rate, field: &str) -> Result<(), BadPolicy> {
    check_names(&rate.partitions, field)?;
    within(rate.from_nodes, 1..=1_000_000, &format!("{field}, from_nodes"))?;
    within(rate.least_minutes, 0..=525_600, &format!("{field}, least_minutes"))?;
    let has_terms = rate.largest.as_ref().is_none_or(|terms| *terms != Default::default());
    require(has_terms, &format!("{field}, largest"), "give its terms, as in { core = 1, memory_gib = 0.5 }")?;
    for (weights, key) in rate.weights().zip(["tres", "largest.tres"]) {
        require(weights.tres.len() <= MAX_TRES, &format!("{field}, {key}"), "give 64 at most")?;
        for (name, remedy) in weights.tres.keys().filter_map(|name| Some((name, misnamed(name)?))) {
            require(false, &format!("{field}, {key}.{name}"), remedy)?;
        }
    }
    Ok(())
}

/// Such a TRES would never be found on a run, and so be free.
fn misnamed(tres: &Label) -> Option<&'static str> {
    Some(match tres.as_str() {
        "cpu" => "it has a key of its own; write `core`",
        "mem" => "it has a key of its own; write `memory_gib`",
        "node" | "billing" | "gres/gpu" => "it has a key of its own; write `node`, `billing` or `gpu`",
        "energy" => "Slurm counts it for the whole run and not by the hour, so no rate can price it",
        name if name.starts_with("gres/gpu:") => "it has a key of its own; write `gpu_types`",
        "vmem" | "pages" => "Slurm measures it and allocates none, so no rate can price it",
        name => match name.split_once('/') {
            Some(("gres" | "license" | "bb" | "fs" | "ic", rest)) if !rest.is_empty() => return None,
            _ => "write it as sacct's AllocTRES does, such as \"gres/nvme\" or \"license/matlab\"",
        },
    })
}

/// Names the earlier rates that between them take all its runs, partition by partition.
fn hidden_by(earlier: &[Rate], rate: &Rate) -> Option<String> {
    let first_to_hide = |partitions: &[Text]| earlier.iter().position(|it| hides(it, rate, partitions));
    let places: BTreeSet<usize> = match first_to_hide(&rate.partitions) {
        Some(place) => [place].into(),
        None => rate.partitions.chunks(1).map(first_to_hide).collect::<Option<_>>()?,
    };
    let numbers = Vec::from_iter(places.iter().map(|place| (place + 1).to_string()));
    match &numbers[..] {
        [] => None,
        [number] => Some(format!("number {number} fits")),
        _ => Some(format!("numbers {} fit", numbers.join(", "))),
    }
}

fn hides(earlier: &Rate, later: &Rate, partitions: &[Text]) -> bool {
    fn covers<T>(earlier: &[T], later: &[T], fits: impl Fn(&T, &T) -> bool) -> bool {
        earlier.is_empty() || !later.is_empty() && later.iter().all(|name| earlier.iter().any(|it| fits(it, name)))
    }
    fn is_same<T: Borrow<str>>(one: &T, other: &T) -> bool {
        one.borrow().eq_ignore_ascii_case(other.borrow())
    }
    fn has_only(later: Weights, earlier: Weights) -> bool {
        !later.takes_any_gpu() && later.gpu_types.keys().all(|name| earlier.gpu_types.contains_key(name))
    }
    covers(&earlier.partitions, partitions, is_same)
        && covers(&earlier.qos, &later.qos, is_same)
        && covers(&earlier.clusters, &later.clusters, is_same)
        && covers(&earlier.accounts, &later.accounts, |earlier, later| earlier.covers(later))
        && earlier.from_nodes.unwrap_or(1) <= later.from_nodes.unwrap_or(1)
        && earlier.weights().all(|weights| weights.takes_any_gpu() || later.weights().any(|it| has_only(it, weights)))
}

pub(super) fn check_names(names: &[Text], field: &str) -> Result<(), BadPolicy> {
    let joined = names.iter().any(|name| name.as_str().contains(','));
    require(!joined, field, "list each partition on its own, as in [\"a\", \"b\"]")
}
