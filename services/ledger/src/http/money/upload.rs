//! The general ledger's lines as the file that is uploaded to it.

use std::io;

use hourbook_core::{money::LedgerLine, name::Text};

const HEADER: [&str; 12] =
    ["month", "date", "code", "head", "debit", "credit", "currency", "account", "fund", "description", "closed", "seq"];

pub fn csv(lines: &[LedgerLine]) -> io::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(HEADER)?;
    for line in lines {
        writer.write_record([
            line.month.to_string(),
            line.date.to_string(),
            inert(line.code.as_str()),
            line.head.to_string(),
            line.debit.to_string(),
            line.credit.to_string(),
            line.currency.to_string(),
            inert(line.account.as_str()),
            inert(line.fund.as_ref().map_or("", Text::as_str)),
            line.description.clone(),
            line.closed.to_string(),
            line.seq.to_string(),
        ])?;
    }
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}

/// A spreadsheet would run text that begins so as a formula.
fn inert(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text.into() }
}
