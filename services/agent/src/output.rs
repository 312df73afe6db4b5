//! Results on standard output, as a table, JSON or CSV.

use std::io::{self, Write};

use clap::ValueEnum;
use comfy_table::{Table, presets::NOTHING};
use hourbook_types::spreadsheet::csv_line;
use serde::Serialize;
use serde_json::Value;

use crate::slurm::Change;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
}

#[derive(Serialize)]
pub struct ChangeRow<'a> {
    change: &'static str,
    account: &'a str,
    user: Option<&'a str>,
    partition: Option<&'a str>,
    setting: Option<&'static str>,
    from: Option<&'a str>,
    to: Option<&'a str>,
}

impl<'a> From<&'a Change> for ChangeRow<'a> {
    fn from(change: &'a Change) -> Self {
        let given = |text: &'a str| Some(text).filter(|text| !text.is_empty());
        let (verb, setting, from, to) = match change {
            Change::Add { parent, .. } => ("add", given(parent).map(|_| "Parent"), None, given(parent)),
            Change::Set { setting, from, to, .. } => {
                (if to.is_some() { "set" } else { "unset" }, Some(setting.name()), from.as_deref(), to.as_deref())
            }
            Change::Move { from, to, .. } => ("move", Some("Parent"), given(from), given(to)),
            Change::Rename { to, .. } => ("rename", Some("NewName"), None, given(to)),
            Change::Remove { .. } => ("remove", None, None, None),
        };
        let place = change.place();
        let (user, partition) = (given(&place.user), given(&place.partition));
        Self { change: verb, account: &place.account, user, partition, setting, from, to }
    }
}

/// `text` is the table. CSV has the `items` of the value or, without any, the value itself.
pub fn show(format: Format, value: &impl Serialize, text: impl FnOnce() -> String) -> anyhow::Result<()> {
    let (value, mut out) = (serde_json::to_value(value)?, io::stdout().lock());
    match format {
        Format::Table => writeln!(out, "{}", text())?,
        Format::Json => writeln!(out, "{value:#}")?,
        Format::Csv => {
            let items = value["items"].as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
            out.write_all(rows(items).map(csv_line).collect::<String>().as_bytes())?;
        }
    }
    Ok(())
}

pub fn table(items: &[impl Serialize]) -> String {
    let items: Vec<Value> = items.iter().filter_map(|item| serde_json::to_value(item).ok()).collect();
    let (mut table, mut rows) = (Table::new(), rows(&items));
    table
        .load_style(NOTHING)
        .set_header(rows.next().unwrap_or_default().iter().map(|name| name.replace('_', " ").to_uppercase()));
    table.add_rows(rows).trim_fmt()
}

/// The names of the fields, then each item's values.
fn rows(items: &[Value]) -> impl Iterator<Item = Vec<String>> {
    let objects = || items.iter().filter_map(Value::as_object);
    let header = objects().take(1).map(|first| first.keys().cloned().collect());
    header.chain(objects().map(|item| item.values().map(cell).collect()))
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(lines) => Vec::from_iter(lines.iter().map(cell)).join("\n"),
        other => other.to_string(),
    }
}
