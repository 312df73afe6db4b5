//! The runs behind a figure.

use axum::{body::Body, http::header, response::IntoResponse};
use futures_util::{StreamExt, stream};
use hourbook_api::{self as api, MAX_PAGE_ITEMS, Options, Page, Run, RunSelection};
use hourbook_app::{fields, figures::csv_row};
use hourbook_rules::runs::Status;
use maud::{Markup, html};
use serde_json::json;

use super::{
    controls::{controls, lead},
    moved, page,
    question::Question,
};
use crate::{
    Filters, Shown, Trouble, Visitor,
    jobs::{Order, order_field},
    kit::{Column, Table, Tone, account_link, badge, card_with, cells, count, duration, empty, or_dash, paging},
    staff::{Place, download_button},
};

const FIELDS: [&str; 16] = fields!(Run:
    cluster, job, account, user, partition, qos, submit, start, end, elapsed_seconds, state, cpus, gpus, status, charged, held
);

fn runs(question: &Question, by_cost: Option<bool>) -> api::ListRuns {
    api::ListRuns { selection: RunSelection { by_cost, ..RunSelection::default() }, filter: question.filter.clone() }
}

pub async fn show(
    visitor: Visitor,
    question: Question,
    Filters(order): Filters<Order>,
    Filters(place): Filters<Place>,
) -> Shown {
    let runs = place.page(&visitor, runs(&question, order.by_cost)).await?;
    let columns = [
        &[Column::Text("Job"), Column::Figure(visitor.credit_heading())][..],
        &["Started", "User", "Account", "Partition"].map(Column::Text),
        &["CPUs", "GPUs", "Ran for"].map(Column::Figure),
    ];
    let rows = runs.items.iter().map(|run| {
        cells![
            crate::jobs::job_link(run.job, &run.cluster),
            charge(&visitor, run),
            visitor.time(run.start),
            or_dash(run.user.as_ref()),
            account_link(&run.account),
            or_dash(run.partition.as_ref()),
            count(run.cpus),
            count(run.gpus.unwrap_or(0)),
            or_dash(run.end.map(|_| duration(run.elapsed_seconds.into()))),
        ]
    });
    let table = Table::new("Runs", &columns.concat())
        .rows(rows)
        .or(empty("No jobs here", "Choose a longer period, or take a filter away."));
    let download = download_button(&moved(&visitor, "/explore/jobs.csv", &[]), "Download CSV");
    let body = html! {
        (controls(&visitor, &question, vec![order_field()]))
        (card_with(if order.by_cost == Some(true) { "Jobs, dearest first" } else { "Jobs, latest first" }, download, html! { (table) (paging(&visitor.uri, runs.next.as_deref())) }))
    };
    Ok(page(&visitor, "Jobs", lead(&visitor, &question), body))
}

fn charge(visitor: &Visitor, run: &Run) -> Markup {
    match run.status {
        Status::Charged => html! { (visitor.credit(run.charged, run.unit)) },
        Status::Held => badge(Tone::Info, format!("{} held", visitor.credit(run.held, run.unit))),
        other => badge(Tone::Warning, other.word()),
    }
}

/// It may hold millions of runs, so it is sent a page at a time. If a later page fails, so does the connection.
pub async fn download(visitor: Visitor, question: Question) -> Shown {
    let runs = runs(&question, None);
    let header = format!("{}\n", fields(&visitor).join(","));
    let (first, next) = lines(&visitor, runs.clone(), None).await?;
    let rest = stream::try_unfold(next, move |cursor: Option<String>| {
        let (visitor, runs) = (visitor.clone(), runs.clone());
        async move {
            let Some(_) = cursor else { return Ok(None) };
            lines(&visitor, runs, cursor).await.map(Some).map_err(|trouble| trouble.detail)
        }
    });
    let begun = stream::iter([header.into_bytes(), first].map(Ok));
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"jobs.csv\""),
    ];
    Ok((headers, Body::from_stream(begun.chain(rest))).into_response())
}

fn fields(visitor: &Visitor) -> Vec<&'static str> {
    FIELDS.into_iter().chain(fields!(Run: unit).into_iter().filter(|_| !visitor.offers.units.is_empty())).collect()
}

/// One page as CSV, and the cursor of the next.
async fn lines(
    visitor: &Visitor,
    runs: api::ListRuns,
    cursor: Option<String>,
) -> Result<(Vec<u8>, Option<String>), Trouble> {
    let Page { items, next, .. } = visitor.call_with(runs, Options::page(cursor, MAX_PAGE_ITEMS)).await?;
    let fields = fields(visitor);
    Ok((items.iter().map(|run| csv_row(&json!(run), &fields)).collect::<String>().into_bytes(), next))
}
