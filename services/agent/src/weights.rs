//! The `TRESBillingWeights` under which Slurm counts what the policy charges.

use std::{collections::BTreeMap, fmt};

use hourbook_types::{Label, Policy, Ratio, policy::Rate};
use rust_decimal::Decimal;

/// By Slurm's lower-cased name of each resource. Memory is by the GiB, and no weight is zero.
#[derive(Debug, Default, Clone, PartialEq)]
pub struct Weights(BTreeMap<String, Decimal>);

pub fn decimal(figure: Ratio) -> Decimal {
    figure.decimal()
}

/// The rates that may price a job on a partition, in the policy's order.
pub fn rates<'a>(policy: &'a Policy, cluster: &'a Label, partition: &'a str) -> impl Iterator<Item = &'a Rate> {
    policy.rates.iter().filter(move |rate| {
        let mut names = rate.partitions.iter();
        (rate.partitions.is_empty() || names.any(|name| name.as_str().eq_ignore_ascii_case(partition)))
            && (rate.clusters.is_empty() || rate.clusters.contains(cluster))
    })
}

impl Weights {
    /// `None` where no rate fits every QOS, or the rate is on Slurm's own billing, whose weights are then the site's.
    pub fn wanted(policy: &Policy, cluster: &Label, partition: &str, scale: u32) -> Option<Self> {
        let rate = rates(policy, cluster, partition).find(|rate| rate.qos.is_empty())?;
        // Slurm counts a typed GPU under both names, and takes no negative weight.
        let any_gpu = decimal(rate.gpu_types.values().copied().fold(rate.gpu.unwrap_or_default(), Ratio::min));
        let plain = [("cpu", rate.core), ("mem", rate.memory_gib), ("node", rate.node)];
        let plain = plain.into_iter().map(|(name, each)| (name.to_owned(), decimal(each)));
        let typed = rate.gpu_types.iter().map(|(name, each)| (format!("gres/gpu:{name}"), decimal(*each) - any_gpu));
        let times = decimal(rate.factor.unwrap_or(Ratio::ONE)) * Decimal::from(scale);
        let all = plain.chain([("gres/gpu".into(), any_gpu)]).chain(typed);
        let weights = all.map(|(name, each)| Some((name, each.checked_mul(times)?))).collect::<Option<Vec<_>>>()?;
        rate.billing.is_zero().then(|| Self::of(weights))
    }

    /// As `scontrol` shows them. Without any, Slurm bills a job its count of CPUs.
    pub fn read(text: &str) -> Option<Self> {
        let text = if text.is_empty() { "cpu=1".into() } else { text.trim_matches('"').to_lowercase() };
        let weight = |entry: &str| {
            let (name, value) = entry.split_once('=')?;
            let number = value.trim_end_matches(char::is_alphabetic);
            let each: Decimal = number.parse().ok().or_else(|| format!("0{number}").parse().ok())?;
            let units_a_gib = match &value[number.len()..] {
                _ if name != "mem" => Decimal::ONE,
                "k" => Decimal::from(1 << 20),
                "" | "m" => Decimal::from(1 << 10),
                "g" => Decimal::ONE,
                "t" => Decimal::ONE / Decimal::from(1 << 10),
                _ => return None,
            };
            Some((name.to_owned(), each.checked_mul(units_a_gib)?))
        };
        text.split(',').map(weight).collect::<Option<Vec<_>>>().map(Self::of)
    }

    fn of(weights: Vec<(String, Decimal)>) -> Self {
        Self(weights.into_iter().filter(|(_, each)| !each.is_zero()).collect())
    }

    pub fn is_free(&self) -> bool {
        self.0.is_empty()
    }

    /// The power of ten that makes every weight whole. Slurm drops the fraction of a job's billing.
    pub fn needed_scale(&self) -> u64 {
        10_u64.pow(self.0.values().map(|each| each.normalize().scale()).max().unwrap_or(0).min(6))
    }

    pub fn gpu_resources(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str).filter(|name| name.starts_with("gres/"))
    }
}

impl fmt::Display for Weights {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "CPU={}", self.0.get("cpu").copied().unwrap_or_default().normalize())?;
        self.0.iter().try_for_each(|(name, each)| match (name.as_str(), each.normalize()) {
            ("cpu", _) => Ok(()),
            ("mem", each) => write!(f, ",Mem={each}G"),
            ("node", each) => write!(f, ",Node={each}"),
            (name, each) => write!(f, ",{}={each}", name.replacen("gres", "GRES", 1)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wanted(rates: &str, scale: u32) -> Option<String> {
        let policy = Policy::from_toml(&format!("rates = [{rates}]")).unwrap();
        let weights = Weights::wanted(&policy, &"lab".parse().unwrap(), "GPU", scale)?;
        assert_eq!(Weights::read(&weights.to_string()).as_ref(), Some(&weights));
        Some(weights.to_string())
    }

    #[test]
    fn weights_follow_the_first_rate_that_fits_every_job() {
        for (rates, scale, weights) in [
            ("{ core = 1, gpu = 32 }", 1, Some("CPU=1,GRES/gpu=32")),
            ("{ partitions = ['gpu'] }, { core = 1 }", 1, Some("CPU=0")),
            ("{ clusters = ['other'], core = 2 }, { qos = ['x'], core = 3 }, { node = 40 }", 1, Some("CPU=0,Node=40")),
            ("{ core = 0.3, memory_gib = 0.25, factor = 2 }", 10, Some("CPU=6,Mem=5G")),
            ("{ gpu = 8, gpu_types = { volta = 32 } }", 1, Some("CPU=0,GRES/gpu=8,GRES/gpu:volta=24")),
            ("{ gpu_types = { k = 8, v = 32 } }", 1, Some("CPU=0,GRES/gpu:k=8,GRES/gpu:v=32")),
            ("{ partitions = ['cpu'], core = 1 }", 1, None),
            ("{ billing = 1 }", 1, None),
        ] {
            assert_eq!(wanted(rates, scale).as_deref(), weights, "{rates}");
        }
    }

    #[test]
    fn slurms_spellings_of_one_weight_are_equal() {
        assert_eq!(Weights::read("CPU=1.0,Mem=.25,GRES/gpu=0"), Weights::read("cpu=1,mem=256G"));
        assert_eq!(Weights::read(""), Weights::read("CPU=1"));
        assert_eq!(Weights::read("CPU=0.25").unwrap().needed_scale(), 100);
    }
}
