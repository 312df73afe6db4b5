//! Figures as people read them, in a terminal, on a page or on paper, and as a spreadsheet does.

use std::collections::BTreeMap;

use hourbook_types::{Cents, Currency, Su, Unit, spreadsheet::csv_line};
use rust_decimal::RoundingStrategy;
use serde_json::Value;

/// To two places. JSON and CSV keep all six.
pub fn su(amount: Su) -> String {
    two_places(format!("{:.2}", amount.decimal().round_dp(2)), amount.is_zero())
}

/// The sum in each currency, such as `1,200.00 USD and 15.00 EUR`.
pub fn totals(amounts: impl Iterator<Item = (Currency, Cents)>) -> String {
    let mut sums = BTreeMap::<Currency, Cents>::new();
    amounts.for_each(|(currency, amount)| *sums.entry(currency).or_default() += amount);
    let each = sums.iter().map(|(currency, sum)| format!("{} {currency}", grouped(&sum.to_string())));
    each.reduce(|all, one| all + " and " + &one).unwrap_or_else(|| Cents::ZERO.to_string())
}

/// The sum in each unit, such as `1,200.00 SU and 15.00 gpu-hour`.
pub fn credit_totals(amounts: impl IntoIterator<Item = (Unit, Su)>) -> String {
    let each = by_unit(amounts).into_iter().map(|(unit, sum)| format!("{} {unit}", su(sum)));
    each.reduce(|all, one| all + " and " + &one).unwrap_or_else(|| format!("{} SU", su(Su::ZERO)))
}

/// Of an answer that has one sum and, in a ledger with units, `by_unit`.
pub fn total_of(sum: Su, by_unit: &BTreeMap<Unit, Su>) -> String {
    credit_totals(by_unit.clone().into_iter().chain(by_unit.is_empty().then_some((Unit::SU, sum))))
}

pub fn by_unit(amounts: impl IntoIterator<Item = (Unit, Su)>) -> BTreeMap<Unit, Su> {
    let mut sums = BTreeMap::new();
    amounts.into_iter().for_each(|(unit, amount)| *sums.entry(unit).or_default() += amount);
    sums
}

/// For what is lacking, so that a grant of the figure shown is enough.
pub fn su_rounded_up(amount: Su) -> String {
    grouped(&format!("{:.2}", amount.decimal().round_dp_with_strategy(2, RoundingStrategy::ToPositiveInfinity)))
}

/// For what is there to spend, so that it never looks like enough when it is not.
pub fn su_rounded_down(amount: Su) -> String {
    let rounded = amount.decimal().round_dp_with_strategy(2, RoundingStrategy::ToNegativeInfinity);
    two_places(format!("{rounded:.2}"), amount.is_zero())
}

/// Something small must not pass for nothing.
fn two_places(rounded: String, is_zero: bool) -> String {
    match rounded.as_str() {
        "0.00" | "-0.00" if is_zero => "0.00".into(),
        "0.00" | "-0.00" => "~0.00".into(),
        _ => grouped(&rounded),
    }
}

/// Puts commas between the thousands of a plain number.
pub fn grouped(number: &str) -> String {
    let (first_digit, mut place) = (usize::from(number.starts_with('-')), number.find('.').unwrap_or(number.len()));
    let mut grouped = number.to_owned();
    while place > first_digit + 3 {
        place -= 3;
        grouped.insert(place, ',');
    }
    grouped
}

pub fn hours(seconds: u64) -> String {
    two_places(format!("{:.2}", seconds as f64 / 3_600.0), seconds == 0)
}

pub fn duration(seconds: u64) -> String {
    let clock = format!("{:02}:{:02}:{:02}", seconds / 3_600 % 24, seconds / 60 % 60, seconds % 60);
    if seconds < 86_400 { clock } else { format!("{}-{clock}", seconds / 86_400) }
}

/// The names of some fields of a type, which the compiler checks. A flattened field is given with its path.
#[macro_export]
macro_rules! fields {
    ($type:ty: $($($path:ident).+),+) => {
        [$({
            let _exists = |item: &$type| _ = &item$(.$path)+;
            let [.., name] = [$(stringify!($path)),+];
            name
        }),+]
    };
}

/// These fields of an item, as a line of CSV.
pub fn csv_row(item: &Value, fields: &[impl AsRef<str>]) -> String {
    csv_line(fields.iter().map(|field| match &item[field.as_ref()] {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }))
}

/// Such as `, for 42.00 SU`, to follow a count of new rows. Empty if they give no credit.
pub fn for_credit_given(taken: &hourbook_api::RowsTaken) -> String {
    let new = taken.items.iter().filter(|row| row.is_new);
    let given = Vec::from_iter(new.filter_map(|row| Some((row.unit.unwrap_or_default(), row.amount?))));
    if given.is_empty() { String::new() } else { format!(", for {}", credit_totals(given)) }
}
