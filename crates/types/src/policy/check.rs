//! Mistakes in a policy that its types cannot rule out, and that the arithmetic cannot bear. A replay checks these too, so
//! a change to them needs a new version of the rules.

use std::ops::RangeInclusive;

use super::{BadPolicy, Bins, Conversion, Kind, LotKind, PastAllocation, Policy, Tier, Window};
use crate::{Figure, Ratio, Su, Unit};

pub(super) const MONTHS: RangeInclusive<u32> = 1..=1_200;
const HOURS: RangeInclusive<u32> = 1..=43_800;

pub(super) fn require(holds: bool, field: &str, remedy: &str) -> Result<(), BadPolicy> {
    if holds { Ok(()) } else { Err(BadPolicy { message: format!("{field}: {remedy}"), field: field.into() }) }
}

pub(super) fn within(value: Option<u32>, range: RangeInclusive<u32>, field: &str) -> Result<(), BadPolicy> {
    let remedy = format!("give a whole number from {} to {}", range.start(), range.end());
    require(value.is_none_or(|value| range.contains(&value)), field, &remedy)
}

fn depositable(amount: Option<Su>, field: &str) -> Result<(), BadPolicy> {
    let holds = amount.is_none_or(|amount| amount > Su::ZERO && amount <= Su::MAX);
    require(holds, field, "give more than 0 and at most 10^12 SU, or leave it out")
}

impl Policy {
    pub fn check_sound(&self) -> Result<(), BadPolicy> {
        within(Some(self.holds.hours_without_limit), HOURS, "holds.hours_without_limit")?;
        within(Some(self.holds.grace_hours), HOURS, "holds.grace_hours")?;
        self.check_credit()?;
        self.check_periods()?;
        for (name, kind) in &self.kinds {
            self.check_kind(kind, self.first_unit(), &format!("kinds.{name}"))?;
            let field = |unit| format!("kinds.{name}.units.{unit}");
            kind.units.keys().try_for_each(|unit| self.check_kind(kind, *unit, &field(unit)))?;
        }
        self.conversion.iter().try_for_each(check_conversion)?;
        depositable(self.purchase.least, "purchase.least")?;
        within(self.purchase.forfeited_after_months, MONTHS, "purchase.forfeited_after_months")?;
        self.check_billing()?;
        self.check_equipment()?;
        self.check_admission()?;
        self.check_projects()?;
        check_window(&self.fairshare.window)?;
        require(!self.fairshare.dampening.is_zero(), "fairshare.dampening", "give more than 0; Slurm's default is 1")
    }

    fn check_billing(&self) -> Result<(), BadPolicy> {
        let finance = &self.finance;
        within(finance.fiscal_year_starts, 1..=12, "finance.fiscal_year_starts")?;
        within(finance.payment_days, 0..=366, "finance.payment_days")?;
        require(finance.address.len() <= 12, "finance.address", "give 12 lines at most")?;
        check_tiers(&finance.usage_tiers, finance.usage_price_per_su, "finance.usage_tiers")?;
        for (unit, own) in &self.units {
            depositable(own.least_purchase, &format!("units.{unit}.least_purchase"))?;
            let price = self.usage_price(None, *unit).map(|price| price.per_su);
            check_tiers(&own.usage_tiers, price, &format!("units.{unit}.usage_tiers"))?;
        }
        require(self.meters.len() <= 100, "meters", "give 100 at most")?;
        self.meters.iter().try_for_each(|(name, meter)| {
            let has_one_price = meter.su_per_hour.is_some() != meter.price_per_month.is_some();
            require(has_one_price, &format!("meters.{name}"), "give either su_per_hour or price_per_month")
        })
    }

    fn check_equipment(&self) -> Result<(), BadPolicy> {
        within(Some(self.hardware.warranty_years), 1..=50, "hardware.warranty_years")?;
        for (name, sold) in &self.hardware.types {
            within(sold.set_of, 1..=1_000, &format!("hardware.types.{name}.set_of"))?;
        }
        let names_partitions = self.capacity.iter().all(|table| !table.partitions.is_empty());
        require(names_partitions, "capacity.partitions", "list the partitions that each table is about")
    }

    fn check_credit(&self) -> Result<(), BadPolicy> {
        let credit = &self.credit;
        let mut order = credit.spending_order.clone();
        order.sort();
        require(order == LotKind::ALL, "credit.spending_order", "list converted, granted and purchased, once each")?;
        let lapses_with_nothing = credit.manual_grants_lapse && !self.has_periods();
        require(!lapses_with_nothing, "credit.manual_grants_lapse", "it needs credit.cycle_months")?;
        let default_is_known = credit.default_kind.as_ref().is_none_or(|kind| self.kinds.contains_key(kind));
        require(default_is_known, "credit.default_kind", "name one of the [kinds.NAME] tables")
    }

    fn check_kind(&self, whole: &Kind, unit: Unit, field: &str) -> Result<(), BadPolicy> {
        let Some(kind) = self.allowance(Some(whole), unit) else { return Ok(()) };
        let price = self.usage_price(Some(whole), unit).map(|price| price.per_su);
        check_tiers(&kind.usage_tiers, price, &format!("{field}.usage_tiers"))?;
        depositable(kind.opening_grant, &format!("{field}.opening_grant"))?;
        depositable(kind.period_grant, &format!("{field}.period_grant"))?;
        depositable(kind.least_purchase, &format!("{field}.least_purchase"))?;
        require(kind.period_grant.is_none() || kind.bins.is_none(), field, "give period_grant or bins, not both")?;
        let periodic = kind.period_grant.is_some() || kind.bins.is_some();
        require(
            !periodic || self.cycle(Some(whole)).months.is_some(),
            field,
            "a grant each period needs credit.cycle_months",
        )?;
        kind.bins.iter().try_for_each(|bins| check_bins(bins, &format!("{field}.bins")))
    }
}

fn check_bins(bins: &Bins, field: &str) -> Result<(), BadPolicy> {
    let (amounts, steps) = (format!("{field}.amounts"), format!("{field}.steps"));
    bins.amounts.iter().try_for_each(|amount| depositable(Some(*amount), &amounts))?;
    require(bins.amounts.is_sorted_by(|low, high| low < high), &amounts, "list them from the lowest up, once each")?;
    require(bins.amounts.contains(&bins.first), &format!("{field}.first"), "give one of the amounts")?;
    for (place, step) in bins.steps.iter().enumerate() {
        let mut percents = step.over_percent.iter().chain(&step.from_percent);
        require(percents.all(|percent| *percent <= 10_000.into()), &steps, "give percentages from 0 to 10000")?;
        let always_fits = step.under_su.is_none() && step.over_percent.is_none() && step.from_percent.is_none();
        let is_last = place + 1 == bins.steps.len();
        require(always_fits == is_last, &steps, "the last step, and only it, has no condition, as in { move = -2 }")?;
    }
    require(!bins.steps.is_empty(), &steps, "give at least one, as in { move = 0 }")
}

fn check_tiers(tiers: &[Tier], first_price: Option<Ratio>, field: &str) -> Result<(), BadPolicy> {
    let has_price = tiers.is_empty() || first_price.is_some();
    require(has_price, field, "give usage_price_per_su too, which is the price before the first tier")?;
    require(tiers.len() <= 20, field, "give 20 at most")?;
    let is_alike =
        |is_spent| tiers.iter().all(|it| (it.from_spent.is_some(), it.from_su.is_none()) == (is_spent, is_spent));
    require(is_alike(true) || is_alike(false), field, "give every tier from_spent, or else every tier from_su")?;
    let start = |tier: &Tier| tier.from_spent.map(Figure::millionths).or(tier.from_su.map(Su::millionths));
    let is_rising = [Some(0)].into_iter().chain(tiers.iter().map(start)).is_sorted_by(|low, high| low < high);
    require(is_rising, field, "list them from the lowest up, each above 0 and once")
}

fn check_conversion(terms: &Conversion) -> Result<(), BadPolicy> {
    within(Some(terms.hours_a_year), 1..=8_784, "conversion.hours_a_year")?;
    require(terms.availability <= Figure::ONE, "conversion.availability", "give a share from 0 to 1, such as 0.95")?;
    within(Some(terms.years_after_warranty), 0..=50, "conversion.years_after_warranty")?;
    within(Some(terms.every_months), MONTHS, "conversion.every_months")
}

fn check_window(terms: &Window) -> Result<(), BadPolicy> {
    within(Some(terms.days), 1..=3_660, "fairshare.window.days")?;
    for (part, field) in [(Some(terms.full_at), "full_at"), (terms.cap_part_of_cluster, "cap_part_of_cluster")] {
        let is_part = part.is_none_or(|part| !part.is_zero() && part <= Figure::ONE);
        require(is_part, &format!("fairshare.window.{field}"), "give a part above 0 and up to 1, such as 0.67")?;
    }
    let lacks_qos = terms.past_allocation == PastAllocation::LowQos && terms.low_qos.is_none();
    require(!lacks_qos, "fairshare.window.low_qos", "name the QOS that such groups are sent to")
}
