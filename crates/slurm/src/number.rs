//! Counts, sizes and durations as Slurm prints them and as spreadsheets save them.

/// Plain digits and nothing else.
pub(crate) fn digits(text: &str) -> Option<u64> {
    if text.is_empty() || text.len() > 19 {
        return None;
    }
    // Nineteen digits cannot overflow.
    text.bytes().try_fold(0_u64, |sum, byte| {
        byte.is_ascii_digit().then(|| sum.wrapping_mul(10).wrapping_add(u64::from(byte & 0xf)))
    })
}

/// `100`, `100.0` or `1E+02`. Not `1.000`, which is a thousand in much of the world.
pub(crate) fn whole(text: &str) -> Option<u64> {
    digits(text).or_else(|| {
        let number = decimal(text).filter(|number| number.fract() == 0.0 && !text.ends_with(".000"));
        number.and_then(rounded)
    })
}

/// A whole number, or one with a binary suffix: `1.50K` is 1536.
pub(crate) fn count(text: &str) -> Option<u64> {
    whole(text).or_else(|| scaled(text, 0))
}

/// Memory without a suffix is in MiB already.
pub(crate) fn mebibytes(text: &str) -> Option<u64> {
    scaled(text, 2).or_else(|| whole(text))
}

/// A number with a suffix, in units of 1024 to the power of `unit`.
fn scaled(text: &str, unit: i32) -> Option<u64> {
    let suffix = text.as_bytes().last()?.to_ascii_uppercase();
    let power = b"KMGTP".iter().position(|known| *known == suffix)? as i32 + 1 - unit;
    let number = &text[..text.len() - 1];
    match (digits(number), u32::try_from(power)) {
        (Some(number), Ok(power)) => number.checked_mul(1 << (10 * power)),
        _ => rounded(decimal(number)? * 1024_f64.powi(power)),
    }
}

fn decimal(text: &str) -> Option<f64> {
    text.starts_with(|c: char| c.is_ascii_digit()).then(|| text.parse().ok())?
}

/// To the nearest whole, within the range where a float holds every one.
pub(crate) fn rounded(number: f64) -> Option<u64> {
    (0.0..9e15).contains(&number).then(|| number.round() as u64)
}

/// `1.7E+09`, which has lost digits.
pub(crate) fn has_exponent(text: &str) -> bool {
    text.split_once(['E', 'e']).is_some_and(|(mantissa, exponent)| {
        decimal(&mantissa.replace(',', ".")).is_some() && digits(exponent.trim_start_matches('+')).is_some()
    })
}

/// `5.101` or `1,005,101`.
pub(crate) fn has_thousands_marks(text: &str) -> bool {
    const MARKS: [char; 6] = ['.', ',', '\'', ' ', '\u{a0}', '\u{202f}'];
    text.split_once(MARKS).is_some_and(|(first, rest)| {
        let is_group = |group: &str| group.len() == 3 && digits(group).is_some();
        first.len() <= 3 && digits(first).is_some() && rest.split(MARKS).all(is_group)
    })
}

/// The seconds in `[DD-]HH:MM:SS` or `MM:SS`.
pub fn duration_seconds(text: &str) -> Option<u64> {
    let (days, clock) = text.split_once('-').map_or((None, text), |(days, clock)| (Some(days), clock));
    let mut parts = clock.rsplitn(3, ':');
    let sixtieths = |part: &str| whole(part).filter(|number| *number < 60 && part.len() >= 2);
    let seconds = sixtieths(parts.next()?)?;
    let minutes = sixtieths(parts.next()?)?;
    let hours = parts.next().or(days.is_none().then_some("0")).and_then(digits)?;
    let hours = days.map_or(Some(0), digits)?.checked_mul(24)?.checked_add(hours)?;
    hours.checked_mul(3_600)?.checked_add(minutes * 60 + seconds)
}
