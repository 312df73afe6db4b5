//! Results as a table for people, or as JSON or CSV for programs. All three are drawn from the API's JSON.

mod cells;
mod stdout;

use std::io::{self, Write};

use clap::ValueEnum;
use comfy_table::{CellAlignment, Table, presets};
use hourbook_app::figures::csv_row;
use hourbook_types::spreadsheet::csv_line;
use serde::Serialize;
use serde_json::Value;

pub use self::{cells::Style, stdout::Stdout};
use super::{Done, Exit};
pub use hourbook_app::figures::{grouped, su};

#[derive(Debug, Default, Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Csv,
}

/// A heading, the JSON field under it, and how a table shows that.
#[derive(Clone, Copy)]
pub struct Column(pub &'static str, pub &'static str, pub Style);

/// Prints one result. `for_people` is what the table format shows.
pub fn show(format: Format, result: &impl Serialize, for_people: impl FnOnce() -> String) -> Done {
    match format {
        Format::Table => writeln!(Stdout, "{}", for_people().trim_end())?,
        Format::Json => writeln!(Stdout, "{}", serde_json::to_string_pretty(result)?)?,
        Format::Csv => write_csv(&[serde_json::to_value(result)?], &mut None)?,
    }
    Ok(Exit::Success)
}

/// Prints a result that has `items`, which are what CSV shows. `for_people` is given their table, if there are any.
pub fn show_items(
    format: Format,
    result: &impl Serialize,
    columns: &[Column],
    for_people: impl FnOnce(String) -> String,
) -> Done {
    let json = serde_json::to_value(result)?;
    let items = json["items"].as_array().map_or(&[][..], Vec::as_slice);
    if format == Format::Csv {
        let mut list = List::new(format, columns);
        list.push(0, items)?;
        list.finish()?;
        return Ok(Exit::Success);
    }
    show(format, &json, || for_people(if items.is_empty() { String::new() } else { table(columns, items) + "\n\n" }))
}

pub fn or_dash(value: &Option<impl ToString>) -> String {
    value.as_ref().map_or("-".into(), ToString::to_string)
}

/// JSON and CSV are written as the items come, so a list may be of any length.
pub struct List<'a> {
    format: Format,
    columns: &'a [Column],
    rows: Vec<Vec<String>>,
    csv_fields: Option<Vec<String>>,
    json_items: Option<usize>,
}

impl<'a> List<'a> {
    pub fn new(format: Format, columns: &'a [Column]) -> Self {
        Self { format, columns, rows: Vec::new(), csv_fields: None, json_items: None }
    }

    /// The `seq` of the first page is the one that is stated.
    pub fn push(&mut self, seq: u64, items: &[Value]) -> io::Result<()> {
        match self.format {
            Format::Table => self.rows.extend(items.iter().map(|item| row(self.columns, item))),
            Format::Csv => write_csv(items, &mut self.csv_fields)?,
            Format::Json => {
                let mut text =
                    if self.json_items.is_none() { format!("{{\"seq\": {seq}, \"items\": [") } else { String::new() };
                let written = self.json_items.get_or_insert(0);
                for item in items {
                    text += &format!("{}\n  {item}", if *written == 0 { "" } else { "," });
                    *written += 1;
                }
                Stdout.write_all(text.as_bytes())?;
            }
        }
        Ok(())
    }

    pub fn finish(self) -> io::Result<()> {
        match self.format {
            Format::Table if self.rows.is_empty() => writeln!(Stdout, "None."),
            Format::Table => writeln!(Stdout, "{}", draw(self.columns, self.rows)),
            Format::Json => writeln!(Stdout, "\n]}}"),
            Format::Csv if self.csv_fields.is_some() => Ok(()),
            Format::Csv => {
                writeln!(Stdout, "{}", self.columns.iter().map(|column| column.1).collect::<Vec<_>>().join(","))
            }
        }
    }
}

pub fn table(columns: &[Column], items: &[impl Serialize]) -> String {
    draw(columns, items.iter().map(|item| row(columns, &serde_json::to_value(item).unwrap_or_default())).collect())
}

/// Labels with their values, which are aligned to the right if they are `figures`.
pub fn pairs(rows: impl IntoIterator<Item = (&'static str, String)>, figures: bool) -> String {
    let columns = [Column("", "", Style::Text), Column("", "", if figures { Style::Su } else { Style::Text })];
    draw(&columns, rows.into_iter().map(|(label, value)| vec![label.into(), value]).collect())
}

fn row(columns: &[Column], item: &Value) -> Vec<String> {
    columns.iter().map(|Column(_, field, style)| style.cell(item, field)).collect()
}

fn draw(columns: &[Column], rows: Vec<Vec<String>>) -> String {
    grid(&Vec::from_iter(columns.iter().map(|column| (column.0, column.2.is_figure()))), rows)
}

/// Each column is its heading, and whether it holds figures.
pub fn grid(columns: &[(&str, bool)], rows: Vec<Vec<String>>) -> String {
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

/// Every field of the items, under a header that is written once.
fn write_csv(items: &[Value], fields: &mut Option<Vec<String>>) -> io::Result<()> {
    let mut text = String::new();
    for (item, known) in items.iter().filter_map(|item| Some((item, item.as_object()?))) {
        if fields.is_none() {
            text += &csv_line(known.keys());
        }
        text += &csv_row(item, fields.get_or_insert_with(|| known.keys().cloned().collect()));
    }
    Stdout.write_all(text.as_bytes())
}

/// On standard error, so that they do not mix with JSON or CSV.
pub fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
}
