//! The general ledger's lines as the file that is uploaded to it.

use hourbook_reports::money::LedgerLine;
use hourbook_types::{
    Text,
    spreadsheet::{csv_line, push_text},
};

const HEADER: [&str; 12] =
    ["month", "date", "code", "head", "debit", "credit", "currency", "account", "fund", "description", "closed", "seq"];

pub fn csv(lines: &[LedgerLine]) -> String {
    let mut file = csv_line(HEADER);
    for line in lines {
        let LedgerLine { month, date, code, head, debit, credit, currency, account, fund, description, closed, seq } =
            line;
        let (code, currency, account) = (guarded(code), guarded(currency), guarded(account));
        let (fund, description) = (guarded(fund.as_ref().map_or("", Text::as_str)), guarded(description));
        file += &format!(
            "{month},{date},{code},{head},{debit},{credit},{currency},{account},{fund},{description},{closed},{seq}\n"
        );
    }
    file
}

/// Also a code that looks like a number, such as `-42`.
fn guarded(text: impl ToString) -> String {
    let mut cell = String::new();
    push_text(&mut cell, &text.to_string());
    cell
}
