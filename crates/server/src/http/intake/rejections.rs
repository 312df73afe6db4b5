//! Listing, retrying and dismissing what could not be booked.

use axum::{
    Json,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
};
use hourbook_api::{
    Page, Paging, Recorded,
    imports::Imported,
    rejections::{Dismissal, Rejection, RejectionSelection, Retry},
};
use hourbook_app::intake::place;
use hourbook_engine::{Engine, Rejected};
use hourbook_rules::{
    command::{self, Command, Resolution},
    entry::Entry,
};
use utoipa_axum::routes;

use crate::{
    http::{
        Routes, Shared, blocking,
        extract::{Author, Body, Query, Segment},
        journal::entries::check_exists,
        paging::Window,
    },
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_rejections))
        .routes(routes!(rejected_input))
        .routes(routes!(retry))
        .routes(routes!(dismiss))
}

fn rejection_at(engine: &Engine, seq: u64) -> Result<command::Rejection, Problem> {
    check_exists(engine, seq)?;
    match engine.entry(seq)? {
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
    blocking(service, move |service| {
        // Each is read from the journal, so a million repeats of one would take minutes.
        retry.entries.sort_unstable();
        retry.entries.dedup();
        retry.entries.iter().try_for_each(|seq| rejection_at(&service.engine, *seq).map(drop))?;
        Ok(Json(hourbook_app::retry::retry(service, &author.actor, retry)?))
    })
    .await
}
