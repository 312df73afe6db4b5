//! A workbook: a summary, then the rows on as many sheets as they need, then a summary for each other unit.

mod summary;

use std::io::{self, Write};

use hourbook_rules::State;
use hourbook_types::{DAY_SECONDS, Day, Instant, Zone};
use rust_decimal::prelude::ToPrimitive;
use rust_xlsxwriter::{DocProperties, ExcelDateTime, Format as Style, FormatAlign, Workbook, Worksheet, XlsxError};

use crate::{
    Format, Heading,
    cells::{Cell, Column, columns},
    rows::Booked,
    totals::Totals,
};

/// Excel's limit for one sheet.
pub(crate) const MAX_ROWS: u32 = 1_048_576;
/// Excel's number for 1 January 1970.
const EPOCH_SERIAL: f64 = 25_569.0;

pub(crate) struct Xlsx<W> {
    out: W,
    heading: Heading,
    columns: Vec<Column>,
    workbook: Workbook,
    styles: Styles,
    most_rows: u32,
    /// Of rows, and so also the index of the last, since the summary is first.
    sheets: usize,
    next_row: u32,
}

struct Styles {
    text: Style,
    amount: Style,
    money: Style,
    day: Style,
    time: Style,
}

fn title_style() -> Style {
    Style::new().set_bold().set_font_color("#FFFFFF").set_background_color("#1F3864")
}

fn failed(error: XlsxError) -> io::Error {
    match error {
        XlsxError::IoError(error) => error,
        other => io::Error::other(other),
    }
}

impl<W: Write + Send> Xlsx<W> {
    pub fn begin(out: W, heading: Heading, most_rows: u32) -> io::Result<Self> {
        let number = |pattern| Style::new().set_num_format(pattern);
        let styles = Styles {
            text: Style::new().set_indent(1),
            amount: number("#,##0.000000"),
            money: number("#,##0.00"),
            day: number("yyyy-mm-dd"),
            time: number("yyyy-mm-dd hh:mm:ss"),
        };
        let (mut workbook, most_rows) = (Workbook::new(), most_rows.clamp(2, MAX_ROWS));
        workbook.add_worksheet().set_name("Summary").map_err(failed)?;
        let mut xlsx = Self {
            out,
            columns: columns(heading.has_units),
            heading,
            workbook,
            styles,
            most_rows,
            sheets: 0,
            next_row: 0,
        };
        xlsx.add_sheet().map_err(failed)?;
        Ok(xlsx)
    }

    fn add_sheet(&mut self) -> Result<(), XlsxError> {
        (self.sheets, self.next_row) = (self.sheets + 1, 1);
        let sheet = self.workbook.add_worksheet_with_constant_memory()?;
        sheet.set_name(if self.sheets == 1 { "Entries".into() } else { format!("Entries {}", self.sheets) })?;
        sheet.set_freeze_panes(1, 4)?.set_repeat_rows(0, 0)?.set_landscape().set_print_fit_to_pages(2, 0);
        sheet.set_repeat_columns(0, 0)?.set_footer("&L&A&RPage &P of &N");
        let title = title_style().set_align(FormatAlign::Center);
        for (place, column) in (0..).zip(&self.columns) {
            sheet.set_column_width(place, column.width_characters)?;
            sheet.write_string_with_format(0, place, column.title, &title)?;
        }
        Ok(())
    }

    fn end_sheet(&mut self) -> Result<(), XlsxError> {
        let last_column = self.columns.len() as u16 - 1;
        self.workbook.worksheet_from_index(self.sheets)?.autofilter(0, 0, self.next_row - 1, last_column).map(drop)
    }

    fn write_rows(&mut self, booked: &Booked) -> Result<(), XlsxError> {
        for row in booked.rows() {
            if self.next_row == self.most_rows {
                self.end_sheet()?;
                self.add_sheet()?;
            }
            let sheet = self.workbook.worksheet_from_index(self.sheets)?;
            for (place, column) in (0..).zip(&self.columns) {
                let cell = (column.cell)(booked, &row);
                write_cell(sheet, (self.next_row, place), cell, &self.styles, &self.heading.zone)?;
            }
            self.next_row += 1;
        }
        Ok(())
    }

    fn save(&mut self, totals: &Totals, state: &State) -> Result<(), XlsxError> {
        self.end_sheet()?;
        let first = state.policies.on(totals.last_day().min(state.today(totals.recorded_at))).first_unit();
        summary::write(self.workbook.worksheet_from_index(0)?, &self.heading, totals, state, first)?;
        for unit in totals.units().into_iter().filter(|unit| *unit != first) {
            let sheet = self.workbook.add_worksheet().set_name(format!("In {unit}"))?;
            summary::write(sheet, &self.heading, totals, state, unit)?;
        }
        // Left alone, it would be the present time.
        let created = ExcelDateTime::from_timestamp(totals.recorded_at.epoch_seconds())?;
        self.workbook.set_properties(&DocProperties::new().set_creation_datetime(&created));
        self.workbook.save_to_writer(&mut self.out)
    }
}

impl<W: Write + Send> Format for Xlsx<W> {
    fn entry(&mut self, booked: &Booked) -> io::Result<()> {
        self.write_rows(booked).map_err(failed)
    }

    fn finish(&mut self, totals: &Totals, state: &State) -> io::Result<()> {
        self.save(totals, state).map_err(failed)
    }
}

fn write_cell(
    sheet: &mut Worksheet,
    (row, column): (u32, u16),
    cell: Cell,
    styles: &Styles,
    zone: &Zone,
) -> Result<(), XlsxError> {
    let written = match cell {
        Cell::Empty => return Ok(()),
        Cell::Text(text) => sheet.write_string_with_format(row, column, text, &styles.text),
        Cell::Shown(value) => sheet.write_string_with_format(row, column, value.to_string(), &styles.text),
        // LibreOffice shows a plain boolean as 0 or 1.
        Cell::Flag(flag) => sheet.write_string_with_format(row, column, if flag { "yes" } else { "no" }, &styles.text),
        Cell::Count(count) => sheet.write_number(row, column, count as f64),
        Cell::Amount(amount) => sheet.write_number_with_format(row, column, amount.approximate(), &styles.amount),
        Cell::Decimal(price) => {
            sheet.write_number_with_format(row, column, price.to_f64().unwrap_or(f64::NAN), &styles.money)
        }
        Cell::Day(day) => {
            sheet.write_number_with_format(row, column, EPOCH_SERIAL + f64::from(day - Day::FIRST), &styles.day)
        }
        Cell::Time(time) => sheet.write_number_with_format(row, column, local_serial(time, zone), &styles.time),
    };
    written.map(drop)
}

/// A cell has no zone, so times are the ledger's, like its days.
fn local_serial(time: Instant, zone: &Zone) -> f64 {
    let seconds = time.epoch_seconds() + i64::from(zone.rules().to_offset(time.timestamp()).seconds());
    EPOCH_SERIAL + seconds as f64 / DAY_SECONDS as f64
}
