//! Levels of meters, as a quota report or a spreadsheet has them.

use std::collections::BTreeMap;

use hourbook_rules::{MeterReading, State};
use hourbook_types::{AccountName, Day, Figure, Label, policy::Meter};

use crate::{Faults, Reading, column::Column, number::split_unit, sheet::Sheet, table::Row};

const COLUMNS: [Column; 5] = [Column::Account, Column::Meter, Column::Level, Column::Unit, Column::Date];

/// For the rows that name none.
pub struct Defaults {
    pub meter: Option<Label>,
    pub day: Day,
}

pub struct Readings {
    /// Each with its line.
    pub rows: Vec<(u64, MeterReading)>,
    pub warnings: Vec<String>,
}

/// An old name of an account leads to its present one, and what several of its names hold on a day is added up.
pub fn read(text: &str, reading: &Reading, defaults: &Defaults, state: &State) -> Result<Readings, Faults> {
    let (mut sheet, rows) = Sheet::read(text, &COLUMNS, reading, state.policies.on(defaults.day).currency)?;
    for (column, is_needed, or_else) in
        [(Column::Level, true, ""), (Column::Meter, defaults.meter.is_none(), ", or give --meter")]
    {
        if is_needed && !sheet.has(column) {
            let name = column.name();
            return Err(Faults::one(
                sheet.table.header_line,
                format!("no column has the {name}s; head one {name}{or_else}"),
            ));
        }
    }
    let (mut given, mut sums) = (BTreeMap::new(), BTreeMap::<_, (u64, Figure)>::new());
    for row in &rows {
        let Some(MeterReading { account, meter, level, day }) = read_row(&mut sheet, row, defaults, state) else {
            continue;
        };
        let key = (state.resolve(&account).clone(), meter.clone(), day);
        match *given.entry((account, meter, day)).or_insert((row.line, level)) {
            (line, _) if line == row.line => {
                let (_, sum) = sums.entry(key).or_insert((line, Figure::ZERO));
                *sum = Figure::sum([*sum, level]).unwrap_or(*sum);
            }
            (_, earlier) if earlier == level => {}
            (line, _) => sheet
                .faults
                .add(row.line, format!("line {line} gives that account, meter and day another level; keep one")),
        }
    }
    let rows = sums
        .into_iter()
        .map(|((account, meter, day), (line, level))| (line, MeterReading { account, meter, level, day }));
    sheet.finish(|warnings| Readings { rows: rows.collect(), warnings })
}

fn read_row(sheet: &mut Sheet, row: &Row, defaults: &Defaults, state: &State) -> Option<MeterReading> {
    let account: Option<AccountName> =
        sheet.needed(row, Column::Account).and_then(|_| sheet.word(row, Column::Account));
    let meter = match &defaults.meter {
        Some(meter) if sheet.text(row, Column::Meter).is_none() => Some(meter.clone()),
        _ => sheet.needed(row, Column::Meter).and_then(|_| sheet.word(row, Column::Meter)),
    };
    let day = match sheet.has(Column::Date) {
        true => sheet.needed(row, Column::Date).and_then(|_| sheet.day(row, Column::Date))?,
        false => defaults.day,
    };
    let terms = state.meter(meter.as_ref()?, day).map_err(|unknown| sheet.faults.add(row.line, unknown)).ok()?;
    let level = level(sheet, row, terms)?;
    Some(MeterReading { account: account?, meter: meter?, level, day })
}

fn level(sheet: &mut Sheet, row: &Row, terms: &Meter) -> Option<Figure> {
    let (number, unit) = split_unit(sheet.needed(row, Column::Level)?);
    let units = [unit, sheet.raw(row, Column::Unit), &sheet.table.level_unit];
    let unit = units.into_iter().find(|unit| !unit.is_empty()).unwrap_or_default();
    let level = sheet.decimal(number).and_then(|amount| terms.level(amount, unit));
    level.map_or_else(|cause| sheet.refuse(row, Column::Level, cause), Some)
}

/// One that was typed by itself, so that a point is its decimal mark.
pub fn typed_level(text: &str, terms: &Meter) -> Result<Figure, String> {
    let (number, unit) = split_unit(text);
    terms.level(number.parse().map_err(|_| "is no level; write a number such as 1.5, 1.5T or 200 GiB")?, unit)
}
