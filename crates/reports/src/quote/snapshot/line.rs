//! One line of a snapshot. Nothing is escaped, since no name or reason can hold a tab or a line's end.

use std::fmt::{Display, Write};

use hourbook_types::{Su, Unit};

#[must_use = "a line must be ended"]
pub(super) struct Line<'a>(&'a mut String);

impl<'a> Line<'a> {
    pub fn begin(text: &'a mut String, subject: impl Display) -> Self {
        _ = write!(text, "{subject}");
        Self(text)
    }

    pub fn one(self, key: &str, value: impl Display) -> Self {
        _ = write!(self.0, "\t{key}={value}");
        self
    }

    /// A field for each item of a list or an option.
    pub fn each(self, key: &str, values: impl IntoIterator<Item: Display>) -> Self {
        values.into_iter().fold(self, |line, value| line.one(key, value))
    }

    /// `KEY=AMOUNT` in SU, and `KEY_in=UNIT=AMOUNT` in any other unit.
    pub fn amount(self, key: &str, unit: Unit, amount: Su) -> Self {
        match unit.named() {
            None => self.one(key, amount),
            Some(unit) => self.one(&format!("{key}_in"), format_args!("{unit}={amount}")),
        }
    }

    pub fn flag(self, key: &str, is_set: bool) -> Self {
        self.each(key, is_set.then_some(1))
    }

    pub fn end(self) {
        self.0.push('\n');
    }
}
