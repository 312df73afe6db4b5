//! Opening balances from another bank, and comparisons with it.

use axum::{
    Json,
    extract::{DefaultBodyLimit, State},
    http::StatusCode,
};
use hourbook_api::{
    Stated,
    corrections::DryRun,
    moving_in::{Comparison, ComparisonSheet, MovedIn, OpeningSheet},
};
use hourbook_engine::Engine;
use hourbook_rules::{
    command::{Command, MoveIn, Request},
    entry::Effect,
    refusal::Refusal,
    state,
};
use hourbook_sheets::{
    Faults, MAX_TEXT_BYTES,
    comparison::{self, Terms},
    openings::{self, OpeningTotals, Openings},
};
use hourbook_types::{amount::Su, name::Text};
use utoipa_axum::routes;

use crate::{
    http::{
        Routes, Shared, blocking,
        extract::{Author, Body, Query},
    },
    problem::Problem,
};

const STRANGERS_SHOWN: usize = 10;

pub fn routes() -> Routes {
    // JSON doubles each quote, tab and line end.
    let limit = DefaultBodyLimit::max(2 * MAX_TEXT_BYTES);
    Routes::new().routes(routes!(move_in)).routes(routes!(compare)).layer(limit)
}

impl From<Faults> for Problem {
    fn from(faults: Faults) -> Self {
        Self::new(
            StatusCode::UNPROCESSABLE_ENTITY,
            format!("the file is not taken, and nothing was changed:\n{faults}"),
        )
    }
}

/// Opens accounts with what another bank says they have: all of them, or none. Safe to repeat.
#[utoipa::path(post, path = "/v1/opening-balances", tag = "moving in", params(DryRun), request_body = OpeningSheet, responses((status = OK, body = MovedIn)))]
async fn move_in(
    State(service): Shared,
    Query((DryRun { dry_run },)): Query<(DryRun,)>,
    author: Author,
    Body(sheet): Body<OpeningSheet>,
) -> Result<Json<MovedIn>, Problem> {
    let (at, replace, dry_run, actor) = (sheet.at, sheet.replace, dry_run.unwrap_or(false), author.actor.clone());
    let read = blocking(service.clone(), move |service| {
        let state = service.engine.state();
        let mut openings = openings::read(&sheet.csv, &sheet.reading, state.policies.on(at), at)?;
        check_each(&service.engine, &sheet, &openings, &actor)?;
        openings.warnings.extend(strangers(&state, &openings));
        Ok((OpeningTotals::of(&openings.balances, state.policies.on(at)), openings))
    });
    let (totals, Openings { balances, warnings, .. }) = read.await?;
    let (accounts, command) = (balances.len(), Command::MoveIn(MoveIn { at, replace, balances }));
    let (recorded, entry, _) = author.command_or_rehearse(&service, command, dry_run).await?;
    let moved_in =
        if let Some(Effect::MovedIn(opened)) = entry.and_then(|entry| entry.effect) { opened.len() } else { 0 };
    Ok(Json(MovedIn { recorded, dry_run, at, accounts, moved_in, totals, warnings }))
}

/// A misspelt name would take a lab's credit to an account that Slurm never charges.
fn strangers(state: &state::State, openings: &Openings) -> Option<String> {
    let all = openings.balances.iter().map(|balance| &balance.account).zip(&openings.lines);
    let new: Vec<_> = all.filter(|(name, _)| !state.accounts.contains_key(state.resolve(name))).collect();
    let shown: Vec<_> = new.iter().take(STRANGERS_SHOWN).map(|(name, line)| format!("{name} (line {line})")).collect();
    (!new.is_empty() && !state.accounts.is_empty())
        .then(|| format!("accounts new to the ledger: {}; check the spelling of {}", new.len(), shown.join(", ")))
}

/// The rules stop at the first account that they refuse, so each is put to them alone, to list every line at fault.
fn check_each(engine: &Engine, sheet: &OpeningSheet, openings: &Openings, actor: &Text) -> Result<(), Problem> {
    let state = engine.state();
    let mut faults = Faults::default();
    for (balance, line) in openings.balances.iter().zip(&openings.lines) {
        let order = MoveIn { at: sheet.at, replace: sheet.replace, balances: vec![balance.clone()] };
        let request = Request { actor: actor.clone(), source: None, command: Command::MoveIn(order) };
        match engine.preview(&state, &request) {
            Ok(_) => {}
            Err(refusal @ Refusal::OpeningBalance { .. }) => faults.add(*line, refusal),
            Err(refusal) => return Err(refusal.into()),
        }
    }
    if faults.count() == 0 { Ok(()) } else { Err(faults.into()) }
}

/// Holds another bank's figures against the ledger's, account by account. It changes nothing.
#[utoipa::path(post, path = "/v1/comparisons", tag = "moving in", request_body = ComparisonSheet, responses((status = OK, body = Stated<Comparison>)))]
async fn compare(
    State(service): Shared,
    Body(sheet): Body<ComparisonSheet>,
) -> Result<Json<Stated<Comparison>>, Problem> {
    let ComparisonSheet { csv, at, used_from, tolerance, reading } = sheet;
    if tolerance < Su::ZERO {
        return Err(Problem::field("tolerance", "give 0 SU or more"));
    }
    blocking(service, move |service| {
        let (state, terms) = (service.engine.state(), Terms { at, used_from, tolerance });
        let value = comparison::compare(&csv, &reading, &terms, &state, service.engine.now())?;
        Ok(Json(Stated { seq: state.seq, value }))
    })
    .await
}
