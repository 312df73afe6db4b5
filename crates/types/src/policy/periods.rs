//! The terms of an account's periods, which come from `[credit]` and from its kind.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Kind, Policy};
use crate::{Day, Figure, ParseError, spelling::as_text, words};

/// A month and a day of it. It is kept as that day of 1970, which was no leap year.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct DayOfYear(Day);

impl DayOfYear {
    /// The period that `day` is in begins so many months after the day returned. `months` divides a year.
    pub fn period_of(self, day: Day, months: u32) -> (Day, u32) {
        let date = day.date();
        let own = self.0.date();
        let passed = (i32::from(date.year() - own.year()) * 12 + i32::from(date.month() - own.month())).max(0) as u32;
        let passed = passed.saturating_sub((self.0.plus_months(passed) > day).into());
        (self.0, passed - passed % months.max(1))
    }
}

impl FromStr for DayOfYear {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let expected = "a day that every year has: write month-day in quotes, such as \"06-01\" for 1 June";
        format!("1970-{}", text.trim()).parse().map(Self).map_err(|_| ParseError::new(text, expected))
    }
}

impl fmt::Display for DayOfYear {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.date().strftime("%m-%d").fmt(f)
    }
}

as_text!(DayOfYear, "a month and a day of it, such as 06-01");

words! {
    #[derive(Default, JsonSchema)]
    FirstPeriod {
        #[default]
        Whole = "whole",
        /// The month of joining counts whole.
        ByMonths = "by_months",
        ByDays = "by_days",
    }
}

words! {
    #[derive(Default, JsonSchema)]
    Overdraft { #[default] Repaid = "repaid", Forgiven = "forgiven" }
}

/// So far into a period, an account that has used less of its grant loses that part of the rest.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cut {
    pub after_months: u32,
    pub under_percent: Figure,
    pub cut_percent: Figure,
}

/// What holds for one kind of account.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub struct Cycle<'a> {
    /// `None` if it has no periods.
    pub months: Option<u32>,
    pub starts: Option<DayOfYear>,
    pub first_period: FirstPeriod,
    pub carry_periods: u32,
    pub overdraft: Overdraft,
    pub until_used_percent: Option<Figure>,
    pub cuts: &'a [Cut],
}

impl Policy {
    pub fn cycle<'a>(&'a self, kind: Option<&'a Kind>) -> Cycle<'a> {
        let credit = &self.credit;
        let cuts = kind.and_then(|kind| kind.cuts.as_deref()).or(credit.cuts.as_deref());
        Cycle {
            months: kind.and_then(|kind| kind.cycle_months).or(credit.cycle_months),
            starts: kind.and_then(|kind| kind.cycle_starts).or(credit.cycle_starts),
            first_period: kind.and_then(|kind| kind.first_period).or(credit.first_period).unwrap_or_default(),
            carry_periods: kind.and_then(|kind| kind.carry_periods).or(credit.carry_periods).unwrap_or(0),
            overdraft: kind.and_then(|kind| kind.overdraft).or(credit.overdraft).unwrap_or_default(),
            until_used_percent: kind.and_then(|kind| kind.until_used_percent).or(credit.until_used_percent),
            cuts: cuts.unwrap_or_default(),
        }
    }
}
