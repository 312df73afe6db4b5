//! How Slurm can count what the policy charges: the weights of each partition, and a counter for each unit.

mod gap;
mod gauge;
mod terms;
#[cfg(test)]
mod tests;
mod waiting;
mod weights;

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use hourbook_rules::clusters::AgentSettings;
use hourbook_types::{
    AccountName, Exact, Ratio, Unit,
    policy::{Rate, Rounding},
};

use self::{gap::mismatched_parts, terms::Terms, weights::is_whole};
pub use self::{
    gauge::Gauge,
    weights::{GPU, Method, Weights, gpu_type, spellable},
};
use crate::{
    slurm::{Partition, time_limit},
    survey::Survey,
};

/// The first with `MAX_TRES_GRES`.
const RELEASE_WITH_GRES_FLAG: (u8, u8) = (25, 5);
/// Of the fractions in rates, such as 1/3. A search for a greater one is not worth its time.
const MAX_DIVISOR: u64 = 10_000;
/// Where no scale makes every weight whole, a job loses no more than a thousandth of a weight this high.
const AMPLE_WEIGHT: i128 = 1_000;

pub struct Billing<'a> {
    survey: &'a Survey,
    pub method: Method,
    pub partitions: Vec<PartitionBilling<'a>>,
    pub gpu_unit: Option<GpuUnit>,
    /// By which of the policy's account patterns an account fits.
    gauges: RefCell<BTreeMap<Vec<bool>, Rc<Gauge>>>,
}

pub struct PartitionBilling<'a> {
    pub partition: &'a Partition,
    /// Those that may price a job there, in the policy's order.
    pub rates: Vec<&'a Rate>,
    /// `None` without a rate, or where one is on Slurm's own billing, whose weights are then the site's.
    pub weights: Option<Weights>,
    /// What those weights come to for each resource.
    counted: Option<Terms>,
}

/// One of several units, on which every job with a GPU draws. Slurm's count of GPU-minutes can then limit it alone.
pub struct GpuUnit {
    pub unit: Unit,
    /// Whether it prices nothing else, so that Slurm's billing is left to the other units.
    pub is_only_gpus: bool,
    /// The least and the most that an hour of a GPU costs.
    pub prices: (Exact, Exact),
}

impl<'a> Billing<'a> {
    /// Under the method that Slurm has now.
    pub fn present(survey: &'a Survey) -> Self {
        Self::under(survey, Method::of(&survey.configuration))
    }

    /// Under the method that suits the most rates; of equals, the one that Slurm has.
    pub fn wanted(survey: &'a Survey) -> Self {
        let configuration = &survey.configuration;
        let rates = Vec::from_iter(survey.partitions.iter().flat_map(|partition| rates_on(survey, partition, None)));
        let misfits = |method: &Method| {
            rates.iter().filter(|rate| mismatched_parts(rate, *method, configuration) != (1, 1)).count()
        };
        let newest = (configuration.release() >= Some(RELEASE_WITH_GRES_FLAG)).then_some(Method::LargestBesideGres);
        let methods = [Method::of(configuration), Method::Sum, Method::Largest].into_iter().chain(newest);
        Self::under(survey, methods.min_by_key(misfits).unwrap_or(Method::Sum))
    }

    fn under(survey: &'a Survey, method: Method) -> Self {
        let unweighted = |partition| PartitionBilling {
            partition,
            rates: rates_on(survey, partition, None),
            weights: None,
            counted: None,
        };
        let partitions = Vec::from_iter(survey.partitions.iter().map(unweighted));
        let gpu_unit = gpu_unit(survey, &partitions);
        let mut billing = Self { survey, method, partitions: Vec::new(), gpu_unit, gauges: RefCell::default() };
        billing.partitions = partitions.into_iter().map(|on| billing.weighted(on)).collect();
        billing
    }

    fn scale(&self) -> Exact {
        Exact::whole(self.survey.settings.scale.into())
    }

    pub fn is_counted_by_gpus(&self, rate: &Rate) -> bool {
        self.gpu_unit.as_ref().is_some_and(|gpus| gpus.is_only_gpus && gpus.unit == rate.unit)
    }

    /// Whether the partition lacks one, and its jobs count against a limit.
    pub fn needs_default_time(&self, on: &PartitionBilling) -> bool {
        let is_free =
            on.weights.as_ref().is_some_and(Weights::is_free) && !on.rates.iter().any(|it| self.is_counted_by_gpus(it));
        !is_free && time_limit(on.partition.settings.get("DefaultTime")).is_none()
    }

    /// Those that Slurm's billing counts. Never empty.
    pub fn billed_units(&self) -> BTreeSet<Unit> {
        let billed = self.partitions.iter().filter(|on| on.weights.as_ref().is_none_or(|weights| !weights.is_free()));
        let rates = billed.flat_map(|on| &on.rates).filter(|rate| !self.is_counted_by_gpus(rate));
        let units = BTreeSet::from_iter(rates.map(|rate| rate.unit));
        if units.is_empty() { [self.survey.policy().first_unit()].into() } else { units }
    }

    /// Each resource at the dearest of the partition's rates, so that Slurm counts no job too low for its QOS or size.
    fn weighted(&self, on: PartitionBilling<'a>) -> PartitionBilling<'a> {
        if on.rates.is_empty() || on.rates.iter().any(|rate| rate.weights().any(|it| !it.billing.is_zero())) {
            return on;
        }
        let billed = on.rates.iter().filter(|rate| !self.is_counted_by_gpus(rate));
        let terms = billed.map(|rate| Terms::of_rate(rate, &self.survey.configuration));
        let mut counted = terms.fold(Terms::default(), |all, it| all.join(&it, Exact::max)).times(&self.scale());
        // Slurm counts a typed GPU under both names, and takes no negative weight. So a type can be cheaper than the
        // others only if each of them has a name to put a weight on.
        let mut any_gpu = counted.price(GPU);
        let cheapest = counted.gpu_types().map(|(_, each)| each.clone()).min();
        if let Some(cheapest) = cheapest.filter(|it| *it < any_gpu && on.partition.names_all_gpus()) {
            let there =
                Vec::from_iter(on.partition.gpu_types().map(|(name, _)| (name.to_owned(), counted.price(name))));
            counted.0.extend(there);
            any_gpu = cheapest;
        }
        let mut weights = BTreeMap::from([(GPU.to_owned(), any_gpu.clone())]);
        for (name, each) in counted.0.iter_mut().filter(|(name, _)| *name != GPU) {
            let mut beside = Exact::ZERO;
            if gpu_type(name).is_some() {
                *each = each.clone().max(any_gpu.clone());
                beside = if self.method.compares(GPU) { beside } else { any_gpu.clone() };
            }
            weights.insert(name.clone(), each.clone() - beside);
        }
        PartitionBilling { weights: Weights::new(weights, self.method), counted: Some(counted), ..on }
    }

    /// What `AccountingStorageTRES` needs, or those resources go uncounted.
    pub fn needed_tres(&self) -> BTreeSet<String> {
        let configuration = &self.survey.configuration;
        let mut names = BTreeSet::from_iter(configuration.allocates(GPU).then(|| GPU.to_owned()));
        for on in &self.partitions {
            for terms in on.rates.iter().map(|rate| Terms::of_rate(rate, configuration)) {
                let priced =
                    terms.0.iter().filter(|(name, each)| gpu_type(name).is_none() || **each != terms.price(GPU));
                names.extend(priced.map(|(name, _)| name.clone()));
            }
            names.extend(on.weights.iter().flat_map(Weights::iter).map(|(name, _)| name.to_owned()));
        }
        names.retain(|name| name.contains('/'));
        names
    }

    /// The factor by which `--scale` falls short of making the weights whole, where the rates keep what Slurm drops.
    pub fn missing_scale(&self) -> u64 {
        // A rate that rounds up gains nothing from the fractions, once every job is billed at least 1.
        let needs_fractions = |on: &PartitionBilling, rate: &Rate| match rate.round {
            Some(Rounding::Down) => !is_whole(&(rate.factor.unwrap_or(Ratio::ONE).exact() * self.scale())),
            Some(Rounding::Up) => on.counted.iter().any(|it| it.price("cpu").max(it.price("node")) < Exact::whole(1)),
            None => true,
        };
        let keeping = self.partitions.iter().filter(|on| on.rates.iter().any(|rate| needs_fractions(on, rate)));
        let counted = keeping.filter_map(|on| on.counted.as_ref()).flat_map(|terms| terms.0.values());
        let broken = Vec::from_iter(counted.filter(|each| !is_whole(each)));
        let most = u64::from(AgentSettings::MAX_SCALE / self.survey.settings.scale);
        let tens = || (0..=6).map(|power| 10_u64.pow(power)).filter(|times| *times <= most);
        let holds_for_all = |times: u64, test: fn(&Exact) -> bool| {
            broken.iter().all(|each| test(&((*each).clone() * Exact::whole(times.into()))))
        };
        let exact = tens().chain(2..=most.min(MAX_DIVISOR)).find(|times| holds_for_all(*times, is_whole));
        let ample = || tens().find(|times| holds_for_all(*times, |each| *each >= Exact::whole(AMPLE_WEIGHT)));
        exact.or_else(ample).or(tens().next_back()).unwrap_or(1)
    }
}

/// Up to the first that fits every job. Without an account, those of any account.
fn rates_on<'a>(survey: &'a Survey, partition: &Partition, account: Option<&AccountName>) -> Vec<&'a Rate> {
    let mut found = Vec::new();
    for rate in &survey.policy().rates {
        let mut names = rate.partitions.iter();
        let fits = (rate.partitions.is_empty()
            || names.any(|name| name.as_str().eq_ignore_ascii_case(&partition.name)))
            && (rate.clusters.is_empty() || rate.clusters.contains(&survey.cluster))
            && account
                .is_none_or(|it| rate.accounts.is_empty() || rate.accounts.iter().any(|pattern| pattern.fits(it)));
        found.extend(fits.then_some(rate));
        let is_for_all = (account.is_some() || rate.accounts.is_empty()) && takes_every_gpu(rate, partition);
        if fits && is_for_all && rate.qos.is_empty() && rate.from_nodes.unwrap_or(1) <= 1 {
            break;
        }
    }
    found
}

fn takes_every_gpu(rate: &Rate, partition: &Partition) -> bool {
    rate.weights().all(|weights| {
        let is_named = |(tres, _)| gpu_type(tres).is_some_and(|name| weights.gpu_types.contains_key(name));
        weights.takes_any_gpu() || partition.names_all_gpus() && partition.gpu_types().all(is_named)
    })
}

fn gpu_unit(survey: &Survey, partitions: &[PartitionBilling]) -> Option<GpuUnit> {
    let all = || partitions.iter().flat_map(|on| &on.rates);
    let terms = |rate: &Rate| Terms::of_rate(rate, &survey.configuration);
    let with_gpus = Vec::from_iter(partitions.iter().filter(|on| on.partition.gpus() > 0).flat_map(|on| &on.rates));
    let unit = with_gpus.first()?.unit;
    let mut prices = Vec::new();
    for rate in with_gpus {
        let own = terms(rate);
        let untyped = rate.weights().all(|it| it.takes_any_gpu()).then(|| own.price(GPU));
        let of_gpus = Vec::from_iter(own.gpu_types().map(|(_, each)| each.clone()).chain(untyped));
        // A limit on GPU-minutes would stop free jobs too.
        if rate.unit != unit || of_gpus.contains(&Exact::ZERO) && own.price("cpu").max(own.price("node")) == Exact::ZERO
        {
            return None;
        }
        let factor = rate.factor.filter(|it| !it.is_zero()).unwrap_or(Ratio::ONE).exact();
        for price in of_gpus {
            let plain = price.clone() / factor.clone();
            prices.extend(
                rate.round.map(|way| if way == Rounding::Up { plain.ceil() } else { plain.floor() } * factor.clone()),
            );
            prices.push(price);
        }
    }
    let prices_only_gpus = |rate: &&&Rate| {
        rate.weights().all(|it| it.billing.is_zero()) && terms(rate).priced().into_iter().all(|name| name == GPU)
    };
    let is_only_gpus = all().filter(|rate| rate.unit == unit).all(|rate| prices_only_gpus(&rate));
    let prices = (prices.iter().min()?.clone(), prices.iter().max()?.clone());
    all().any(|rate| rate.unit != unit).then_some(GpuUnit { unit, is_only_gpus, prices })
}
