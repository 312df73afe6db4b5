//! Files for spreadsheets, accounting systems and auditors.

use axum::http::{HeaderValue, header};
use hourbook_api::{self as api, ExportFormat, ExportQuery};
use hourbook_app::UseCase;
use hourbook_types::Day;
use maud::html;
use serde::Deserialize;

use super::{page, period::Period};
use crate::{
    Filters, Pages, Shown, Visitor,
    kit::{Field, card},
};

pub(super) fn pages() -> Pages {
    Pages::new()
        .get("/finance/exports", api::Export::AUDIENCE, show)
        .get("/finance/exports/entries", api::Export::AUDIENCE, entries)
        .get("/finance/exports/general-ledger", api::GeneralLedger::AUDIENCE, general_ledger)
}

fn words(format: ExportFormat) -> &'static str {
    match format {
        ExportFormat::Csv => "CSV",
        ExportFormat::Xlsx => "Excel workbook",
        ExportFormat::Focus => "FOCUS 1.2",
        ExportFormat::Hledger => "hledger journal",
        ExportFormat::Beancount => "Beancount ledger",
        ExportFormat::Journal => "Journal, for an audit",
    }
}

async fn show(visitor: Visitor, Filters(period): Filters<Period>) -> Shown {
    let last_closed = visitor.all(api::ListCloses {}).await?.last().map(|close| close.month);
    let period = if period.from.or(period.through).is_some() {
        period
    } else {
        Period { from: last_closed, through: last_closed }
    };
    let formats = Field::select("format", "Format", ExportFormat::ALL.iter().map(|format| (format, words(*format))));
    let days = [Field::date("from", "From"), Field::date("through", "Through")];
    let entries = html! {
        p.muted { "Everything booked in a period. Leave the days empty for the whole ledger, as an audit needs it." }
        .roomy { (visitor.filter_form("/finance/exports/entries").fields(days).field(formats).submit("Download entries")) }
    };
    let upload = html! {
        p.muted {
            "Balanced debits and credits for each month, as CSV. The policy must give the account codes, under "
            code { "[finance.codes]" } ". Upload closed months only: an open one may still change."
        }
        .roomy { (visitor.filter_form("/finance/exports/general-ledger").fields(period.fields(&visitor)).submit("Download CSV")) }
    };
    let body = html! { .columns { (card("Entries", entries)) (card("General-ledger upload", upload)) } };
    Ok(page(&visitor, "Exports", "Files for spreadsheets, accounting systems and auditors.", body))
}

#[derive(Deserialize)]
struct Wanted {
    format: Option<ExportFormat>,
    from: Option<Day>,
    through: Option<Day>,
}

async fn entries(visitor: Visitor, Filters(Wanted { format, from, through }): Filters<Wanted>) -> Shown {
    let (format, to) = (format.unwrap_or(ExportFormat::Csv), through.map(|last| last.plus_days(1)));
    visitor.download(api::Export { query: ExportQuery { format, from, to, as_of: None } }).await
}

async fn general_ledger(visitor: Visitor, Filters(period): Filters<Period>) -> Shown {
    let mut file = visitor.download(api::GeneralLedger { months: period.months()? }).await?;
    let name = HeaderValue::from_static("attachment; filename=\"general-ledger.csv\"");
    file.headers_mut().insert(header::CONTENT_DISPOSITION, name);
    Ok(file)
}
