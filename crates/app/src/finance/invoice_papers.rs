//! Invoices, and their register, laid out for print.

use std::collections::BTreeMap;

use hourbook_api::{DrawnFrom, DrawnInvoice};
use hourbook_print::{
    Align::{self, Left, Right},
    Document, Table,
};
use hourbook_reports::money::{Cents, Invoice};

use super::papers::source;
use crate::figures::grouped;

fn columns(columns: &[(&str, Align)]) -> Vec<(String, Align)> {
    columns.iter().map(|(name, align)| (name.to_string(), *align)).collect()
}

pub fn invoice(DrawnInvoice { invoice, checkpoint }: &DrawnInvoice) -> Document {
    let rows = invoice
        .lines
        .iter()
        .map(|line| vec![invoice.describe(line), figure(line.su), line.price_per_su.to_string(), figure(line.amount)]);
    let facts = [
        ("Account", invoice.account.to_string()),
        ("Month", invoice.month.to_string()),
        ("Issued", invoice.issued.to_string()),
        ("Total", format!("{} {}", figure(invoice.total), invoice.currency)),
    ];
    let terms = invoice.payment_terms.iter().map(|terms| ("Terms", terms.to_string()));
    let usage = Table {
        title: "Usage that no credit covered".into(),
        columns: columns(&[
            ("Item", Left),
            ("SU", Right),
            ("Price per SU", Right),
            (&invoice.currency.to_string(), Right),
        ]),
        rows: rows.collect(),
        total: Some(vec!["Total".into(), figure(invoice.su), String::new(), figure(invoice.total)]),
    };
    let rounding = "Each line is rounded half to even to the cent.".to_owned();
    Document {
        issuer: invoice.issuer.as_ref().map(ToString::to_string),
        title: format!("{} {}", invoice.kind.title(), invoice.number),
        subtitle: format!("{}, {}", invoice.account, invoice.month),
        facts: facts.into_iter().chain(terms).map(|(label, value)| (label.into(), value)).collect(),
        tables: vec![usage],
        footer: [rounding].into_iter().chain(source(checkpoint)).collect(),
    }
}

/// A table for each currency.
pub fn register(invoices: &[Invoice], checkpoint: &DrawnFrom) -> Document {
    let mut by_currency: BTreeMap<_, Vec<&Invoice>> = BTreeMap::new();
    invoices.iter().for_each(|invoice| by_currency.entry(invoice.currency).or_default().push(invoice));
    let tables = by_currency.into_iter().map(|(currency, invoices)| {
        let row = |Invoice { number, kind, month, account, su, total, .. }: &Invoice| {
            vec![
                number.to_string(),
                kind.title().into(),
                month.to_string(),
                account.to_string(),
                figure(su),
                figure(total),
            ]
        };
        let total: Cents = invoices.iter().map(|invoice| invoice.total).sum();
        Table {
            title: format!("In {currency}"),
            columns: columns(&[
                ("Number", Left),
                ("Kind", Left),
                ("Month", Left),
                ("Account", Left),
                ("SU", Right),
                ("Total", Right),
            ]),
            total: Some(["Total", "", "", "", "", &figure(total)].map(String::from).into()),
            rows: invoices.into_iter().map(row).collect(),
        }
    });
    let months =
        invoices.first().zip(invoices.last()).map(|(first, last)| format!("{} to {}", first.month, last.month));
    Document {
        issuer: invoices.last().and_then(|last| last.issuer.as_ref()).map(ToString::to_string),
        title: "Invoices".into(),
        subtitle: months.unwrap_or_else(|| "None was issued".into()),
        facts: Vec::new(),
        tables: tables.collect(),
        footer: source(checkpoint).into_iter().collect(),
    }
}

/// With every decimal, so that a reader can multiply it out, and commas between the thousands.
fn figure(number: impl ToString) -> String {
    grouped(&number.to_string())
}
