//! Dates as a spreadsheet shows them.

use hourbook_types::{Day, words};

words! {
    /// The order of day, month and year.
    DateOrder { DayFirst = "dmy", MonthFirst = "mdy", YearFirst = "ymd" }
}

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// `order` counts only where neither a leading year nor a month's name shows it.
pub(crate) fn day(cell: &str, order: DateOrder) -> Option<Day> {
    let cell = Some(cell).filter(|cell| cell.len() <= 60)?.to_lowercase();
    let is_weekday = |word: &str| word.len() >= 3 && WEEKDAYS.iter().any(|name| name.starts_with(word));
    let month_of = |word: &str| MONTHS.iter().position(|name| word.len() >= 3 && name.starts_with(word));
    let words = without_midnight(&cell)?.split(|c: char| !c.is_alphanumeric());
    let words: Vec<&str> = words.filter(|word| !word.is_empty() && !is_weekday(word)).collect();
    let [year, month, day] = match (&words[..], order) {
        (&[packed], _) if packed.len() == 8 => [packed.get(..4)?, packed.get(4..6)?, packed.get(6..)?],
        (&[year, month, day], _) if year.len() == 4 && number(year).is_some() && !year.ends_with(['t', 'd', 'h']) => {
            [year, month, day]
        }
        (&[month, day, year], _) if month_of(month).is_some() => [year, month, day],
        (&[day, month, year], _) if month_of(month).is_some() => [year, month, day],
        (&[day, month, year], DateOrder::DayFirst)
        | (&[month, day, year], DateOrder::MonthFirst)
        | (&[year, month, day], DateOrder::YearFirst) => [year, month, day],
        _ => return None,
    };
    let year = match (year.len(), number(year)?) {
        (2, short @ 70..) => 1900 + short,
        (2, short) => 2000 + short,
        (_, year) => year,
    };
    let month = month_of(month).map(|place| place + 1).or_else(|| number(month))?;
    format!("{year:04}-{month:02}-{:02}", number(day)?).parse().ok()
}

fn number(word: &str) -> Option<usize> {
    ["st", "nd", "rd", "th"].into_iter().find_map(|ending| word.strip_suffix(ending)).unwrap_or(word).parse().ok()
}

/// Any other time is refused: an expiry at 23:59 means the next day, and one in UTC may mean the day before.
fn without_midnight(cell: &str) -> Option<&str> {
    let Some((before, after)) = cell.split_once(':') else { return Some(cell) };
    let (date, hour) = before.rsplit_once([' ', 't'])?;
    let rest = after.trim_start_matches(['0', ':', '.', '+']).trim();
    matches!((hour, rest), ("0" | "00", "" | "z" | "utc") | ("12", "am")).then_some(date)
}
