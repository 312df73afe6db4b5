//! Payments, as a bank's statement or a spreadsheet has them.

use hourbook_rules::PaymentOrder;
use hourbook_types::{Cents, Currency, Price, Su, Text};

use crate::{Faults, Reading, column::Column, number::Number, sheet::Sheet, table::Row};

const COLUMNS: [Column; 7] = [
    Column::Amount,
    Column::Invoice,
    Column::Date,
    Column::Reference,
    Column::Currency,
    Column::Debit,
    Column::Direction,
];
/// What stands before an invoice's number, in a bank's line of text.
const INVOICE_WORDS: [&str; 8] = ["invoice", "inv", "rechnung", "facture", "factura", "fattura", "factuur", "faktura"];
const NUMBER_WORDS: [&str; 4] = ["no", "nr", "number", "n"];

pub struct Paid {
    pub line: u64,
    pub invoice: u64,
    pub order: PaymentOrder,
}

pub struct Payments {
    pub rows: Vec<Paid>,
    pub warnings: Vec<String>,
}

/// With `skips_others`, money that came in and names no invoice is passed over too.
pub fn read(text: &str, reading: &Reading, skips_others: bool) -> Result<Payments, Faults> {
    let (mut sheet, rows) = Sheet::read(text, &COLUMNS, reading, Currency::default())?;
    if !sheet.has(Column::Invoice) && !sheet.has(Column::Reference) {
        return Err(Faults::one(
            sheet.table.header_line,
            "no column names the invoices; head one invoice, or reference",
        ));
    }
    let rows = rows.iter().filter_map(|row| read_row(&mut sheet, row, skips_others)).collect();
    sheet.finish(|warnings| Payments { rows, warnings })
}

fn read_row(sheet: &mut Sheet, row: &Row, skips_others: bool) -> Option<Paid> {
    let is_debit = sheet.text(row, Column::Amount).is_none() && sheet.text(row, Column::Debit).is_some()
        || ["d", "dr", "debit", "dbit", "s"].contains(&sheet.raw(row, Column::Direction).to_lowercase().as_str());
    let amount = if is_debit {
        Su::ZERO
    } else {
        sheet.needed(row, Column::Amount).and_then(|_| sheet.figure(row, Column::Amount))?
    };
    let has_invoice = sheet.text(row, Column::Invoice).is_some();
    if amount <= Su::ZERO && !has_invoice {
        let is_returned =
            sheet.table.places(Column::Reference).any(|place| !invoices_in(row.cell(place), false).is_empty());
        let advice = if is_returned { "; if a payment was returned, reverse its entry" } else { "" };
        sheet.warnings.add(row.line, format!("passed over, as no money came in{advice}"));
        return None;
    }
    let texts =
        Vec::from_iter(sheet.table.places(Column::Reference).map(|place| row.cell(place)).filter(|it| !it.is_empty()));
    let (column, mut numbers) = match sheet.text(row, Column::Invoice) {
        Some(cell) => (Column::Invoice, invoices_in(cell, true)),
        None => (Column::Reference, texts.iter().flat_map(|text| invoices_in(text, false)).collect()),
    };
    numbers.sort_unstable();
    numbers.dedup();
    let invoice = match numbers[..] {
        [invoice] => invoice,
        [] if skips_others => {
            sheet.warnings.add(row.line, "passed over, as it names no invoice");
            return None;
        }
        [] => {
            return sheet.refuse(
                row,
                column,
                "names no invoice; add its number, as in \"Invoice 12\", or give --skip-others",
            );
        }
        _ => return sheet.refuse(row, column, "names several invoices; give each a row, with its own amount"),
    };
    let Some(amount) =
        amount.to_string().parse::<Price>().ok().map(|price| price.amount).filter(|it| *it > Cents::ZERO)
    else {
        return sheet.refuse(row, Column::Amount, "is no payment: give more than 0, with at most two decimals");
    };
    let in_cell = Number::of(sheet.raw(row, Column::Amount)).and_then(|number| number.currency);
    let in_column = sheet.text(row, Column::Currency).map(str::to_uppercase);
    let currency = in_column.or(in_cell).or(sheet.table.currencies.first().cloned());
    let price = Price { amount, currency };
    if price.to_string().parse() != Ok(price.clone()) {
        return sheet.refuse(row, Column::Currency, "is no currency; write its three letters, such as USD");
    }
    let at = match sheet.has(Column::Date) {
        true => Some(sheet.needed(row, Column::Date).and_then(|_| sheet.day(row, Column::Date))?),
        false => None,
    };
    let reference = (!texts.is_empty()).then(|| Text::fitted(&texts.join(" ")));
    Some(Paid { line: row.line, invoice, order: PaymentOrder { amount: Some(price), at, reference, reason: None } })
}

/// The numbers in `Invoice 12`, `INV-0012`, `inv12`, `Rechnung Nr. 12` or `Invoices 12 and 13`. With `may_be_bare`, a text that
/// is only a number counts too.
fn invoices_in(text: &str, may_be_bare: bool) -> Vec<u64> {
    if let Some(number) =
        text.trim_start_matches('#').trim_end_matches(".0").trim().parse().ok().filter(|_| may_be_bare)
    {
        return vec![number];
    }
    let text = text.to_lowercase();
    let tokens = text.split_whitespace().flat_map(|word| word.split_inclusive([',', '&', '+']));
    let (mut numbers, mut is_expected, mut is_listed) = (Vec::new(), false, false);
    for token in tokens {
        let (letters, rest) = token.split_at(token.find(|c: char| c.is_ascii_digit()).unwrap_or(token.len()));
        for word in letters.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()) {
            let names_invoice = INVOICE_WORDS.contains(&word.strip_suffix('s').unwrap_or(word));
            is_expected = names_invoice
                || is_expected && NUMBER_WORDS.contains(&word)
                || is_listed && ["and", "und"].contains(&word);
        }
        // Digits that go on, as in 2026-03 or 12.50, are a date or a sum.
        let number = rest.trim_end_matches(|c: char| !c.is_alphanumeric()).parse::<u64>().ok().filter(|_| is_expected);
        numbers.extend(number);
        is_listed = number.is_some() || is_listed && rest.is_empty() && !token.contains(char::is_alphabetic);
        is_expected = is_expected && rest.is_empty() || is_listed && token.ends_with([',', '&', '+']);
    }
    numbers
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_invoices_number_is_found_in_a_banks_text() {
        for (text, numbers) in [
            ("12", &[12][..]),
            ("#12", &[12]),
            ("INV-0012", &[12]),
            ("PO 4471 inv12 thanks", &[12]),
            ("Rechnung Nr. 12 vom 3.4.2026", &[12]),
            ("Invoice #12, March 2026", &[12]),
            ("Invoices 12, 13 and 14", &[12, 13, 14]),
            ("Invoice 2026-03", &[]),
            ("Order 12", &[]),
        ] {
            assert_eq!(super::invoices_in(text, true), numbers, "{text}");
        }
    }
}
