//! Invoices and credit notes.

use axum::extract::Path;
use hourbook_api::{Page, money::InvoiceQuery};
use hourbook_reports::money::Invoice;
use maud::html;
use serde_json::json;

use super::{money, page, period::Period};
use crate::{
    Filters, Shown, Visitor,
    kit::{Column, Field, Table, account_link, card_with, cells, day, empty, paging, su},
    staff::{Place, download_button, some, with},
};

pub async fn list(
    visitor: Visitor,
    Filters(period): Filters<Period>,
    Filters(payer): Filters<InvoiceQuery>,
    Filters(place): Filters<Place>,
) -> Shown {
    let invoices: Page<Invoice> = some(&visitor, &["invoices"], &with(&period.months()?, json!(payer)), place).await?;
    let rows = invoices.items.iter().map(|invoice| {
        let name = format!("{} {}", invoice.kind.title(), invoice.number);
        cells![
            html! { a href={ "/finance/invoices/" (invoice.number) } { (name) " (PDF)" } },
            account_link(&invoice.account),
            invoice.month,
            day(invoice.issued),
            su(invoice.su),
            format!("{} {}", money(invoice.total), invoice.currency),
        ]
    });
    let names = ["Document", "Account", "Month", "Issued"].map(Column::Text);
    let advice =
        "They are issued as a month closes, for usage that no credit covered, if the policy gives that a price.";
    let table = Table::new("Invoices", &[&names[..], &["SU", "Total"].map(Column::Figure)].concat())
        .rows(rows)
        .or(empty("No invoices here", advice));
    let form = visitor.filter_form("/finance/invoices").field(Field::text("account", "Account"));
    let register = format!("/finance/invoices.pdf?{}", visitor.uri.query().unwrap_or_default());
    let body = html! {
        section.card.controls aria-label="What is shown" { (form.fields(period.fields(&visitor)).submit("Show")) }
        (card_with(
            "Invoices and credit notes",
            html! { @if !invoices.items.is_empty() { (download_button(&register, "Download the register (PDF)")) } },
            html! { (table) (paging(&visitor.uri, invoices.next.as_deref())) },
        ))
    };
    Ok(page(&visitor, "Invoices", "Bills for closed months. They never change.", body))
}

pub async fn register(
    visitor: Visitor,
    Filters(period): Filters<Period>,
    Filters(payer): Filters<InvoiceQuery>,
) -> Shown {
    visitor
        .download(&["invoices"], &with(&period.months()?, json!({ "account": payer.account, "format": "pdf" })))
        .await
}

pub async fn pdf(visitor: Visitor, Path(number): Path<String>) -> Shown {
    visitor.download(&["invoices", &number], &[("format", "pdf")]).await
}
