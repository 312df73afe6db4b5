//! A table's columns, which name the fields of a type.

use hourbook_app::figures::{duration, grouped, hours, su};
use serde_json::Value;

pub struct Column<T> {
    pub heading: Option<&'static str>,
    /// In the item's JSON. It is also the heading, unless there is one.
    pub field: &'static str,
    pub style: Style,
    /// Makes the cell from the whole item, in the field's place.
    pub make: Option<fn(&T) -> String>,
}

/// Declares a constant list of columns, whose fields the compiler checks. Each is `field "HEADING": Style = make`, of which
/// only the field is needed. A flattened field is given with its path.
macro_rules! columns {
    ($visibility:vis $name:ident for $type:ty: $(
        $($path:ident).+ $($heading:literal)? $(: $style:ident $(($places:literal))?)? $(= $make:expr)?
    ),+ $(,)?) => {
        $visibility const $name: &[$crate::cli::output::Column<$type>] = &[$({
            let column = $crate::cli::output::Column::<$type>::text(hourbook_app::fields!($type: $($path).+)[0]);
            $(let column = column.headed($heading);)?
            $(let column = column.styled($crate::cli::output::Style::$style $(($places))?);)?
            $(let column = column.made_by($make);)?
            column
        }),+];
    };
}
pub(crate) use columns;

impl<T> Column<T> {
    pub const fn text(field: &'static str) -> Self {
        Self { heading: None, field, style: Style::Text, make: None }
    }

    pub const fn headed(self, heading: &'static str) -> Self {
        Self { heading: Some(heading), ..self }
    }

    pub const fn styled(self, style: Style) -> Self {
        Self { style, ..self }
    }

    pub const fn made_by(self, make: fn(&T) -> String) -> Self {
        Self { make: Some(make), ..self }
    }

    /// A column for each key that a list is grouped by, and then the others.
    pub fn after_keys(keys: impl IntoIterator<Item = &'static str>, others: &[Self]) -> Vec<Self> {
        let keys = keys.into_iter().map(|key| Self::text(key).headed(key));
        keys.chain(others.iter().map(|other| Self { ..*other })).collect()
    }

    pub(super) fn cell(&self, item: &T, json: &Value) -> String {
        self.make.map_or_else(|| self.style.show(&json[self.field]), |make| make(item))
    }

    /// With whether it holds figures.
    pub(super) fn head(&self) -> (String, bool) {
        (
            self.heading.map_or_else(|| self.field.replace('_', " "), String::from),
            !matches!(self.style, Style::Text | Style::Time),
        )
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Text,
    /// In the ledger's zone.
    Time,
    Count,
    /// Also for money, which has two places too.
    Su,
    /// From seconds.
    Hours,
    /// From seconds, as Slurm writes it.
    Duration,
    /// A number with so many decimals.
    Decimals(usize),
}

impl Style {
    pub fn show(self, value: &Value) -> String {
        let cell = match self {
            Self::Text => None,
            Self::Time => value.as_str().and_then(|instant| instant.parse().ok()).map(super::time),
            Self::Count => value.as_u64().map(|count| grouped(&count.to_string())),
            Self::Su => value.as_str().and_then(|amount| amount.parse().ok()).map(su),
            Self::Hours => value.as_u64().map(hours),
            Self::Duration => value.as_u64().map(duration),
            Self::Decimals(places) => value.as_f64().map(|number| grouped(&format!("{number:.places$}"))),
        };
        cell.unwrap_or_else(|| match value {
            Value::Null => "-".into(),
            Value::Bool(yes) => if *yes { "yes" } else { "no" }.into(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        })
    }
}
