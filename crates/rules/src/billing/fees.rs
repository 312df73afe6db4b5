//! Charges by hand, for a reservation, consulting or a fee.

use std::ops::Range;

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_types::{Cents, Currency, Day, Su, Text, Unit};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema, BorshSerialize, BorshDeserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Cost {
    /// It draws on credit, as a run does.
    Su(Su),
    /// It is billed.
    Money(Cents, Currency),
}

#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Fee {
    pub cost: Cost,
    pub unit: Unit,
    /// It falls due on this day of each month.
    pub first: Day,
    /// Only within these, which are a single day unless it is monthly.
    pub days: Range<Day>,
    pub reason: Option<Text>,
}

impl Fee {
    pub fn due_within(&self, days: &Range<Day>) -> impl Iterator<Item = Day> + use<> {
        let (first, start, end) = (self.first, self.days.start.max(days.start), self.days.end.min(days.end));
        (0..)
            .map(move |months| first.plus_months(months))
            .take_while(move |day| *day < end)
            .filter(move |day| start <= *day)
    }
}
