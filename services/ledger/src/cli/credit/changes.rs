//! Many grants, new accounts or members at once, from a file.

use std::path::PathBuf;

use clap::Args;
use hourbook_api::{DateOrder, DecimalMark, Operation, Reading, RowTaken, RowsTaken};
use hourbook_app::figures::for_credit_given;

use crate::cli::{
    Done, Globals, Session,
    files::read_text,
    output::{columns, show_items, warn},
};

#[derive(Args)]
pub struct Rows {
    /// Many at once, from CSV as a spreadsheet saves it; other flags are for the rows that leave them out
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// How to read 01/02/2024: dmy, mdy or ymd [default: as the file's other dates show]
    #[arg(long, value_name = "ORDER", requires = "file")]
    dates: Option<DateOrder>,
    /// The decimal mark in 1.234: point or comma [default: as the file's other numbers show]
    #[arg(long, value_name = "MARK", requires = "file")]
    decimal: Option<DecimalMark>,
    /// Columns to leave out, by their headings
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "file")]
    ignore: Vec<String>,
}

impl Rows {
    /// `None` if no file was named.
    pub fn read(&self) -> anyhow::Result<Option<(String, Reading)>> {
        let reading = Reading { dates: self.dates, decimal: self.decimal, ignore: self.ignore.clone() };
        Ok(self.file.as_deref().map(read_text).transpose()?.map(|csv| (csv, reading)))
    }
}

columns!(COLUMNS for RowTaken: line: Count, account, change, amount "SU": Su, is_new "NEW", entry);

pub fn take(globals: &Globals, operation: impl Operation<Output = RowsTaken>) -> Done {
    Session::run(globals, |session| {
        let taken = session.client.call(operation)?;
        warn(&taken.warnings);
        show_items(session.output, &taken, (&taken.items, COLUMNS), |rows| {
            format!("{rows}Rows: {}. New: {}{}.", taken.items.len(), taken.changed, for_credit_given(&taken))
        })
    })
}
