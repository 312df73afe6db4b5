//! How far Slurm's billing of a job can be from its price.

use hourbook_types::{
    Exact, Ratio,
    policy::{Rate, Rounding},
};

use super::{
    Billing, PartitionBilling,
    terms::Terms,
    weights::{GPU, Method, is_whole},
};
use crate::slurm::Configuration;

const ONE: Exact = Exact::whole(1);

/// For the jobs of one rate on one partition.
pub struct Gap {
    /// The most that a job's price can be, as a multiple of its billing.
    pub most_price: Exact,
    /// The most that its billing can be, as a multiple of its price; `None` if Slurm counts what is free.
    pub most_billing: Option<Exact>,
    /// Why it can cost more than Slurm counts.
    pub causes_of_less: Vec<&'static str>,
    /// Why it can cost less.
    pub causes_of_more: Vec<&'static str>,
}

impl Gap {
    pub fn is_none(&self) -> bool {
        self.most_billing.as_ref().is_some_and(|most| most.clone() * self.most_price.clone() == ONE)
    }
}

/// How many parts the rate adds of which Slurm takes the greatest, and how many the other way round. 1 is no mismatch.
pub fn mismatched_parts(rate: &Rate, method: Method, configuration: &Configuration) -> (usize, usize) {
    let summed = Terms::of(rate.summed(), configuration);
    let largest = rate.compared().map(|weights| Terms::of(weights, configuration)).unwrap_or_default();
    let compared = |terms: &Terms| terms.priced().into_iter().filter(|name| method.compares(name)).count();
    let as_one = compared(&largest).min(1);
    ((compared(&summed) + as_one).max(1), (largest.priced().len() - compared(&largest) + as_one).max(1))
}

impl Billing<'_> {
    /// `None` where the weights are not the policy's to choose, or Slurm counts the rate's jobs by their GPUs.
    pub fn gap(&self, on: &PartitionBilling, rate: &Rate) -> Option<Gap> {
        let counted = on.counted.as_ref().filter(|_| !self.is_counted_by_gpus(rate))?;
        let configuration = &self.survey.configuration;
        let own = Terms::of_rate(rate, configuration).times(&self.scale());
        let names = counted.0.keys().chain(own.0.keys()).filter(|name| counted.price(name) > Exact::ZERO);
        let multiples =
            names.map(|name| Some(own.price(name)).filter(|it| *it > Exact::ZERO).map(|it| counted.price(name) / it));
        let multiples = Vec::from_iter(multiples);
        let least_multiple = multiples.iter().flatten().min().cloned().unwrap_or(ONE);
        let most_multiple = multiples.into_iter().try_fold(ONE, |most, multiple| Some(most.max(multiple?)));

        let (added, compared) = mismatched_parts(rate, self.method, configuration);
        let gpu_terms = self.gpu_terms(on, &own);
        let rounding = self.rounding(rate, &own);
        let causes = |all: &[(bool, &'static str)]| Vec::from_iter(all.iter().filter(|it| it.0).map(|it| it.1));
        Some(Gap {
            causes_of_less: causes(&[
                (added > 1, "the rate adds up parts of which Slurm takes the largest"),
                (gpu_terms > 1, "Slurm takes the largest of a job's types of GPU"),
                (rounding > ONE && rate.round == Some(Rounding::Up), "the rate rounds up and Slurm down"),
                (rounding > ONE && rate.round != Some(Rounding::Up), "Slurm drops the fraction of a job's billing"),
            ]),
            causes_of_more: causes(&[
                (compared > 1, "Slurm adds up parts of which the rate takes the largest"),
                (most_multiple != Some(ONE), "the weights follow the partition's dearest prices"),
            ]),
            most_price: Exact::whole((added + gpu_terms - 1) as i128) * rounding / least_multiple,
            most_billing: most_multiple.map(|most| most * Exact::whole(compared as i128)),
        })
    }

    /// A rate's GPUs make one term. Where Slurm compares them, each type with a weight of its own makes another.
    fn gpu_terms(&self, on: &PartitionBilling, own: &Terms) -> usize {
        let there = Vec::from_iter(on.partition.gpu_types().map(|(name, _)| own.price(name)));
        let dearer = there.iter().filter(|price| **price > own.price(GPU)).count();
        let others = usize::from(dearer < there.len() && own.price(GPU) > Exact::ZERO);
        if self.method.compares(GPU) && there.len() > 1 { (dearer + others).max(1) } else { 1 }
    }

    /// What whole numbers add to the price, as a multiple. They weigh most on the smallest job.
    fn rounding(&self, rate: &Rate, own: &Terms) -> Exact {
        let step = rate.factor.unwrap_or(Ratio::ONE).exact() * self.scale();
        let has_fractions =
            |of: &Exact| own.0.iter().any(|(name, each)| name == "mem" || !is_whole(&(each.clone() / of.clone())));
        if own.priced().is_empty() {
            return ONE;
        }
        let dropped = if has_fractions(&ONE) { ONE } else { Exact::ZERO };
        let lost = match rate.round {
            Some(Rounding::Up) if has_fractions(&step) && is_whole(&step) => step,
            Some(Rounding::Up) if has_fractions(&step) => step + ONE,
            Some(Rounding::Down) if is_whole(&step) => Exact::ZERO,
            _ => dropped,
        };
        // Every job has a CPU and a node. Where those are free, one that costs anything has one of something else.
        let of_any_job = Some(own.price("cpu").max(own.price("node"))).filter(|price| *price > Exact::ZERO);
        let least = of_any_job.or_else(|| own.0.values().filter(|each| **each > Exact::ZERO).min().cloned());
        ONE + lost / least.unwrap_or(ONE).floor().max(ONE)
    }
}
