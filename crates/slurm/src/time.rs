//! Slurm's times: epochs, local times, and times with an offset.

use hourbook_types::{DAY_SECONDS, Instant, spelling::quoted};
use jiff::{
    civil::{self, DateTime},
    fmt::strtime,
    tz::{AmbiguousOffset, Offset, TimeZone},
};

use crate::{fault::Fault, number};

/// What a written time may mean. The two differ only in the hour that a clock change repeats or skips.
#[derive(Clone, Copy)]
pub(crate) struct Readings {
    pub earlier: Instant,
    pub later: Instant,
}

/// None for a time that Slurm did not know. `zone` is that of a time without an offset.
pub(crate) fn read(field: &str, text: &str, zone: &TimeZone) -> Result<Option<Readings>, Fault> {
    let (earlier, later) = if let Some(local) = slurms_layout(text) {
        in_zone(local, zone)
    } else if let Some(seconds) = epoch(text) {
        (seconds, seconds)
    } else if ["", "Unknown", "None", "N/A"].iter().any(|word| text.eq_ignore_ascii_case(word)) {
        return Ok(None);
    } else {
        other_layout(text, zone).ok_or_else(|| diagnose(field, text))?
    };
    if is_placeholder(earlier) {
        return Ok(None);
    }
    let readings = Instant::from_epoch_seconds(earlier).zip(Instant::from_epoch_seconds(later));
    let (earlier, later) = readings.ok_or_else(|| Fault::invalid(field, text, "a time from 1970 to 2199"))?;
    Ok(Some(Readings { earlier, later }))
}

/// Slurm's 0, `NO_VAL` and `INFINITE`, printed in any zone.
pub(crate) fn is_placeholder(epoch_seconds: i64) -> bool {
    [0, i64::from(u32::MAX)].iter().any(|placeholder| placeholder.abs_diff(epoch_seconds) < DAY_SECONDS as u64)
}

/// Slurm is younger than the tenth digit, so a shorter number is something else, or cut.
fn epoch(text: &str) -> Option<i64> {
    let seconds = number::digits(text).or_else(|| number::whole(text).filter(|_| !number::has_exponent(text)))?;
    i64::try_from(seconds).ok().filter(|seconds| *seconds == 0 || *seconds >= 1_000_000_000)
}

/// `2026-01-30T08:00:00`, which nearly every time is.
fn slurms_layout(text: &str) -> Option<DateTime> {
    let bytes: &[u8; 19] = text.as_bytes().try_into().ok()?;
    if !matches!([bytes[4], bytes[7], bytes[10], bytes[13], bytes[16]], [b'-', b'-', b'T' | b' ', b':', b':']) {
        return None;
    }
    let pair = |at: usize| {
        let (tens, ones) = (bytes[at].wrapping_sub(b'0'), bytes[at + 1].wrapping_sub(b'0'));
        (tens < 10 && ones < 10).then(|| (tens * 10 + ones) as i8)
    };
    let year = i16::from(pair(0)?) * 100 + i16::from(pair(2)?);
    DateTime::new(year, pair(5)?, pair(8)?, pair(11)?, pair(14)?, pair(17)?, 0).ok()
}

/// Every layout here has the year in full and either first or beside a month's name, so none is ambiguous.
const DATES: [&str; 10] = [
    "%Y-%m-%dT",
    "%Y-%m-%d ",
    "%Y/%m/%d ",
    "%Y/%m/%dT",
    "%Y.%m.%d ",
    "%d %b %Y ",
    "%d-%b-%Y ",
    "%d %B %Y ",
    "%b %d, %Y ",
    "%B %d, %Y ",
];

/// The date at the start of a text, and what follows it.
fn leading_date(text: &str) -> Option<(civil::Date, &str)> {
    DATES.iter().find_map(|layout| {
        let (parsed, length) = strtime::BrokenDownTime::parse_prefix(layout, text).ok()?;
        Some((parsed.to_date().ok().filter(|date| date.year() >= 1969)?, text.get(length..)?))
    })
}

fn other_layout(text: &str, zone: &TimeZone) -> Option<(i64, i64)> {
    let (date, rest) = leading_date(text)?;
    let clock = if rest.ends_with('M') { "%I:%M:%S%.f %p" } else { "%H:%M:%S%.f" };
    let (parsed, length) = strtime::BrokenDownTime::parse_prefix(clock, rest).ok()?;
    let local = date.to_datetime(parsed.to_time().ok()?);
    let offset = match rest.get(length..)?.trim_start() {
        "" => return Some(in_zone(local, zone)),
        "Z" | "z" | "UTC" | "GMT" => Offset::UTC,
        offset => ["%z", "%:z", "%:::z"].iter().find_map(|layout| strtime::parse(layout, offset).ok()?.offset())?,
    };
    Some((epoch_at(local, offset), epoch_at(local, offset)))
}

fn in_zone(local: DateTime, zone: &TimeZone) -> (i64, i64) {
    match zone.to_ambiguous_timestamp(local).offset() {
        AmbiguousOffset::Unambiguous { offset } => (epoch_at(local, offset), epoch_at(local, offset)),
        AmbiguousOffset::Gap { before, after } | AmbiguousOffset::Fold { before, after } => {
            (epoch_at(local, before.max(after)), epoch_at(local, before.min(after)))
        }
    }
}

fn epoch_at(local: DateTime, offset: Offset) -> i64 {
    offset.to_timestamp(local).map_or(i64::MAX, |timestamp| timestamp.as_second())
}

/// Tells a spreadsheet's work from plain damage.
fn diagnose(field: &str, text: &str) -> Fault {
    let first_word = text.split([' ', 'T']).next().unwrap_or(text);
    let parts: Vec<_> = first_word.trim_end_matches(',').splitn(4, ['/', '.', '-']).collect();
    let is_number = |part: &&str| number::digits(part).is_some();
    let how = if matches!(parts[..], [first, _, _] if first.len() <= 2) && parts.iter().all(is_number) {
        "is an ambiguous date, as a spreadsheet writes them"
    } else if number::has_exponent(text) {
        "is an epoch that a spreadsheet rounded"
    } else if text.replace(',', ".").parse().is_ok_and(|days: f64| (36_526.0..73_051.0).contains(&days)) {
        "is a spreadsheet's serial number for a date"
    } else if leading_date(text).is_some_and(|(_, rest)| rest.is_empty() || strtime::parse("%H:%M", rest).is_ok()) {
        "has lost its seconds, as in a spreadsheet"
    } else {
        return Fault::new(format!(
            "{field} {} is not a time such as 2026-01-30T08:00:00 or 1769760000; if SLURM_TIME_FORMAT wrote it so, make \
             the dump again with SLURM_TIME_FORMAT=%s",
            quoted(text)
        ));
    };
    Fault::Rewritten(format!("{field} {} {how}", quoted(text)))
}

/// A run's three times, as far as they are known.
#[derive(Clone, Copy)]
pub(crate) struct Times {
    pub submit: Instant,
    pub other_submit: Option<Instant>,
    pub start: Instant,
    pub end: Option<Instant>,
}

impl Times {
    pub fn exact(submit: Instant, start: Instant, end: Option<Instant>) -> Self {
        Self { submit, other_submit: None, start, end }
    }

    /// Picks the readings that are in order and best fit the time that passed; among equals, the earliest.
    pub fn choose(submit: Readings, start: Readings, end: Option<Readings>, passed_seconds: u64) -> Self {
        let reading = |choice: u8| {
            let pick = |readings: Readings, bit: u8| if choice & bit == 0 { readings.earlier } else { readings.later };
            let other_submit = Some(if choice & 1 == 0 { submit.later } else { submit.earlier });
            let other_submit = other_submit.filter(|_| submit.earlier != submit.later);
            Self { submit: pick(submit, 1), other_submit, start: pick(start, 2), end: end.map(|end| pick(end, 4)) }
        };
        if [submit, start, end.unwrap_or(start)].iter().all(|readings| readings.earlier == readings.later) {
            return reading(0);
        }
        let misfit = |times: &Self| {
            let span = times.end.map_or(Ok(passed_seconds), |end| u64::try_from(end - times.start));
            let span_seconds = span.unwrap_or(0);
            (
                span.is_err(),
                span_seconds < passed_seconds,
                times.submit > times.start,
                span_seconds.abs_diff(passed_seconds),
            )
        };
        (0..8).map(reading).min_by_key(misfit).unwrap_or(reading(0))
    }
}
