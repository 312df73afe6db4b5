//! `TRESBillingWeights` and `PriorityFlags`, as Slurm spells them.

use std::{collections::BTreeMap, fmt};

use hourbook_types::{Exact, Ratio};
use rust_decimal::Decimal;

use crate::slurm::Configuration;

pub const GPU: &str = "gres/gpu";
const TRILLION: i128 = 1_000_000_000_000;
/// Each stands for 1,024 of the one before.
const SUFFIXES: [&str; 6] = ["", "k", "m", "g", "t", "p"];

/// How Slurm makes a job's billing of its weighted resources.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Method {
    Sum,
    /// The greatest of a node's resources, plus the others, such as licences.
    Largest,
    /// The greatest of CPUs, memory and nodes, plus the others.
    LargestBesideGres,
}

impl Method {
    pub const FLAGS: [&str; 2] = ["MAX_TRES", "MAX_TRES_GRES"];

    pub fn of(configuration: &Configuration) -> Self {
        let is_set = |method: &Self| method.flag().is_some_and(|flag| configuration.lists("PriorityFlags", flag));
        [Self::LargestBesideGres, Self::Largest].into_iter().find(is_set).unwrap_or(Self::Sum)
    }

    pub fn flag(self) -> Option<&'static str> {
        match self {
            Self::Sum => None,
            Self::Largest => Some(Self::FLAGS[0]),
            Self::LargestBesideGres => Some(Self::FLAGS[1]),
        }
    }

    /// Whether this resource is among those of which only the greatest counts.
    pub fn compares(self, tres: &str) -> bool {
        match self {
            Self::Sum => false,
            Self::Largest => !tres.contains('/') || tres.starts_with("gres/"),
            Self::LargestBesideGres => !tres.contains('/'),
        }
    }
}

/// The type in a name such as `gres/gpu:a100`.
pub fn gpu_type(tres: &str) -> Option<&str> {
    tres.strip_prefix(GPU)?.strip_prefix(':')
}

pub fn is_whole(number: &Exact) -> bool {
    number.clone().floor() == *number
}

/// Exactly, if Slurm can spell it, and otherwise rounded up to 12 places. `None` past 10^12.
pub fn spellable(weight: &Exact) -> Option<Ratio> {
    let over = |divisor: i128| weight.clone() * Exact::whole(divisor);
    let divisors = (0..SUFFIXES.len()).map(|power| TRILLION << (10 * power));
    let mut exact = divisors.filter(|divisor| is_whole(&over(*divisor)));
    let rounded_up = || Ratio::new(over(TRILLION).ceil().rounded()?, TRILLION);
    exact.find_map(|divisor| Ratio::new(over(divisor).rounded()?, divisor)).or_else(rounded_up)
}

/// By Slurm's lower-cased name of each resource. Memory is by the GiB, and each weight counts for something.
#[derive(Debug, Default, Clone, PartialEq)]
pub struct Weights(BTreeMap<String, Ratio>);

impl Weights {
    pub fn new(weights: impl IntoIterator<Item = (String, Exact)>, method: Method) -> Option<Self> {
        let weights = weights.into_iter().map(|(name, each)| Some((name, spellable(&each)?)));
        let mut weights = weights.collect::<Option<BTreeMap<_, _>>>()?;
        // Slurm counts a typed GPU under both names, so where it takes the greater, a lower weight does nothing.
        let any_gpu = weights.get(GPU).copied().filter(|_| method.compares(GPU)).unwrap_or_default();
        weights.retain(|name, each| !each.is_zero() && (gpu_type(name).is_none() || *each > any_gpu));
        Some(Self(weights))
    }

    /// As `scontrol` shows them, less those on what no job is allocated. Without any, Slurm bills a job its CPUs.
    pub fn read(text: &str, configuration: &Configuration) -> Option<Self> {
        let text = if text.is_empty() { "cpu=1".into() } else { text.trim_matches('"').to_lowercase() };
        let mut weights = text.split(',').map(read_weight).collect::<Option<Vec<_>>>()?;
        weights.retain(|(name, _)| configuration.allocates(name));
        Self::new(weights, Method::of(configuration))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Ratio)> {
        self.0.iter().map(|(name, each)| (name.as_str(), *each))
    }

    pub fn get(&self, tres: &str) -> Ratio {
        self.0.get(tres).copied().unwrap_or_default()
    }

    pub fn is_free(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a job's billing can have a fraction, which Slurm drops. Memory is allocated by the MiB.
    pub fn make_fractions(&self) -> bool {
        self.iter().any(|(name, each)| !is_whole(&(each.exact() / Exact::whole(if name == "mem" { 1_024 } else { 1 }))))
    }
}

fn read_weight(entry: &str) -> Option<(String, Exact)> {
    let (name, value) = entry.split_once('=')?;
    let number = value.trim_end_matches(char::is_alphabetic);
    let each = format!("0{number}").parse().or_else(|_| Decimal::from_scientific(number)).ok()?;
    let power = SUFFIXES.iter().position(|suffix| *suffix == &value[number.len()..])?;
    // These are counted in MiB, and Slurm passes over a suffix for anything smaller.
    let power = if name == "mem" || name.starts_with("bb/") { power.saturating_sub(2) } else { power };
    let per_count = Exact::new(if name == "mem" { 1_024 } else { 1 }, 1 << (10 * power));
    Some((name.to_owned(), Exact::new(each.mantissa(), 10_i128.pow(each.scale())) * per_count))
}

/// A weight for each byte is too small for 12 places, so it is written for each 1,024 or more.
fn spelt(name: &str, each: Ratio) -> String {
    let powers = if name.starts_with("gres/") { SUFFIXES.len() } else { 1 };
    let mut exact = (0..powers).filter_map(|power| {
        let scaled = spellable(&(each.exact() * Exact::whole(1 << (10 * power))))?;
        (TRILLION % scaled.fraction().1 == 0).then(|| format!("{scaled}{}", SUFFIXES[power].to_uppercase()))
    });
    let plain = (TRILLION % each.fraction().1 == 0).then(|| exact.next()).flatten();
    plain.or_else(|| exact.min_by_key(String::len)).unwrap_or_else(|| each.decimal().to_string())
}

impl fmt::Display for Weights {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "CPU={}", spelt("cpu", self.get("cpu")))?;
        self.iter().try_for_each(|(name, each)| match (name, spelt(name, each)) {
            ("cpu", _) => Ok(()),
            ("mem", each) => write!(f, ",Mem={each}G"),
            ("node", each) => write!(f, ",Node={each}"),
            (name, each) => {
                write!(f, ",{}={each}", name.replacen("gres/", "GRES/", 1).replacen("license/", "License/", 1))
            }
        })
    }
}
