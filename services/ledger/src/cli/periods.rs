//! Months, quarters and years, each as one flag in place of `--from` and `--to`.

use std::{ops::Range, str::FromStr};

use clap::Args;
use hourbook_api as api;
use hourbook_rules::Month;
use hourbook_types::{Day, ParseError};

use super::Session;

/// The command must have the flags `from` and `to`.
#[derive(Args, Clone, Copy)]
#[group(id = "period", multiple = false, conflicts_with_all = ["from", "to"])]
pub struct NamedPeriod {
    /// One month, in place of --from and --to
    #[arg(long, value_name = "YYYY-MM")]
    month: Option<Month>,
    /// One quarter of the calendar
    #[arg(long, value_name = "YYYY-QN")]
    quarter: Option<Quarter>,
    /// One calendar year
    #[arg(long, value_name = "YYYY", value_parser = january)]
    year: Option<Day>,
    /// One of the policy's fiscal years, by the calendar year that it ends in
    #[arg(long, value_name = "YYYY", value_parser = january)]
    fiscal_year: Option<Day>,
}

/// By its first day.
#[derive(Clone, Copy)]
struct Quarter(Day);

impl FromStr for Quarter {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let read = || {
            let (year, number) = text.split_once(['Q', 'q'])?;
            let number = number.parse::<u32>().ok().filter(|number| (1..=4).contains(number))?;
            Some(Self(january(year.trim_end_matches(['-', ' '])).ok()?.plus_months(3 * (number - 1))))
        };
        read().ok_or_else(|| ParseError::new(text, "a quarter: write it as 2026-Q3"))
    }
}

/// The first day of that year.
fn january(text: &str) -> Result<Day, ParseError> {
    let year = text.trim().trim_start_matches("FY").trim_start_matches("fy");
    format!("{year}-01-01").parse().map_err(|_| ParseError::new(text, "a year from 1970 to 2199, such as 2026"))
}

impl NamedPeriod {
    fn days(self, session: &Session) -> anyhow::Result<Option<Range<Day>>> {
        let months = |first: Day, count| first..first.plus_months(count);
        if let Some(january) = self.fiscal_year {
            let starts = session.client.call(api::GetOffers {})?.fiscal_year_starts.filter(|month| *month > 1);
            return Ok(Some(months(
                starts.map_or(january, |month| january.years_before(1).plus_months(month - 1)),
                12,
            )));
        }
        let quarter = self.quarter.map(|Quarter(first)| months(first, 3));
        Ok(self.month.map(Month::days).or(quarter).or(self.year.map(|first| months(first, 12))))
    }

    /// Its first day and the day after its last, or else the two that were given.
    pub fn or(
        self,
        session: &Session,
        from: Option<Day>,
        to: Option<Day>,
    ) -> anyhow::Result<(Option<Day>, Option<Day>)> {
        Ok(self.days(session)?.map_or((from, to), |days| (Some(days.start), Some(days.end))))
    }
}
