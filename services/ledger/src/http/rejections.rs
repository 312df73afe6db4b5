//! Listing, retrying and dismissing what could not be booked.

use std::ops::ControlFlow;

use axum::{
    Json,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
};
use hourbook_api::{
    Page, Paging, Recorded,
    imports::{Imported, RejectedRow},
    rejections::{Dismissal, Rejection, RejectionSelection, Retry},
};
use hourbook_core::{
    command::{self, Command, Request, Resolution},
    entry::Entry,
    name::Text,
    report::Report,
};
use hourbook_engine::{Engine, Lane, Rejected, Settle};
use hourbook_slurm::{Options, Row, read_dump};
use utoipa_axum::routes;

use super::{
    Routes, Shared, blocking,
    entries::line,
    extract::{Author, Body, Query, Segment},
    paging::Window,
    problem::Problem,
};
use crate::intake::{REJECTIONS_SHOWN, place};

const RETRIED_AT_ONCE: usize = 1_000;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_rejections))
        .routes(routes!(rejected_input))
        .routes(routes!(retry))
        .routes(routes!(dismiss))
}

fn rejection_at(engine: &Engine, seq: u64) -> Result<command::Rejection, Problem> {
    match serde_json::from_slice(&line(engine, seq)?).map_err(Problem::internal)? {
        Entry { facts: Command::Reject(rejection), .. } => Ok(rejection),
        _ => Err(Problem::new(
            StatusCode::NOT_FOUND,
            format!("entry {seq} is no rejection; `hourbook rejected list` shows them"),
        )),
    }
}

/// Rows and messages that could not be booked, oldest first.
#[utoipa::path(get, path = "/v1/rejections", tag = "feeds", params(RejectionSelection, Paging), responses((status = OK, body = Page<Rejection>)))]
async fn list_rejections(
    State(service): Shared,
    Query((selection, paging)): Query<(RejectionSelection, Paging)>,
) -> Result<Json<Page<Rejection>>, Problem> {
    let (window, all) = (Window::new(paging)?, selection.all.unwrap_or(false));
    blocking(service, move |service| {
        let wanted = |known: &Rejected| window.is_ahead(&known.seq) && (all || known.resolution.is_none());
        let answer = service.engine.rejections(wanted, window.wanted())?;
        let rest = answer.value.into_iter().map(|Rejected { seq, recorded_at, source, rejection, resolution }| {
            let (place, cause, digest) = (place(source.as_ref()), rejection.cause, rejection.id);
            (seq, Rejection { entry: seq, recorded_at, place, cause, resolution, digest })
        });
        Ok(Json(window.page(answer.seq, rest)))
    })
    .await
}

/// A rejection's bytes, as a dump of their own that can be mended and imported.
#[utoipa::path(get, path = "/v1/rejections/{entry}/input", tag = "feeds", params(("entry" = u64, Path)), responses((status = OK, body = String, content_type = "application/octet-stream")))]
async fn rejected_input(State(service): Shared, Segment(seq): Segment<u64>) -> Result<impl IntoResponse, Problem> {
    let bytes = blocking(service, move |service| {
        Ok(service.engine.folder().rejected_bytes(rejection_at(&service.engine, seq)?.id)?)
    });
    Ok(([(header::CONTENT_TYPE, "application/octet-stream")], bytes.await?))
}

/// Closes a rejection without booking it. Its bytes are kept.
#[utoipa::path(post, path = "/v1/rejections/{entry}/dismissal", tag = "feeds", params(("entry" = u64, Path)), request_body = Dismissal, responses((status = OK, body = Recorded)))]
async fn dismiss(
    State(service): Shared,
    Segment(seq): Segment<u64>,
    author: Author,
    Body(dismissal): Body<Dismissal>,
) -> Result<Json<Recorded>, Problem> {
    let rejection = blocking(service.clone(), move |service| rejection_at(&service.engine, seq)).await?.id;
    let command = Command::Resolve { rejection, outcome: Resolution::Dismissed, reason: Some(dismissal.reason) };
    Ok(Json(author.command(&service, command).await?.0))
}

/// Reads open rejections again. Those that now read are booked and closed; the others stay open.
#[utoipa::path(post, path = "/v1/rejections/retry", tag = "feeds", request_body = Retry, responses((status = OK, body = Imported)))]
async fn retry(
    State(service): Shared,
    author: Author,
    Body(mut retry): Body<Retry>,
) -> Result<Json<Imported>, Problem> {
    retry.entries.sort_unstable();
    blocking(service, move |service| {
        let engine = &service.engine;
        retry.entries.iter().try_for_each(|seq| rejection_at(engine, *seq).map(drop))?;
        let (mut result, mut after, accounts_before) = (Imported::default(), 0, engine.state().accounts.len());
        loop {
            let chosen = |seq| retry.entries.is_empty() || retry.entries.binary_search(&seq).is_ok();
            let open = engine.rejections(
                |known| known.seq > after && known.resolution.is_none() && chosen(known.seq),
                RETRIED_AT_ONCE,
            )?;
            let Some(last) = open.value.last().filter(|_| !service.is_stopping()) else {
                return Ok(Json(Imported {
                    seq: open.seq,
                    new_accounts: engine.state().accounts.len() - accounts_before,
                    ..result
                }));
            };
            after = last.seq;
            open.value.iter().try_for_each(|known| retry_one(engine, &author.actor, known, &retry, &mut result))?;
        }
    })
    .await
}

fn retry_one(
    engine: &Engine,
    actor: &Text,
    known: &Rejected,
    retry: &Retry,
    result: &mut Imported,
) -> Result<(), Problem> {
    let request = |command| Request { actor: actor.clone(), source: None, command };
    let mut failed = None;
    match read_again(engine, &known.rejection, retry) {
        Ok(reports) => {
            result.tally.skipped += u64::from(reports.is_empty());
            let requests = reports.into_iter().map(|report| request(Command::Report(report))).collect();
            for outcome in engine.submit(Lane::Bulk, requests, Settle::Touched)?.outcomes {
                match outcome {
                    Ok(decision) => result.tally.count(&decision),
                    Err(refusal) => failed = Some(refusal.to_string()),
                }
            }
        }
        Err(cause) => failed = Some(cause),
    }
    let Some(cause) = failed else {
        let resolve = Command::Resolve { rejection: known.rejection.id, outcome: Resolution::Retried, reason: None };
        return Ok(engine.command(request(resolve)).map(drop)?);
    };
    result.tally.rejected += 1;
    if result.rejections.len() < REJECTIONS_SHOWN {
        result
            .rejections
            .push(RejectedRow { place: format!("rejection {} ({})", known.seq, place(known.source.as_ref())), cause });
    }
    Ok(())
}

/// Its reports, or why it still cannot be read.
fn read_again(engine: &Engine, rejection: &command::Rejection, retry: &Retry) -> Result<Vec<Report>, String> {
    let bytes = engine.folder().rejected_bytes(rejection.id).map_err(|error| error.to_string())?;
    let first_zone = rejection.timezone.as_ref().and_then(|zone| zone.as_str().parse().ok());
    let options = Options {
        zone: retry.timezone.clone().or(first_zone).unwrap_or_default(),
        cluster: retry.cluster.clone().or(rejection.cluster.clone()),
        columns: None,
        delimiter: None,
        now: engine.now(),
    };
    let (mut reports, mut verdict) = (Vec::new(), Err(rejection.cause.to_string()));
    let read = read_dump(&bytes[..], &options, |_, row| {
        verdict = match row {
            Row::Report(report) => {
                reports.push(report);
                Ok(())
            }
            Row::NotARun => Ok(()),
            Row::Rejected(rejected) => Err(rejected.cause),
        };
        if verdict.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    // Bytes that are no dump at all fail for the reason that they first did.
    read.map_err(|_| rejection.cause.to_string()).and(verdict).map(|()| reports)
}
