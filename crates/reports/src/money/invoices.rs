//! Bills for the usage that no credit covered.

use hourbook_rules::Month;
use hourbook_types::{AccountName, Currency, Day, Figure, Su, Text, words};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Cents, MonthBooks, flows::Flow};

words! {
    InvoiceKind { Invoice = "invoice", CreditNote = "credit_note" }
}

impl InvoiceKind {
    pub fn title(self) -> &'static str {
        match self {
            Self::Invoice => "Invoice",
            Self::CreditNote => "Credit note",
        }
    }
}

/// One account's bill for one closed month, in one currency.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Invoice {
    /// Counts from 1, without gaps.
    pub number: u64,
    pub kind: InvoiceKind,
    /// The day its month was closed.
    pub issued: Day,
    pub month: Month,
    /// Its name at the time.
    pub account: AccountName,
    pub currency: Currency,
    pub su: Su,
    pub total: Cents,
    /// The entry that closed its month.
    pub seq: u64,
    pub issuer: Option<Text>,
    pub payment_terms: Option<Text>,
    pub lines: Vec<InvoiceLine>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct InvoiceLine {
    /// When the jobs started. A month before the invoice's makes the line a correction.
    pub usage_month: Month,
    pub su: Su,
    pub price_per_su: Figure,
    pub amount: Cents,
}

impl Invoice {
    pub fn describe(&self, line: &InvoiceLine) -> String {
        let what = if line.usage_month == self.month { "Usage in" } else { "Correction to" };
        format!("{what} {}", line.usage_month)
    }
}

/// In order of month, account and currency. Months close in order, so a number never changes.
pub fn invoices(months: &[MonthBooks]) -> Vec<Invoice> {
    let mut invoices: Vec<Invoice> = Vec::new();
    for (books, issued) in months.iter().filter_map(|books| Some((books, books.closed?))) {
        for (item, su, amount) in books.flows.iter() {
            let Flow::Owed(usage_month, Some(price_per_su)) = item.flow else { continue };
            let is_begun = |last: &mut Invoice| {
                (last.month, &last.account, last.currency) == (books.month, &item.account, item.currency)
            };
            let mut invoice = invoices.pop_if(is_begun).unwrap_or_else(|| Invoice {
                number: invoices.len() as u64 + 1,
                kind: InvoiceKind::Invoice,
                issued,
                month: books.month,
                account: item.account.clone(),
                currency: item.currency,
                su: Su::ZERO,
                total: Cents::ZERO,
                seq: books.seq,
                issuer: books.terms.organisation.clone(),
                payment_terms: books.terms.payment_terms.clone(),
                lines: Vec::new(),
            });
            invoice.lines.push(InvoiceLine { usage_month, su, price_per_su, amount });
            invoice.su += su;
            invoice.total += amount;
            invoice.kind = if invoice.total < Cents::ZERO { InvoiceKind::CreditNote } else { InvoiceKind::Invoice };
            invoices.push(invoice);
        }
    }
    invoices
}
