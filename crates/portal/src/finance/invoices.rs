//! Invoices and credit notes.

use axum::extract::Path;
use hourbook_api as api;
use hourbook_app::UseCase;
use hourbook_types::AccountName;
use maud::html;
use serde::Deserialize;

use super::{money, page, payments::invoice_path, period::Period};
use crate::{
    Filters, Pages, Shown, Visitor, in_path,
    kit::{Column, Field, Table, account_link, card_with, cells, day, empty, or_dash, paging},
    staff::{Place, download_button},
};

pub(super) fn pages() -> Pages {
    Pages::new()
        .get("/finance/invoices", api::ListInvoices::AUDIENCE, list)
        .get("/finance/invoices.pdf", api::ListInvoices::AUDIENCE, register)
        .get("/finance/invoices/{number}", api::GetInvoice::AUDIENCE, pdf)
        .get("/finance/invoices/{number}/jobs", api::GetInvoiceJobs::AUDIENCE, jobs)
}

#[derive(Deserialize)]
struct Payer {
    account: Option<AccountName>,
}

async fn list(
    visitor: Visitor,
    Filters(period): Filters<Period>,
    Filters(payer): Filters<Payer>,
    Filters(place): Filters<Place>,
) -> Shown {
    let invoices = place.page(&visitor, api::ListInvoices { months: period.months()?, account: payer.account }).await?;
    let rows = invoices.items.iter().map(|invoice| {
        let name = format!("{} {}", invoice.kind.title(), invoice.number);
        cells![
            html! { a href={ "/finance/invoices/" (invoice.number) } { (name) " (PDF)" } },
            account_link(&invoice.account),
            or_dash(invoice.fund.as_ref()),
            invoice.month,
            day(invoice.issued),
            visitor.credit(invoice.su, invoice.unit),
            format!("{} {}", money(invoice.total), invoice.currency),
            html! { a href=(invoice_path(invoice.number)) aria-label={ "Payments and jobs of " (name) } { "Payments and jobs" } },
        ]
    });
    let names = ["Document", "Account", "Fund", "Month", "Issued"].map(Column::Text);
    let advice = "They are issued as a month closes, for priced usage that no credit covered, and for meters and fees.";
    let table = Table::new(
        "Invoices",
        &[&names[..], &[visitor.credit_heading(), "Total"].map(Column::Figure), &[Column::Text("More")]].concat(),
    )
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

async fn register(visitor: Visitor, Filters(period): Filters<Period>, Filters(payer): Filters<Payer>) -> Shown {
    visitor.download(api::ListInvoices { months: period.months()?, account: payer.account }).await
}

async fn pdf(visitor: Visitor, Path(number): Path<String>) -> Shown {
    visitor.download(api::GetInvoice { number: in_path(&number)? }).await
}

async fn jobs(visitor: Visitor, Path(number): Path<String>) -> Shown {
    visitor.download(api::GetInvoiceJobs { number: in_path(&number)? }).await
}
