//! How one value is shown.

use hourbook_app::figures::{duration, grouped, hours, su};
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
