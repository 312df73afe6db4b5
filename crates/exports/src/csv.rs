//! CSV after RFC 4180, in UTF-8.

use std::{
    fmt::Write as _,
    io::{self, Write},
};

use hourbook_types::spreadsheet::push_text;

use crate::{
    Format,
    cells::{Cell, Column, columns},
    rows::Booked,
    rows::with_cents,
};

pub(crate) struct Csv<W>(Records<W>, Vec<Column>);

impl<W: Write> Csv<W> {
    pub fn begin(out: W, has_units: bool) -> io::Result<Self> {
        let columns = columns(has_units);
        Ok(Self(Records::begin(out, columns.iter().map(|column| column.name))?, columns))
    }
}

impl<W: Write> Format for Csv<W> {
    fn entry(&mut self, booked: &Booked) -> io::Result<()> {
        booked.rows().try_for_each(|row| self.0.write(self.1.iter().map(|column| (column.cell)(booked, &row))))
    }
}

pub(crate) struct Records<W> {
    out: W,
    line: String,
    shown: String,
}

impl<W: Write> Records<W> {
    pub fn begin<'a>(out: W, names: impl IntoIterator<Item = &'a str>) -> io::Result<Self> {
        let mut records = Self { out, line: String::new(), shown: String::new() };
        records.write(names.into_iter().map(Cell::Text))?;
        Ok(records)
    }

    pub fn write<'a>(&mut self, cells: impl IntoIterator<Item = Cell<'a>>) -> io::Result<()> {
        let Self { out, line, shown } = self;
        line.clear();
        for cell in cells {
            let written = match cell {
                Cell::Empty => Ok(()),
                Cell::Text(text) => {
                    push_text(line, text);
                    Ok(())
                }
                Cell::Shown(value) => {
                    shown.clear();
                    write!(shown, "{value}").map(|()| push_text(line, shown))
                }
                Cell::Flag(flag) => write!(line, "{flag}"),
                Cell::Count(count) => write!(line, "{count}"),
                Cell::Amount(amount) => write!(line, "{amount}"),
                Cell::Decimal(decimal) => write!(line, "{}", with_cents(decimal)),
                Cell::Day(day) => write!(line, "{day}"),
                Cell::Time(time) => write!(line, "{time}"),
            };
            written.map_err(io::Error::other)?;
            line.push(',');
        }
        line.pop();
        line.push('\n');
        out.write_all(line.as_bytes())
    }
}
