//! A download of what a page shows.

use axum::{http::header, response::IntoResponse};
use serde_json::Value;

use crate::{
    cli::cells::for_spreadsheet,
    portal::{Shown, Trouble},
};

/// A row for each item, with these of its fields. No cell is one that a spreadsheet would run as a formula.
pub(in crate::portal) fn csv_file(file_name: &str, fields: &[&str], items: &[Value]) -> Shown {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(fields).map_err(Trouble::internal)?;
    for item in items {
        writer.write_record(fields.iter().map(|field| for_spreadsheet(&item[field]))).map_err(Trouble::internal)?;
    }
    let file_name = file_name.replace(|letter: char| !letter.is_ascii_alphanumeric() && !"._-".contains(letter), "_");
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8".into()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{file_name}\"")),
    ];
    Ok((headers, writer.into_inner().map_err(Trouble::internal)?).into_response())
}
