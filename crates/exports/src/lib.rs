//! The books in the formats that finance takes, written entry by entry.
//!
//! An export is a function of the entries it is given, with no clock, so a closed period's bytes never change. Its
//! memory grows with accounts and deposits, not with runs.

mod beancount;
mod cells;
mod csv;
mod focus;
mod heading;
mod hledger;
mod money;
mod rows;
mod totals;
mod xlsx;

use std::io::{self, Write};

use hourbook_reports::money::MonthBooks;
use hourbook_rules::{Book, Entry, State};
use hourbook_types::{Day, Instant, Su, Unit};

pub use self::heading::{Heading, Period};
use self::{
    money::MoneyRows,
    rows::{Booked, Deposits},
    totals::Totals,
};

trait Format {
    fn entry(&mut self, booked: &Booked) -> io::Result<()>;

    /// Entries do not come in date order, so even the opening balances are known only now.
    fn finish(&mut self, _totals: &Totals, _state: &State) -> io::Result<()> {
        Ok(())
    }
}

/// Takes entries in order, and writes those with postings or money that are booked in its period.
///
/// It writes in small pieces, so `out` should buffer.
pub struct Export<'a> {
    format: Box<dyn Format + 'a>,
    totals: Totals,
    deposits: Deposits,
    money: MoneyRows,
}

impl<'a> Export<'a> {
    fn new(period: Period, format: impl Format + 'a) -> Self {
        Self {
            format: Box::new(format),
            totals: Totals::new(period),
            deposits: Deposits::default(),
            money: MoneyRows::default(),
        }
    }

    /// The closed months, whose invoices it then holds too.
    pub fn with_invoices(mut self, months: Vec<MonthBooks>) -> Self {
        self.money.months = months;
        self
    }

    pub fn csv(out: impl Write + 'a, heading: Heading) -> io::Result<Self> {
        Ok(Self::new(heading.period, csv::Csv::begin(out, heading.has_units)?))
    }

    pub fn focus(out: impl Write + 'a, heading: Heading) -> io::Result<Self> {
        Ok(Self::new(heading.period, focus::Focus::begin(out, heading.has_units)?))
    }

    pub fn hledger(out: impl Write + 'a, heading: Heading) -> io::Result<Self> {
        Ok(Self::new(heading.period, hledger::Hledger::begin(out, &heading)?))
    }

    pub fn beancount(out: impl Write + 'a, heading: Heading) -> io::Result<Self> {
        Ok(Self::new(heading.period, beancount::Beancount::begin(out, &heading)?))
    }

    /// Rows wait in temporary files, and `out` gets nothing until the end.
    pub fn xlsx(out: impl Write + Send + 'a, heading: Heading) -> io::Result<Self> {
        Self::xlsx_with_sheets_of(xlsx::MAX_ROWS, out, heading)
    }

    /// `most_rows` counts each sheet's row of titles.
    pub fn xlsx_with_sheets_of(most_rows: u32, out: impl Write + Send + 'a, heading: Heading) -> io::Result<Self> {
        Ok(Self::new(heading.period, xlsx::Xlsx::begin(out, heading, most_rows)?))
    }

    /// `state` is the one after the entry, and `day` the day it is booked on.
    pub fn take(&mut self, state: &State, entry: &Entry, day: Day) -> io::Result<()> {
        self.deposits.note(entry);
        self.totals.add(entry, day);
        for money in self.money.of(state, entry, &self.totals.period) {
            self.totals.add_money(&money);
            self.format.entry(&Booked::of_money(state, entry, &money))?;
        }
        if entry.postings.is_empty() || !self.totals.period.contains(day) {
            return Ok(());
        }
        self.format.entry(&Booked::new(state, entry, day, &self.deposits))
    }

    /// `state` is the one after the last entry, which was recorded `at`. `openings` are what the entries that it was not
    /// given have posted before its period.
    pub fn finish(mut self, state: &State, openings: Vec<(Book, Unit, Su)>, at: Instant) -> io::Result<()> {
        self.totals.bring_forward(openings, at);
        self.format.finish(&self.totals, state)
    }
}
