//! How one value is shown.

use hourbook_core::amount::Su;
use serde_json::Value;

#[derive(Clone, Copy)]
pub enum Style {
    Text,
    Count,
    Su,
    /// From seconds.
    Hours,
    /// From seconds, as Slurm writes it.
    Duration,
    /// A number with so many decimals.
    Decimals(usize),
    /// Text that is made from the whole item.
    Made(fn(&Value) -> String),
    /// A figure that is made from the whole item.
    MadeFigure(fn(&Value) -> String),
}

impl Style {
    pub(super) fn is_figure(self) -> bool {
        !matches!(self, Self::Text | Self::Made(_))
    }

    pub fn cell(self, item: &Value, field: &str) -> String {
        let value = &item[field];
        let cell = match self {
            Self::Made(make) | Self::MadeFigure(make) => Some(make(item)),
            Self::Text => None,
            Self::Count => value.as_u64().map(|count| grouped(&count.to_string())),
            Self::Su => value.as_str().and_then(|amount| amount.parse().ok()).map(su),
            Self::Hours => value.as_u64().map(hours),
            Self::Duration => value.as_u64().map(duration),
            Self::Decimals(places) => value.as_f64().map(|number| grouped(&format!("{number:.places$}"))),
        };
        cell.unwrap_or_else(|| plain(value))
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::Bool(yes) => if *yes { "yes" } else { "no" }.into(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// To two places. JSON and CSV keep all six.
pub fn su(amount: Su) -> String {
    two_places(format!("{:.2}", amount.decimal().round_dp(2)), amount.is_zero())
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

/// Text that a spreadsheet would run as a formula gets an apostrophe before it. Negative amounts stay numbers.
pub fn for_spreadsheet(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) if text.starts_with(['=', '+', '-', '@']) && text.parse::<Su>().is_err() => {
            format!("'{text}")
        }
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
