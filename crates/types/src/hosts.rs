//! Slurm's lists of nodes, such as `gm[001-020,030],login1`.

/// Far above any cluster. A longer list is cut here.
const MAX_HOSTS: usize = 200_000;
const MAX_BRACKETS: usize = 8;
/// DNS's limit. Without one, a line of text would expand to a gigabyte.
const MAX_NAME_BYTES: usize = 253;

/// Every name in the list, or `None` if it is no list.
pub fn expand(list: &str) -> Option<Vec<String>> {
    let (mut hosts, mut in_brackets) = (Vec::new(), false);
    let patterns = list.split(|letter| {
        in_brackets = letter == '[' || in_brackets && letter != ']';
        letter == ',' && !in_brackets
    });
    for pattern in patterns.map(str::trim) {
        if pattern.is_empty() || pattern.matches('[').count() > MAX_BRACKETS {
            return None;
        }
        expand_into(&mut hosts, "", pattern)?;
    }
    Some(hosts)
}

fn expand_into(hosts: &mut Vec<String>, done: &str, rest: &str) -> Option<()> {
    let Some((before, bracketed)) = rest.split_once('[') else {
        let is_name = !rest.contains(']') && done.len() + rest.len() <= MAX_NAME_BYTES;
        return is_name.then(|| hosts.push(format!("{done}{rest}")));
    };
    let (ranges, after) = bracketed.split_once(']')?;
    for range in ranges.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (width, numbers) = (first.len(), first.parse::<u32>().ok()?..=last.parse().ok()?);
        if numbers.is_empty() || width > 10 {
            return None;
        }
        for number in numbers {
            if hosts.len() >= MAX_HOSTS {
                return Some(());
            }
            expand_into(hosts, &format!("{done}{before}{number:0width$}"), after)?;
        }
    }
    Some(())
}
