//! A download of what a page shows.

use axum::{http::header, response::IntoResponse};
use hourbook_app::figures::csv_row;
use hourbook_types::spreadsheet::csv_line;
use serde::Serialize;
use serde_json::json;

use crate::Shown;

/// A row for each item, with these of its fields. No cell is one that a spreadsheet would run as a formula.
pub(crate) fn csv_file(file_name: &str, fields: &[&str], items: &[impl Serialize]) -> Shown {
    let file = csv_line(fields) + &items.iter().map(|item| csv_row(&json!(item), fields)).collect::<String>();
    let file_name = file_name.replace(|letter: char| !letter.is_ascii_alphanumeric() && !"._-".contains(letter), "_");
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8".into()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{file_name}\"")),
    ];
    Ok((headers, file).into_response())
}
