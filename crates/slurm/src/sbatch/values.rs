//! The values of sbatch's flags.

use hourbook_reports::quote::{JobRequest, TimeLimit};
use hourbook_types::{Label, MAX_RUN_SECONDS, MAX_UNITS, ParseError, Text};

const MAX_PARTITIONS: usize = 32;
/// 1,024 TiB.
const MAX_MIB: u64 = 1 << 30;

pub fn digits(text: &str) -> Option<u64> {
    text.parse().ok().filter(|_| text.bytes().all(|byte| byte.is_ascii_digit()))
}

/// `k` is 1,024 and `m` its square.
fn number(text: &str) -> Option<u32> {
    let (text, times) = match (text.strip_suffix(['k', 'K']), text.strip_suffix(['m', 'M'])) {
        (Some(text), _) => (text, 1 << 10),
        (_, Some(text)) => (text, 1 << 20),
        _ => (text, 1),
    };
    u32::try_from(digits(text)?.checked_mul(times)?).ok().filter(|number| *number <= MAX_UNITS)
}

pub fn count(text: &str) -> Result<u32, ParseError> {
    number(text).filter(|count| *count > 0).ok_or_else(|| ParseError::new(text, "a whole number from 1 to 10^8"))
}

/// The least and the most of `2`, `2-4`, `1,5,9` or `1-15:4`.
pub fn nodes(text: &str) -> Result<(u32, u32), ParseError> {
    let span = |part: &str| {
        let (range, step) = part.split_once(':').unwrap_or((part, "1"));
        let (least, most) = range.split_once('-').unwrap_or((range, range));
        let [least, most, step] = [least, most, step].map(|text| count(text).ok());
        Some((least?, most? - most?.checked_sub(least?)? % step?))
    };
    let all =
        text.split(',').map(span).try_fold((u32::MAX, 0), |all, part| Some((all.0.min(part?.0), all.1.max(part?.1))));
    all.ok_or_else(|| ParseError::new(text, "a count of nodes from 1 to 10^8, or a rising range such as 2-4"))
}

pub fn partitions(text: &str) -> Result<Text, ParseError> {
    if text.split(',').count() > MAX_PARTITIONS || text.split(',').any(|name| name.trim().is_empty()) {
        return Err(ParseError::new(text, "a partition, or up to 32 joined by commas"));
    }
    text.parse()
}

/// Their type, if one is named, and their count.
pub type Gpus = (Option<Label>, u32);

/// `[TYPE:]COUNT`
pub fn gpus(text: &str) -> Result<Gpus, ParseError> {
    let wrong = || ParseError::new(text, "a count of GPUs of one type, such as 2 or a100:2");
    let (gpu_type, count) = text.rsplit_once(':').map_or((None, text), |(name, count)| (Some(name), count));
    if gpu_type.is_some_and(|name| name.contains([',', ':'])) {
        return Err(wrong());
    }
    Ok((gpu_type.map(str::parse).transpose().map_err(|_| wrong())?, number(count).ok_or_else(wrong)?))
}

/// The threads and the tasks for each core that it stands for.
pub fn hint(text: &str) -> Result<(Option<u32>, Option<u32>), ParseError> {
    // Of several, the last decides.
    match text.rsplit(',').next().unwrap_or_default().to_ascii_lowercase().as_str() {
        "nomultithread" | "compute_bound" | "memory_bound" => Ok((Some(1), None)),
        "multithread" => Ok((None, Some(JobRequest::EVERY_THREAD))),
        _ => Err(ParseError::new(text, "nomultithread, multithread, compute_bound or memory_bound")),
    }
}

/// Kibibytes are rounded up.
pub fn mib(text: &str) -> Result<u64, ParseError> {
    let (amount, unit) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(text.len()));
    let mib = digits(amount).and_then(|amount| match unit.to_ascii_uppercase().as_str() {
        "K" | "KB" | "KIB" => Some(amount.div_ceil(1_024)),
        "" | "M" | "MB" | "MIB" => Some(amount),
        "G" | "GB" | "GIB" => amount.checked_mul(1 << 10),
        "T" | "TB" | "TIB" => amount.checked_mul(1 << 20),
        _ => None,
    });
    let expected = "a size up to 1024T: write a whole number with K, M, G or T, such as 16G";
    mib.filter(|mib| *mib <= MAX_MIB).ok_or_else(|| ParseError::new(text, expected))
}

/// With `user`, `mcs` or `topo` the job keeps others off its nodes, and is not given all of them.
pub fn exclusive(text: &str) -> Result<bool, ParseError> {
    match text.to_ascii_lowercase().as_str() {
        "" | "true" | "exclusive" => Ok(true),
        "false" | "user" | "mcs" | "topo" => Ok(false),
        _ => Err(ParseError::new(text, "user, mcs or topo: for whole nodes, give no value")),
    }
}

/// Seconds are rounded up to a minute.
pub fn time(text: &str) -> Result<TimeLimit, ParseError> {
    if ["-1", "infinite", "unlimited"].iter().any(|word| word.eq_ignore_ascii_case(text)) {
        return Ok(TimeLimit::Unlimited);
    }
    let seconds = || {
        let (days, clock) = text.split_once('-').map_or((None, text), |(days, clock)| (Some(days), clock));
        let clock = if days.is_some() && clock.is_empty() { "0" } else { clock };
        let units: &[u64] = match (days, clock.split(':').count()) {
            (_, 4..) => return None,
            (None, 1 | 2) => &[60, 1],
            _ => &[3_600, 60, 1],
        };
        let mut parts = clock.split(':').zip(units).chain(days.map(|days| (days, &86_400)));
        parts.try_fold(0_u64, |sum, (part, unit)| sum.checked_add(digits(part)?.checked_mul(*unit)?))
    };
    let expected = "a time limit of up to 5 years: write M, M:S, H:M:S, D-H, D-H:M or D-H:M:S, such as 1-12:00:00";
    match seconds().filter(|seconds| *seconds <= MAX_RUN_SECONDS.unsigned_abs()) {
        Some(0) => Ok(TimeLimit::Unlimited),
        Some(seconds) => Ok(TimeLimit::Minutes(seconds.div_ceil(60) as u32)),
        None => Err(ParseError::new(text, expected)),
    }
}
