//! The lists of `--gres`, `--licenses` and `--tres-per-task`. What is no GPU goes by Slurm's name for it as a TRES.

use hourbook_types::{Label, MAX_OTHER_TRES, MAX_UNITS, ParseError};

use super::values::{self, Gpus, digits};

/// A pebibyte, where a site counts a resource in bytes.
const MAX_COUNT: u64 = 1 << 50;

type Counts = Vec<(Label, u64)>;

#[derive(Default)]
pub struct PerTask {
    pub cpus: Option<u32>,
    pub gpus: Gpus,
    pub others: Counts,
}

/// `k`, `m`, `g`, `t` and `p` are powers of 1,024, with or without a `b`.
fn amount(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(text.len()));
    let unit = unit.to_ascii_lowercase();
    let power = ["", "k", "m", "g", "t", "p"].into_iter().position(|it| {
        unit.strip_prefix(it).is_some_and(|rest| rest.is_empty() || !it.is_empty() && ["b", "ib"].contains(&rest))
    });
    Some(digits(number)?.saturating_mul(1 << (10 * power?)))
}

/// `NAME[:TYPE][:COUNT]`, as the name with its type, and the count.
fn entry(text: &str) -> Option<(&str, u64)> {
    let (name, count) = match text.rsplit_once(':') {
        Some((name, last)) if let Some(count) = amount(last) => (name, count),
        // A type may begin with a digit, as 2080ti does.
        Some((_, last)) if !last.contains(char::is_alphabetic) => return None,
        _ => (text, 1),
    };
    let is_name = name.split(':').count() <= 2 && name.split(':').all(|part| !part.is_empty() && !part.contains('='));
    (is_name && count <= MAX_COUNT).then_some((name, count))
}

fn entries(text: &str) -> Option<impl Iterator<Item = &str>> {
    (text.split(',').count() <= MAX_OTHER_TRES).then(|| text.split(',').map(str::trim))
}

/// The GPUs apart from the rest.
fn generic<'a>(entries: impl Iterator<Item = &'a str>) -> Option<(Gpus, Counts)> {
    let (mut gpus, mut others) = (None, Counts::new());
    for text in entries {
        let (name, count) = entry(text.strip_prefix("gres/").or(text.strip_prefix("gres:")).unwrap_or(text))?;
        let (plain, gpu_type) = name.split_once(':').map_or((name, None), |(plain, rest)| (plain, Some(rest)));
        if !plain.eq_ignore_ascii_case("gpu") {
            others.push((format!("gres/{name}").parse().ok()?, count));
            continue;
        }
        let count = u32::try_from(count).ok().filter(|count| *count <= MAX_UNITS)?;
        if gpus.replace((gpu_type.map(str::parse).transpose().ok()?, count)).is_some() {
            return None;
        }
    }
    Some((gpus.unwrap_or_default(), others))
}

/// `NAME[:TYPE][:COUNT],...`
pub fn gres(text: &str) -> Result<(Gpus, Counts), ParseError> {
    let found = entries(text).and_then(|all| generic(all.filter(|entry| !entry.eq_ignore_ascii_case("none"))));
    found.ok_or_else(|| ParseError::new(text, "a list with GPUs of one type, such as gpu:2 or gpu:a100:2,nvme:100"))
}

fn license(text: &str) -> Option<(Label, u64)> {
    let (name, count) = entry(text).filter(|(name, _)| !name.contains(':'))?;
    Some((format!("license/{name}").parse().ok()?, count))
}

/// `NAME[:COUNT],...`. Of alternatives joined by `|`, all are counted.
pub fn licenses(text: &str) -> Result<Counts, ParseError> {
    let found =
        entries(&text.replace(['|', ';'], ",").replace(['*', '='], ":")).and_then(|all| all.map(license).collect());
    found.ok_or_else(|| ParseError::new(text, "a list of licences, such as matlab or ansys:4,comsol:1"))
}

/// `cpu=N,gres/NAME[:TYPE]=N,license/NAME=N`, or with colons.
pub fn per_task(text: &str) -> Result<PerTask, ParseError> {
    let read = || {
        let (list, mut found, mut generics) = (text.replace('=', ":"), PerTask::default(), Vec::new());
        for entry in entries(&list)? {
            match (entry.strip_prefix("cpu:"), entry.strip_prefix("license/")) {
                (Some(count), _) => found.cpus = Some(values::count(count).ok()?),
                (_, Some(rest)) => found.others.push(license(rest)?),
                _ => generics.push(entry.starts_with("gres").then_some(entry)?),
            }
        }
        let (gpus, others) = generic(generics.into_iter())?;
        found.others.extend(others);
        Some(PerTask { gpus, ..found })
    };
    read()
        .ok_or_else(|| ParseError::new(text, "a list with GPUs of one type, such as cpu=4,gres/gpu=1,license/ansys=2"))
}
