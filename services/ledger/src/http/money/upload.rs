//! The general ledger's lines as the file that is uploaded to it.

use hourbook_core::{money::LedgerLine, name::Text, spreadsheet::csv_line};

const HEADER: [&str; 12] =
    ["month", "date", "code", "head", "debit", "credit", "currency", "account", "fund", "description", "closed", "seq"];

pub fn csv(lines: &[LedgerLine]) -> String {
    let rows = lines.iter().map(|line| {
        csv_line([
            line.month.to_string(),
            line.date.to_string(),
            line.code.to_string(),
            line.head.to_string(),
            line.debit.to_string(),
            line.credit.to_string(),
            line.currency.to_string(),
            line.account.to_string(),
            line.fund.as_ref().map(Text::to_string).unwrap_or_default(),
            line.description.clone(),
            line.closed.to_string(),
            line.seq.to_string(),
        ])
    });
    std::iter::once(csv_line(HEADER)).chain(rows).collect()
}
