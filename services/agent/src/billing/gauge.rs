//! From an account's credit in each unit to minutes on Slurm's counters, so that what those allow costs no more.

use std::{collections::BTreeMap, rc::Rc};

use hourbook_rules::runs::pricing::Priced;
use hourbook_types::{AccountName, Exact, Ratio, Su, Unit, policy::Rate};

use super::{Billing, rates_on, terms::Terms};
use crate::{
    slurm::{Counted, Pending},
    survey::{MAX_BILLING_MINUTES, Survey},
};

const HOUR_MINUTES: Exact = Exact::whole(60);

/// For the accounts that the same rates fit.
#[derive(Default)]
pub struct Gauge {
    /// For each counter and each unit that it limits: the minutes that cost no more than one of that unit.
    minutes: BTreeMap<Counted, BTreeMap<Unit, Exact>>,
    /// A unit that billing limits, and whose jobs with GPUs are stopped apart: with the least that an hour of one costs.
    gate: Option<(Unit, Exact)>,
    /// Whether each counter follows one unit, and every job's price.
    pub is_exact: bool,
    /// Whether no job that billing counts costs them anything.
    is_free: bool,
}

impl Billing<'_> {
    pub fn gauge(&self, account: &AccountName) -> Rc<Gauge> {
        let patterns = self.survey.policy().rates.iter().flat_map(|rate| &rate.accounts);
        let fits = patterns.map(|pattern| pattern.fits(account)).collect();
        self.gauges.borrow_mut().entry(fits).or_insert_with(|| Rc::new(self.new_gauge(account))).clone()
    }

    fn new_gauge(&self, account: &AccountName) -> Gauge {
        let mut gauge = Gauge { is_exact: true, ..Gauge::default() };
        let plain = HOUR_MINUTES * self.scale();
        let is_free = |rate: &Rate| Terms::of_rate(rate, &self.survey.configuration).priced().is_empty();
        let mut billed = Vec::new();
        for on in &self.partitions {
            let rates = rates_on(self.survey, on.partition, Some(account));
            for rate in rates.into_iter().filter(|rate| !self.is_counted_by_gpus(rate)) {
                let Some(gap) = self.gap(on, rate) else {
                    billed.push((rate.unit, minutes_by_billing(rate).into_iter().fold(plain.clone(), Exact::min)));
                    continue;
                };
                gauge.is_exact &= gap.is_none();
                billed.extend((!is_free(rate)).then(|| (rate.unit, plain.clone() / gap.most_price)));
            }
        }
        gauge.is_free = billed.is_empty();
        billed.extend(billed.is_empty().then(|| (self.survey.policy().first_unit(), plain)));
        billed.sort();
        gauge.is_exact &= billed.first() == billed.last();
        billed.dedup_by_key(|(unit, _)| *unit);
        gauge.minutes.insert(Counted::Billing, billed.into_iter().collect());
        if let Some(gpus) = &self.gpu_unit {
            let (least, most) = gpus.prices.clone();
            if gpus.is_only_gpus {
                gauge.is_exact &= least == most;
                gauge.minutes.insert(Counted::Gpus, [(gpus.unit, HOUR_MINUTES / most)].into());
            } else {
                gauge.gate = Some((gpus.unit, least));
            }
        }
        gauge
    }
}

/// For a rate on Slurm's own billing, whatever the scale says.
fn minutes_by_billing(rate: &Rate) -> Option<Exact> {
    let each: Exact = rate.weights().map(|weights| weights.billing.exact()).sum();
    let each = each * rate.factor.unwrap_or(Ratio::ONE).exact();
    (each > Exact::ZERO).then(|| HOUR_MINUTES / each)
}

/// Rounded down.
fn whole_minutes(minutes: Exact) -> i128 {
    let most = Exact::whole(MAX_BILLING_MINUTES);
    minutes.clamp(Exact::ZERO - most.clone(), most).floor().rounded().unwrap_or(0)
}

/// What the waiting jobs of one unit ask for.
struct Demand {
    /// What those that it can pay for have not taken.
    left: Su,
    is_covered: bool,
    least_minutes: i128,
    /// The fewest that any of them has for one of the unit.
    minutes_for_one: Option<Exact>,
}

impl Gauge {
    /// The most that so many minutes can cost, in each unit that may spend them. Rounded up, to give them again.
    pub fn worth(&self, counted: Counted, minutes: i128) -> impl Iterator<Item = (Unit, Su)> {
        self.minutes.get(&counted).into_iter().flatten().map(move |(unit, for_one)| {
            let millionths = (Exact::whole(minutes * 1_000_000) / for_one.clone()).ceil();
            (*unit, millionths.rounded().and_then(|millionths| Su::from_ratio(millionths, 1)).unwrap_or(Su::MAX))
        })
    }

    /// What a waiting job needs of each unit that it may draw on.
    pub fn needs(&self, survey: &Survey, job: &Pending) -> Vec<(Unit, Su)> {
        if !self.is_exact {
            return survey.prices(job).into_iter().map(|Priced { amount, unit }| (unit, amount)).collect();
        }
        let counted = Counted::ALL.into_iter().flat_map(|counted| self.worth(counted, survey.cost(job, counted)));
        counted.filter(|(_, amount)| !amount.is_zero()).collect()
    }

    /// The minutes that `credit` allows on a counter; `None` if it limits none there. `waiting` is oldest first.
    pub fn room(
        &self,
        survey: &Survey,
        counted: Counted,
        credit: &BTreeMap<Unit, Su>,
        waiting: &[&Pending],
    ) -> Option<i128> {
        let Some(units) = self.minutes.get(&counted) else { return self.gated_gpu_minutes(credit) };
        let rooms = units.iter().filter_map(|(unit, for_one)| {
            Some((*unit, whole_minutes(Exact::from(*credit.get(unit)?) * for_one.clone())))
        });
        let rooms = BTreeMap::from_iter(rooms);
        let for_any_job = rooms.values().copied().min()?;
        if self.is_exact {
            return Some(for_any_job);
        }
        let gate = self.gated_gpu_minutes(credit).unwrap_or(MAX_BILLING_MINUTES).max(0);
        let startable = waiting.iter().copied().filter(|job| survey.cost(job, Counted::Gpus) <= gate);
        let for_these = for_waiting(survey, counted, credit, &rooms, self.is_free, startable);
        Some(if for_these > 0 { for_these.max(for_any_job) } else { for_any_job })
    }

    /// No job that the unit can pay for needs more.
    fn gated_gpu_minutes(&self, credit: &BTreeMap<Unit, Su>) -> Option<i128> {
        let (unit, least) = self.gate.as_ref()?;
        match *credit.get(unit)? {
            left if left <= Su::ZERO => Some(0),
            left => (*least > Exact::ZERO).then(|| whole_minutes(Exact::from(left) * HOUR_MINUTES / least.clone())),
        }
    }
}

/// Enough for the waiting jobs that their units can pay for, as far as no other waiting job could overspend with it.
fn for_waiting<'a>(
    survey: &Survey,
    counted: Counted,
    credit: &BTreeMap<Unit, Su>,
    rooms: &BTreeMap<Unit, i128>,
    is_all_free: bool,
    waiting: impl Iterator<Item = &'a Pending>,
) -> i128 {
    let mut demands = BTreeMap::<Unit, Demand>::new();
    let (mut payable, mut of_their_units) = (0_i128, 0);
    for (job, minutes) in waiting.map(|job| (job, survey.cost(job, counted))).filter(|(_, minutes)| *minutes > 0) {
        let prices = survey.prices(job);
        // Any job can start on the room that another is given. For a free job, no credit would bound that room.
        let mut is_payable = job.is_due && prices.iter().any(|price| is_all_free || !price.amount.is_zero());
        for Priced { amount, unit } in prices.into_iter().filter(|price| !price.amount.is_zero()) {
            let Some(left) = credit.get(&unit).copied() else { continue };
            let fresh = Demand { left, is_covered: true, least_minutes: minutes, minutes_for_one: None };
            let demand = demands.entry(unit).or_insert(fresh);
            demand.least_minutes = demand.least_minutes.min(minutes);
            let own = Exact::whole(minutes) / Exact::from(amount);
            demand.minutes_for_one = demand.minutes_for_one.take().into_iter().chain([own]).min();
            if amount <= demand.left {
                demand.left -= amount;
                // Slurm shows a waiting job without the rest of its cores or whole nodes, so it may need more than it seems to.
                of_their_units = rooms.get(&unit).copied().filter(|_| job.is_due).unwrap_or(0).max(of_their_units);
            } else {
                (demand.is_covered, is_payable) = (false, false);
            }
        }
        payable += if is_payable { minutes } else { 0 };
    }
    let bounds = demands.into_iter().filter(|(_, demand)| !demand.is_covered).map(|(unit, demand)| {
        let paid_for = whole_minutes(Exact::from(credit[&unit]) * demand.minutes_for_one.unwrap_or_default());
        paid_for.max(demand.least_minutes - 1)
    });
    bounds.fold(payable.max(of_their_units), i128::min).min(MAX_BILLING_MINUTES)
}
