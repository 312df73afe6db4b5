//! The roll-forward, costs, the general-ledger upload and invoices.

mod papers;
mod upload;

use std::{collections::BTreeSet, ops::Range, sync::Arc};

use axum::{
    Json,
    extract::State,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use hourbook_api::{
    Page, Paging,
    money::{CostQuery, DrawnInvoice, InvoiceQuery, Months, RollQuery, UploadForm, UploadQuery},
    statements::{Form, InForm},
};
use hourbook_app::service::Service;
use hourbook_engine::Error;
use hourbook_reports::money::{self, Cost, CostKey, Invoice, LedgerLine, MonthBooks, Roll};
use hourbook_types::calendar::Day;
use tokio::sync::Semaphore;
use utoipa_axum::routes;

use super::statements::{drawn_from, pdf};
use crate::{
    http::{
        Routes, Shared, blocking,
        extract::{Query, Segment},
        paging::Window,
    },
    problem::Problem,
};

pub fn routes() -> Routes {
    let resources =
        [routes!(roll_forward), routes!(costs), routes!(general_ledger), routes!(list_invoices), routes!(get_invoice)];
    resources.into_iter().fold(Routes::new(), Routes::routes)
}

fn whole_months(Months { from, to }: Months) -> Result<Range<Day>, Problem> {
    for (field, day) in [("from", from), ("to", to)] {
        if let Some(first) = day.map(Day::first_of_month).filter(|first| Some(*first) != day) {
            return Err(Problem::field(field, format!("money is kept by whole months; give a first, such as {first}")));
        }
    }
    let days = from.unwrap_or(Day::FIRST)..to.unwrap_or(Day::LAST);
    if days.is_empty() {
        return Err(Problem::field("to", format!("it is the first day left out; give one after {}", days.start)));
    }
    Ok(days)
}

/// Otherwise a crowd of reports, which take turns at the books, would hold every blocking thread.
async fn in_turn<T: Send + 'static>(
    service: Arc<Service>,
    work: impl FnOnce(&Service) -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    static TURNS: Semaphore = Semaphore::const_new(2);
    let turn = TURNS.acquire().await.map_err(Problem::internal)?;
    blocking(service, move |service| {
        let _turn = turn;
        work(service)
    })
    .await
}

/// At least the months before `to`, and the entry that they are drawn from.
fn months_before(Service { engine, books, .. }: &Service, to: Day) -> Result<(u64, Arc<[MonthBooks]>), Error> {
    match engine.state().months.closing_entry(to) {
        Some(close) => Ok((close, engine.bookkeeper()?.0.closed_months().into())),
        None => books.all_months(engine),
    }
}

/// Prepaid money: opening + moved in + sold − earned − forfeited − refunded = closing.
#[utoipa::path(get, path = "/v1/roll-forward", tag = "finance", params(Months, RollQuery, Paging), responses((status = OK, body = Page<Roll>)))]
async fn roll_forward(
    State(service): Shared,
    Query((months, RollQuery { by }, paging)): Query<(Months, RollQuery, Paging)>,
) -> Result<Json<Page<Roll>>, Problem> {
    let (days, window) = (whole_months(months)?, Window::new(paging)?);
    in_turn(service, move |service| {
        let (seq, months) = months_before(service, days.end)?;
        let rows = money::roll_forward(&months, &days, by.unwrap_or_default());
        Ok(Json(window.page_of_all(seq, rows.into_iter().enumerate())))
    })
    .await
}

/// What was paid for and what was given, by fund, school, department, account or month.
#[utoipa::path(get, path = "/v1/costs", tag = "finance", params(Months, CostQuery, Paging), responses((status = OK, body = Page<Cost>)))]
async fn costs(
    State(service): Shared,
    Query((months, CostQuery { by }, paging)): Query<(Months, CostQuery, Paging)>,
) -> Result<Json<Page<Cost>>, Problem> {
    let (days, window) = (whole_months(months)?, Window::new(paging)?);
    let names = by.iter().flat_map(|names| names.split(',')).filter(|name| !name.is_empty());
    let by: Result<BTreeSet<CostKey>, _> = names.map(str::parse).collect();
    let by = Vec::from_iter(by.map_err(|bad| Problem::field("by", bad))?);
    in_turn(service, move |service| {
        let (seq, months) = months_before(service, days.end)?;
        Ok(Json(window.page_of_all(seq, money::costs(&months, &days, &by).into_iter().enumerate())))
    })
    .await
}

/// Balanced debits and credits for each month, under the account codes of the policy.
#[utoipa::path(get, path = "/v1/general-ledger", tag = "finance", params(Months, UploadQuery, Paging), responses((status = OK, content((Page<LedgerLine> = "application/json"), (String = "text/csv")))))]
async fn general_ledger(
    State(service): Shared,
    Query((months, UploadQuery { format }, paging)): Query<(Months, UploadQuery, Paging)>,
) -> Result<Response, Problem> {
    let (days, window) = (whole_months(months)?, Window::new(paging)?);
    in_turn(service, move |service| {
        // A code that a month closed without comes from a later policy, so this reads on past the close.
        let (pin, (last, months)) = (service.engine.pin(Some(days.end), None)?, months_before(service, Day::LAST)?);
        let (seq, lines) = (if pin.is_closed { pin.seq } else { last }, money::general_ledger(&months, &days)?);
        Ok(match format.unwrap_or_default() {
            UploadForm::Json => Json(window.page_of_all(seq, lines.into_iter().enumerate())).into_response(),
            UploadForm::Csv => {
                ([(header::CONTENT_TYPE, "text/csv; charset=utf-8")], upload::csv(&lines)).into_response()
            }
        })
    })
    .await
}

/// All that were issued with the months before `to`, and the entry that closed the last of those months.
fn issued_before(Service { engine, .. }: &Service, to: Day) -> Result<(u64, Vec<Invoice>), Error> {
    let state = engine.state();
    let Some(close) = state.months.closing_entry(to.min(state.months.first_open_day())) else {
        return Ok((state.seq, Vec::new()));
    };
    Ok((close, money::invoices(&engine.bookkeeper()?.0.closed_months())))
}

/// The invoices and credit notes of closed months, by number. The PDF is their register.
#[utoipa::path(get, path = "/v1/invoices", tag = "finance", params(Months, InvoiceQuery, InForm, Paging), responses((status = OK, content((Page<Invoice> = "application/json"), (String = "application/pdf")))))]
async fn list_invoices(
    State(service): Shared,
    Query((months, InvoiceQuery { account }, InForm { format }, paging)): Query<(Months, InvoiceQuery, InForm, Paging)>,
) -> Result<Response, Problem> {
    let (days, window) = (whole_months(months)?, Window::new(paging)?);
    in_turn(service, move |service| {
        let state = service.engine.state();
        let payer = account.as_ref().map(|name| state.resolve(name));
        payer.iter().try_for_each(|name| state.account(name).map(drop))?;
        let (seq, mut invoices) = issued_before(service, days.end)?;
        invoices.retain(|invoice| {
            days.contains(&invoice.month.days().start)
                && payer.is_none_or(|payer| payer == state.resolve(&invoice.account))
        });
        Ok(match format.unwrap_or_default() {
            Form::Json => {
                Json(window.page_of_all(seq, invoices.into_iter().map(|each| (each.number, each)))).into_response()
            }
            Form::Pdf => pdf("invoices", papers::register(&invoices, &drawn_from(&service.engine, seq)?)),
        })
    })
    .await
}

/// One invoice or credit note. It never changes.
#[utoipa::path(get, path = "/v1/invoices/{number}", tag = "finance", params(("number" = u64, Path), InForm), responses((status = OK, content((DrawnInvoice = "application/json"), (String = "application/pdf")))))]
async fn get_invoice(
    State(service): Shared,
    Segment(number): Segment<u64>,
    Query((InForm { format },)): Query<(InForm,)>,
) -> Result<Response, Problem> {
    in_turn(service, move |service| {
        let (_, invoices) = issued_before(service, Day::LAST)?;
        let remedy = match invoices.len() {
            0 => "none is issued until a month closes with finance.usage_price_per_su in its policy".into(),
            last => format!("they run from 1 to {last}, and `hourbook finance invoices` lists them"),
        };
        let invoice = invoices.into_iter().find(|invoice| invoice.number == number);
        let invoice = invoice
            .ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, format!("there is no invoice {number}; {remedy}")))?;
        let drawn = DrawnInvoice { checkpoint: drawn_from(&service.engine, invoice.seq)?, invoice };
        Ok(match format.unwrap_or_default() {
            Form::Json => Json(drawn).into_response(),
            Form::Pdf => pdf(&format!("invoice-{number}"), papers::invoice(&drawn)),
        })
    })
    .await
}
