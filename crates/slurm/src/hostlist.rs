//! Counts the hosts in a list such as `n[01-04,07],rack[1-2]n[1-8]`, without spelling them out.

use crate::number::digits;

/// None for anything but a whole list.
pub(crate) fn count(list: &str) -> Option<u64> {
    let (mut earlier, mut current) = (0_u64, 1_u64);
    let mut rest = list;
    while let Some(at) = rest.find(['[', ',']) {
        let after = &rest[at + 1..];
        if rest.as_bytes()[at] == b',' {
            (earlier, current, rest) = (earlier.checked_add(current)?, 1, after);
        } else {
            let (ranges, after) = after.split_once(']')?;
            let hosts = ranges.split(',').try_fold(0_u64, |sum, range| sum.checked_add(range_length(range)?))?;
            (current, rest) = (current.checked_mul(hosts)?, after);
        }
    }
    // A plus sign is how sacct marks a value that it cut to a width.
    let is_whole = !list.is_empty() && !list.ends_with([',', '+']) && !list.contains(' ');
    earlier.checked_add(current).filter(|_| is_whole)
}

fn range_length(range: &str) -> Option<u64> {
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    digits(last)?.checked_sub(digits(first)?)?.checked_add(1)
}
