//! A rate for each set of billing weights.

use anyhow::Context;
use hourbook_types::{
    Label, Ratio,
    policy::{Largest, Rate, Rounding},
};

use super::Cluster;
use crate::billing::{GPU, Method, Weights, gpu_type, spellable};

impl Cluster {
    /// Each with the weights that it is made from. Partitions with the same share one.
    pub(super) fn rates(&self) -> anyhow::Result<Vec<(Weights, Rate)>> {
        let mut rates = Vec::<(Weights, Rate)>::new();
        for partition in &self.partitions {
            let (name, text) = (&partition.name, partition.settings.get("TRESBillingWeights"));
            let wrong =
                || format!("cannot read TRESBillingWeights={text} of partition {name}; use numbers from 0 to 10^12");
            let weights = Weights::read(text, &self.configuration).with_context(wrong)?;
            match rates.iter_mut().find(|(known, _)| *known == weights) {
                Some((_, rate)) => rate.partitions.push(name.parse()?),
                None => {
                    let rate = rate(&weights, Method::of(&self.configuration)).with_context(wrong)?;
                    rates.push((weights, Rate { partitions: vec![name.parse()?], ..rate }));
                }
            }
        }
        Ok(rates)
    }
}

fn rate(weights: &Weights, method: Method) -> Option<Rate> {
    let is_compared = |name: &str| method.compares(name);
    let mut compared = Vec::from_iter(weights.iter().map(|(name, _)| name).filter(|name| is_compared(name)));
    compared.dedup_by(|name, earlier| gpu_type(name).is_some() && (*earlier == GPU || gpu_type(earlier).is_some()));
    // The largest of one part is that part.
    let has_choice = compared.len() > 1;
    let largest = terms(weights, method, |name| has_choice && is_compared(name))?;
    let Largest { core, gpu, gpu_types, node, memory_gib, billing, tres } =
        terms(weights, method, |name| !(has_choice && is_compared(name)))?;
    let largest = has_choice.then_some(largest);
    let round = weights.make_fractions().then_some(Rounding::Down);
    Some(Rate { core, gpu, gpu_types, node, memory_gib, billing, tres, largest, round, ..Rate::default() })
}

fn terms(weights: &Weights, method: Method, is_wanted: impl Fn(&str) -> bool) -> Option<Largest> {
    let mut terms = Largest::default();
    for (name, each) in weights.iter().filter(|(name, _)| is_wanted(name)) {
        match (name, gpu_type(name)) {
            ("cpu", _) => terms.core = each,
            ("mem", _) => terms.memory_gib = each,
            ("node", _) => terms.node = each,
            (GPU, _) => terms.gpu = Some(each),
            (_, Some(gpu_type)) => {
                // Slurm counts a typed GPU under both names. Without `gpu`, the rate would not fit other types.
                let beside = if method.compares(GPU) { Ratio::ZERO } else { weights.get(GPU) };
                terms.gpu_types.insert(gpu_type.parse().ok()?, spellable(&(each.exact() + beside.exact()))?);
                terms.gpu = Some(weights.get(GPU));
            }
            _ => _ = terms.tres.insert(name.parse::<Label>().ok()?, each),
        }
    }
    Some(terms)
}
