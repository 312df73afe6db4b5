//! Checkpoints, their keys, and the auditor's report.

mod proofs;

use axum::{Json, extract::State};
use hourbook_api::{
    Page, Paging, Stated,
    audit::{KeptCheckpoint, ReportPeriod, Rotation, SignedCheckpoint, TreeSize, VerifierKey},
};
use hourbook_app::checkpoints;
use hourbook_engine::{Engine, Error};
use hourbook_proofs::Checkpoint;
use hourbook_reports::interventions::{Intervention, intervention};
use hourbook_rules::{command::Command, refusal::days_between};
use hourbook_types::digest::Digest;
use utoipa_axum::routes;

use super::entries::JOURNAL_READERS;
use crate::{
    http::{
        Routes, Shared, blocking,
        extract::{Author, Body, Query},
        paging::Window,
    },
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_checkpoint))
        .routes(routes!(list_checkpoints))
        .routes(routes!(list_keys, rotate_key))
        .routes(routes!(list_interventions))
        .merge(proofs::routes())
}

fn checked_size(engine: &Engine, asked: TreeSize) -> Result<u64, Problem> {
    let most = engine.head().size;
    let size = Some(asked.size.unwrap_or(most)).filter(|size| (1..=most).contains(size));
    size.ok_or_else(|| Problem::field("size", format!("give 1 to {most}, the journal's size")))
}

/// A signed checkpoint of the journal, as it is or at any earlier size.
#[utoipa::path(get, path = "/v1/audit/checkpoint", tag = "audit", params(TreeSize), responses((status = OK, body = SignedCheckpoint)))]
async fn get_checkpoint(
    State(service): Shared,
    Query((asked,)): Query<(TreeSize,)>,
) -> Result<Json<SignedCheckpoint>, Problem> {
    blocking(service, move |service| {
        let (head, note) = checkpoints::signed(service, checked_size(&service.engine, asked)?)?;
        Ok(Json(SignedCheckpoint { size: head.size, root: Digest(head.root.0), note }))
    })
    .await
}

/// The checkpoints that were kept, each hour and at each close and change of key. The newest come first.
#[utoipa::path(get, path = "/v1/audit/checkpoints", tag = "audit", params(Paging), responses((status = OK, body = Page<KeptCheckpoint>)))]
async fn list_checkpoints(
    State(service): Shared,
    Query((paging,)): Query<(Paging,)>,
) -> Result<Json<Page<KeptCheckpoint>>, Problem> {
    let window = Window::<std::cmp::Reverse<u64>>::new(paging)?;
    blocking(service, move |service| {
        let (engine, sizes) = (&service.engine, checkpoints::kept_sizes(&service.engine)?);
        let newest_first = sizes.into_iter().rev().map(|size| (std::cmp::Reverse(size), size));
        let Page { seq, items, next } = window.page_of_all(engine.state().seq, newest_first);
        let items = items.into_iter().map(|size| kept_checkpoint(engine, size)).collect::<Result<_, _>>()?;
        Ok(Json(Page { seq, items, next }))
    })
    .await
}

fn kept_checkpoint(engine: &Engine, size: u64) -> Result<KeptCheckpoint, Error> {
    let note = checkpoints::kept(engine, size)?.unwrap_or_default();
    let head = Checkpoint::unverified(&note).ok().map(|checkpoint| checkpoint.head);
    Ok(KeptCheckpoint {
        size,
        root: head.map(|head| Digest(head.root.0)),
        note,
        matches: head == Some(engine.head_at(size)?),
        closed_before: engine.state().months.closes.iter().find(|(_, close)| **close == size).map(|(day, _)| *day),
    })
}

/// The public keys that verify checkpoints, the oldest first.
#[utoipa::path(get, path = "/v1/audit/keys", tag = "audit", params(Paging), responses((status = OK, body = Page<VerifierKey>)))]
async fn list_keys(
    State(service): Shared,
    Query((paging,)): Query<(Paging,)>,
) -> Result<Json<Page<VerifierKey>>, Problem> {
    let window = Window::new(paging)?;
    blocking(service, move |service| {
        let keys = checkpoints::verifier_keys(service)?;
        let newest = keys.keys().next_back().copied();
        let listed = keys
            .into_iter()
            .map(|(since, key)| (since, VerifierKey { key: key.to_string(), since, current: Some(since) == newest }));
        Ok(Json(window.page_of_all(service.engine.state().seq, listed)))
    })
    .await
}

/// Replaces the signing key. Each request makes a new one, so a repeat with the same idempotency key is refused.
#[utoipa::path(post, path = "/v1/audit/keys", tag = "audit", request_body = Rotation, responses((status = OK, body = Stated<VerifierKey>)))]
async fn rotate_key(
    State(service): Shared,
    author: Author,
    Body(rotation): Body<Rotation>,
) -> Result<Json<Stated<VerifierKey>>, Problem> {
    blocking(service, move |service| {
        let (since, key) = checkpoints::rotate(service, author.actor, author.key, rotation.reason)?;
        Ok(Json(Stated { seq: since, value: VerifierKey { key: key.to_string(), since, current: true } }))
    })
    .await
}

/// Every manual, backdated or overriding entry and policy change, in order. It is read from the journal, not the views.
#[utoipa::path(get, path = "/v1/audit/report", tag = "audit", params(ReportPeriod, Paging), responses((status = OK, body = Page<Intervention>)))]
async fn list_interventions(
    State(service): Shared,
    Query((period, paging)): Query<(ReportPeriod, Paging)>,
) -> Result<Json<Page<Intervention>>, Problem> {
    let (window, days) = (Window::new(paging)?, days_between(period.from, period.to)?);
    let turn = JOURNAL_READERS.acquire().await.map_err(Problem::internal)?;
    blocking(service, move |service| {
        let (_turn, seq, mut found) = (turn, service.engine.state().seq, Vec::new());
        service.engine.walk::<Error>(seq, |state, entry, _| {
            let reversed = match entry.facts {
                Command::Reverse { entry: reversed, .. } => Some(service.engine.entry(reversed)?),
                _ => None,
            };
            if window.is_ahead(&entry.seq)
                && found.len() < window.wanted()
                && let Some(one) = intervention(state, entry, reversed.as_ref())
                && (days.contains(&one.effective) || days.contains(&state.calendar.day_of(one.recorded_at)))
            {
                found.push((entry.seq, one));
            }
            Ok(())
        })?;
        Ok(Json(window.page(seq, found)))
    })
    .await
}
