//! Typed cells, and the columns that CSV and xlsx share.

use std::fmt::{self, Display};

use hourbook_types::{Day, Instant, Su, Text};
use rust_decimal::Decimal;

use crate::rows::{Booked, Row};

#[derive(Clone, Copy)]
pub(crate) enum Cell<'a> {
    Empty,
    Text(&'a str),
    Shown(&'a dyn Display),
    Flag(bool),
    Count(u64),
    Amount(Su),
    /// Written with two places at least.
    Decimal(Decimal),
    Day(Day),
    Time(Instant),
}

impl<'a> Cell<'a> {
    pub fn text(text: Option<&'a Text>) -> Self {
        text.map_or(Self::Empty, |text| Self::Text(text.as_str()))
    }

    pub fn shown(value: Option<&'a impl Display>) -> Self {
        value.map_or(Self::Empty, |value| Self::Shown(value))
    }

    fn count(count: Option<u32>) -> Self {
        count.map_or(Self::Empty, |count| Self::Count(count.into()))
    }
}

pub(crate) struct Column {
    /// In CSV.
    pub name: &'static str,
    /// In a workbook.
    pub title: &'static str,
    pub width_characters: u8,
    pub cell: for<'a> fn(&'a Booked, &'a Row) -> Cell<'a>,
}

const fn column(
    name: &'static str,
    title: &'static str,
    width_characters: u8,
    cell: for<'a> fn(&'a Booked, &'a Row) -> Cell<'a>,
) -> Column {
    Column { name, title, width_characters, cell }
}

/// The unit's comes last, so that the others keep their places.
pub(crate) fn columns(has_units: bool) -> Vec<Column> {
    let mut columns = Vec::from(COLUMNS);
    if has_units {
        columns.iter_mut().filter(|column| column.name == "amount").for_each(|column| column.title = "Amount");
        columns.push(column("unit", "Unit", 16, |_, row| Cell::shown(row.unit.as_ref())));
    }
    columns
}

const COLUMNS: [Column; 24] = [
    column("seq", "Entry", 10, |booked, _| Cell::Count(booked.entry.seq)),
    column("booked_on", "Booked", 12, |booked, _| Cell::Day(booked.day)),
    column("kind", "Kind", 12, |booked, _| Cell::Text(booked.kind())),
    column("account", "Account", 24, |_, row| Cell::Text(row.account.as_str())),
    column("amount", "Amount (SU)", 20, |_, row| Cell::Amount(row.amount)),
    column("against", "Against", 18, |_, row| Cell::Shown(&row.against)),
    column("prior_period", "Prior period", 15, |booked, _| Cell::Flag(booked.is_prior_period())),
    column("effective_at", "Effective", 19, |booked, _| Cell::Time(booked.effective_at())),
    column("recorded_at", "Recorded", 19, |booked, _| Cell::Time(booked.entry.recorded_at)),
    column("cluster", "Cluster", 11, |_, row| Cell::shown(row.job.map(|(cluster, _)| cluster))),
    column("job", "Job", 13, |_, row| Cell::shown(row.job.as_ref().map(|(_, job)| job))),
    column("user", "User", 14, |_, row| Cell::text(row.run.and_then(|run| run.user.as_ref()))),
    column("partition", "Partition", 13, |_, row| Cell::text(row.run.and_then(|run| run.partition.as_ref()))),
    column("qos", "QOS", 10, |_, row| Cell::shown(row.run.and_then(|run| run.qos.as_ref()))),
    column("cpus", "CPUs", 9, |_, row| Cell::count(row.run.map(|run| run.cpus))),
    column("gpus", "GPUs", 9, |_, row| Cell::count(row.run.and_then(|run| run.gpus))),
    column("elapsed_seconds", "Seconds", 12, |_, row| Cell::count(row.run.map(|run| run.elapsed_seconds))),
    column("lot", "Lot", 24, |booked, _| Cell::shown(booked.lot.as_ref())),
    column("price", "Price", 13, |_, row| row.price.map_or(Cell::Empty, |(price, _)| Cell::Decimal(price))),
    column("currency", "Currency", 12, |_, row| Cell::shown(row.price.as_ref().map(|(_, currency)| currency))),
    column("fund", "Fund", 16, |booked, _| Cell::text(booked.fund())),
    column("order", "Order", 16, |booked, _| Cell::text(booked.order())),
    column("actor", "Actor", 16, |booked, _| Cell::Text(booked.entry.actor.as_str())),
    column("reason", "Reason", 40, |booked, _| booked.reason().map_or(Cell::Empty, Cell::Text)),
];

/// Percent-encodes the characters that the function does not keep, for formats with no escapes of their own.
pub(crate) struct Escaped<'a>(pub &'a str, pub fn(char) -> bool);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.chars().try_for_each(|c| {
            if self.1(c) {
                fmt::Write::write_char(f, c)
            } else {
                c.encode_utf8(&mut [0; 4]).bytes().try_for_each(|byte| write!(f, "%{byte:02X}"))
            }
        })
    }
}
