//! Results as a table for people, or as JSON or CSV for programs. All three are drawn from the API's JSON.

mod columns;
mod stdout;
mod times;

use std::io::{self, Write};

use clap::ValueEnum;
use comfy_table::{CellAlignment, Table, presets};
use serde::Serialize;
use serde_json::{Value, json};

pub(super) use self::columns::columns;
pub use self::{
    columns::{Column, Style},
    stdout::Stdout,
    times::{ask_for_zone_with, time, zone},
};
use super::{Done, Exit};
pub use hourbook_app::figures::{credit_totals, grouped, su, total_of};

#[derive(Debug, Default, Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Csv,
}

/// Prints one result. `for_people` is what the table format shows.
pub fn show(format: Format, result: &impl Serialize, for_people: impl FnOnce() -> String) -> Done {
    match format {
        Format::Table => writeln!(Stdout, "{}", for_people().trim_end())?,
        Format::Json => writeln!(Stdout, "{}", serde_json::to_string_pretty(result)?)?,
        Format::Csv => write_csv(&[serde_json::to_value(result)?], &mut None)?,
    }
    Ok(Exit::Success)
}

/// Prints a result with its items, which are what CSV shows. `for_people` is given their table, if there are any.
pub fn show_items<T: Serialize>(
    format: Format,
    result: &impl Serialize,
    (items, columns): (&[T], &[Column<T>]),
    for_people: impl FnOnce(String) -> String,
) -> Done {
    if format == Format::Csv {
        let mut list = List::new(format, columns);
        list.push(0, &Vec::from_iter(items.iter().map(|item| json!(item))))?;
        return list.finish();
    }
    show(format, result, || for_people(if items.is_empty() { String::new() } else { table(columns, items) + "\n\n" }))
}

pub fn or_dash(value: &Option<impl ToString>) -> String {
    value.as_ref().map_or("-".into(), ToString::to_string)
}

/// JSON and CSV are written as the items come, so a list may be of any length.
pub struct List {
    format: Format,
    heads: Vec<(String, bool)>,
    fields: Vec<&'static str>,
    /// Of a table.
    pub rows: Vec<Row>,
    csv_fields: Option<Vec<String>>,
    json_items: Option<usize>,
}

impl List {
    pub fn new<T>(format: Format, columns: &[Column<T>]) -> Self {
        let (heads, fields) = columns.iter().map(|column| (column.head(), column.field)).unzip();
        Self { format, heads, fields, rows: Vec::new(), csv_fields: None, json_items: None }
    }

    /// For JSON and CSV. The `seq` of the first page is the one that is stated.
    pub fn push(&mut self, seq: u64, items: &[Value]) -> io::Result<()> {
        if self.format == Format::Csv {
            return write_csv(items, &mut self.csv_fields);
        }
        let mut text =
            if self.json_items.is_none() { format!("{{\"seq\": {seq}, \"items\": [") } else { String::new() };
        let written = self.json_items.get_or_insert(0);
        for item in items {
            text += &format!("{}\n  {item}", if *written == 0 { "" } else { "," });
            *written += 1;
        }
        Stdout.write_all(text.as_bytes())
    }

    pub fn finish(self) -> Done {
        match self.format {
            Format::Table if self.rows.is_empty() => writeln!(Stdout, "None.")?,
            Format::Table => writeln!(Stdout, "{}", grid_with_units(self.heads, self.rows))?,
            Format::Json => writeln!(Stdout, "\n]}}")?,
            Format::Csv if self.csv_fields.is_some() => {}
            Format::Csv => writeln!(Stdout, "{}", self.fields.join(","))?,
        }
        Ok(Exit::Success)
    }
}

pub fn table<T: Serialize>(columns: &[Column<T>], items: &[T]) -> String {
    let rows = items.iter().map(|item| row(columns, item, &json!(item)));
    grid_with_units(Vec::from_iter(columns.iter().map(Column::head)), rows.collect())
}

/// Labels with their values, which are aligned to the right if they are `figures`.
pub fn pairs(rows: impl IntoIterator<Item = (impl Into<String>, String)>, figures: bool) -> String {
    let rows = rows.into_iter().map(|(label, value)| vec![label.into(), value]);
    grid(&[(String::new(), false), (String::new(), figures)], rows.collect())
}

pub struct Row {
    cells: Vec<String>,
    /// Of its amounts, if its item names one.
    unit: Option<String>,
}

pub fn row<T>(columns: &[Column<T>], item: &T, json: &Value) -> Row {
    let cells = columns.iter().map(|column| column.cell(item, json)).collect();
    Row { cells, unit: json["unit"].as_str().map(String::from) }
}

/// Where any row names a unit, that gets a column and the headings no longer say SU.
fn grid_with_units(mut heads: Vec<(String, bool)>, mut rows: Vec<Row>) -> String {
    if rows.iter().any(|row| row.unit.is_some()) {
        for (head, _) in &mut heads {
            *head = if head == "SU" {
                "amount".into()
            } else {
                head.trim_end_matches(" SU").trim_start_matches("SU ").into()
            };
        }
        let last_figure = heads.iter().rposition(|(_, is_figure)| *is_figure);
        if let Some(last) = last_figure.filter(|_| heads.iter().all(|(head, _)| head != "unit")) {
            heads.insert(last + 1, ("unit".into(), false));
            rows.iter_mut().for_each(|row| row.cells.insert(last + 1, row.unit.take().unwrap_or("-".into())));
        }
    }
    grid(&heads, rows.into_iter().map(|row| row.cells).collect())
}

/// Each column is its heading, and whether it holds figures.
pub fn grid(columns: &[(String, bool)], rows: Vec<Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    if columns.iter().any(|column| !column.0.is_empty()) {
        table.set_header(columns.iter().map(|column| column.0.to_uppercase()));
    }
    table.add_rows(rows);
    for (drawn, (_, is_figure)) in table.column_iter_mut().zip(columns) {
        drawn.set_padding((0, 2));
        drawn.set_cell_alignment(if *is_figure { CellAlignment::Right } else { CellAlignment::Left });
    }
    table.trim_fmt()
}

fn write_csv(items: &[Value], fields: &mut Option<Vec<String>>) -> io::Result<()> {
    Stdout.write_all(hourbook_app::lists::csv(items, fields).as_bytes())
}

/// On standard error, so that they do not mix with JSON or CSV.
pub fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
}
