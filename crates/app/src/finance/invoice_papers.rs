//! Invoices, and their register, laid out for print.

use std::collections::BTreeMap;

use hourbook_api::{DrawnFrom, DrawnInvoice};
use hourbook_print::{Document, Table};
use hourbook_reports::money::{Invoice, InvoiceKind, LineKind};
use hourbook_types::{Cents, Day, Ratio, Su};

use super::papers::{columns, source};
use crate::figures::grouped;

/// A credit note has none.
pub fn due(invoice: &Invoice) -> Option<Day> {
    invoice.due.filter(|_| invoice.kind == InvoiceKind::Invoice)
}

pub fn invoice(drawn: &DrawnInvoice) -> Document {
    let DrawnInvoice { invoice, checkpoint } = drawn;
    if invoice.due.is_none() {
        return of_version_1(drawn);
    }
    let addressee =
        (0..).zip(&invoice.address).map(|(place, line)| (if place == 0 { "To" } else { "" }, Some(line.to_string())));
    let facts = addressee.chain([
        ("Account", Some(invoice.account.to_string())),
        ("Fund", invoice.fund.as_ref().map(ToString::to_string)),
        ("Order", invoice.order.as_ref().map(ToString::to_string)),
        ("Period", Some(format!("{} to {}", invoice.month.days().start, invoice.month.last_day()))),
        ("Issued", Some(invoice.issued.to_string())),
        ("Due", due(invoice).map(|due| due.to_string())),
        ("Total", Some(format!("{} {}", figure(invoice.total), invoice.currency))),
        ("Terms", invoice.payment_terms.as_ref().map(ToString::to_string)),
    ]);
    let rows = invoice.lines.iter().map(|line| {
        let quantity =
            line.quantity.zip(line.unit.as_ref()).map(|(quantity, unit)| format!("{} {unit}", figure(quantity)));
        let each = line.unit_price.map(with_cents);
        vec![line.description.clone(), quantity.unwrap_or_default(), each.unwrap_or_default(), figure(line.amount)]
    });
    let currency = invoice.currency.to_string();
    let lines = Table {
        title: "Charges".into(),
        columns: columns(&["Item", "Quantity", &format!("{currency} each"), &currency], 3),
        rows: rows.collect(),
        total: Some(vec!["Total".into(), String::new(), String::new(), figure(invoice.total)]),
    };
    let has_usage = invoice.lines.iter().any(|line| line.kind == LineKind::Usage);
    let notes = [
        has_usage.then(|| {
            let is_in_su = invoice.lines.iter().filter_map(|line| line.credit_unit()).all(|unit| unit.is_su());
            let what = if is_in_su { "service units (SU)" } else { "each line's unit" };
            format!("Computing is counted in {what}, with any reservation or storage that is priced so. The list of jobs has each. A job counts in the month in which it started.")
        }),
        (invoice.su_from_credit > Su::ZERO).then(|| {
            format!(
                "The account's credit paid for {} {} in this month, which are not billed.",
                figure(invoice.su_from_credit), invoice.unit
            )
        }),
        (invoice.kind == InvoiceKind::CreditNote)
            .then(|| "This is set against anything that you still owe on earlier invoices.".into()),
    ];
    Document {
        issuer: invoice.issuer.as_ref().map(ToString::to_string),
        issuer_address: invoice.issuer_address.iter().map(ToString::to_string).collect(),
        title: format!("{} {}", invoice.kind.title(), invoice.number),
        subtitle: format!("{}, {}", invoice.account, invoice.month.in_words()),
        facts: facts.filter_map(|(label, value)| Some((label.into(), value?))).collect(),
        tables: vec![lines],
        footer: notes.into_iter().flatten().chain(source(checkpoint)).collect(),
    }
}

/// With two decimals, or all that it has.
fn with_cents(price: Ratio) -> String {
    if 100 % price.fraction().1 == 0 { figure(Cents::rounding(price.exact())) } else { figure(price.decimal()) }
}

/// An invoice that was issued stays the same bytes.
fn of_version_1(DrawnInvoice { invoice, checkpoint }: &DrawnInvoice) -> Document {
    let rows = invoice.lines.iter().map(|line| {
        let each = line.price_per_su.unwrap_or_default().to_string();
        vec![line.description.clone(), figure(line.su), each, figure(line.amount)]
    });
    let facts = [
        ("Account", invoice.account.to_string()),
        ("Month", invoice.month.to_string()),
        ("Issued", invoice.issued.to_string()),
        ("Total", format!("{} {}", figure(invoice.total), invoice.currency)),
    ];
    let terms = invoice.payment_terms.iter().map(|terms| ("Terms", terms.to_string()));
    let usage = Table {
        title: "Usage that no credit covered".into(),
        columns: columns(&["Item", "SU", "Price per SU", &invoice.currency.to_string()], 3),
        rows: rows.collect(),
        total: Some(vec!["Total".into(), figure(invoice.su), String::new(), figure(invoice.total)]),
    };
    let rounding = "Each line is rounded half to even to the cent.".to_owned();
    Document {
        issuer: invoice.issuer.as_ref().map(ToString::to_string),
        issuer_address: Vec::new(),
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
        let row = |Invoice { number, kind, month, account, fund, su, unit, total, .. }: &Invoice| {
            vec![
                number.to_string(),
                kind.title().into(),
                month.to_string(),
                fund.as_ref().map_or(account.to_string(), |fund| format!("{account}, {fund}")),
                unit.named().map_or(figure(su), |unit| format!("{} {unit}", figure(su))),
                figure(total),
            ]
        };
        let total: Cents = invoices.iter().map(|invoice| invoice.total).sum();
        Table {
            title: format!("In {currency}"),
            columns: columns(
                &[
                    "Number",
                    "Kind",
                    "Month",
                    "Account",
                    if invoices.iter().all(|it| it.unit.is_su()) { "SU" } else { "Use" },
                    "Total",
                ],
                2,
            ),
            total: Some(["Total", "", "", "", "", &figure(total)].map(String::from).into()),
            rows: invoices.into_iter().map(row).collect(),
        }
    });
    let months =
        invoices.first().zip(invoices.last()).map(|(first, last)| format!("{} to {}", first.month, last.month));
    Document {
        issuer: invoices.last().and_then(|last| last.issuer.as_ref()).map(ToString::to_string),
        issuer_address: Vec::new(),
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
