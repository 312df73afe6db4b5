//! A rate's prices under Slurm's names for the resources.

use std::collections::{BTreeMap, BTreeSet};

use hourbook_types::{
    Exact, Ratio,
    policy::{self, Rate},
};

use super::weights::{GPU, gpu_type};
use crate::slurm::Configuration;

/// For an hour of each. A type of GPU has its whole price, and `gres/gpu` that of any other type.
#[derive(Debug, Default, Clone)]
pub struct Terms(pub BTreeMap<String, Exact>);

impl Terms {
    /// Without the resources that this cluster gives no job.
    pub fn of(weights: policy::Weights, configuration: &Configuration) -> Self {
        let plain = [("cpu", weights.core), ("mem", weights.memory_gib), ("node", weights.node)];
        let plain = plain.into_iter().chain(weights.gpu.map(|each| (GPU, each)));
        let others = weights.tres.iter().map(|(name, each)| (name.as_str(), *each));
        let priced =
            plain.chain(others).filter(|(_, each)| !each.is_zero()).map(|(name, each)| (name.to_owned(), each));
        let typed = weights.gpu_types.iter().map(|(name, each)| (format!("{GPU}:{name}"), *each));
        let all = priced.chain(typed).filter(|(name, _)| configuration.allocates(name));
        Self(all.map(|(name, each)| (name, each.exact())).collect())
    }

    /// Those of its sum and of its `largest` together, times its factor.
    pub fn of_rate(rate: &Rate, configuration: &Configuration) -> Self {
        let all = rate.weights().fold(Self::default(), |all, it| all.join(&Self::of(it, configuration), |a, b| a + b));
        all.times(&rate.factor.unwrap_or(Ratio::ONE).exact())
    }

    pub fn price(&self, tres: &str) -> Exact {
        self.0.get(tres).or_else(|| gpu_type(tres).and(self.0.get(GPU))).cloned().unwrap_or_default()
    }

    pub fn times(self, factor: &Exact) -> Self {
        Self(self.0.into_iter().map(|(name, each)| (name, each * factor.clone())).collect())
    }

    pub fn join(&self, other: &Self, join: fn(Exact, Exact) -> Exact) -> Self {
        let names = self.0.keys().chain(other.0.keys());
        Self(names.map(|name| (name.clone(), join(self.price(name), other.price(name)))).collect())
    }

    /// The resources that cost anything, with all types of GPU as one.
    pub fn priced(&self) -> BTreeSet<&str> {
        let priced = self.0.iter().filter(|(_, each)| **each > Exact::ZERO);
        priced.map(|(name, _)| if gpu_type(name).is_some() { GPU } else { name }).collect()
    }

    pub fn gpu_types(&self) -> impl Iterator<Item = (&String, &Exact)> {
        self.0.iter().filter(|(name, _)| gpu_type(name).is_some())
    }
}
