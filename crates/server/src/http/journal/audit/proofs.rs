//! Proofs against a checkpoint, and which entries a researcher may have one of.

use axum::{Json, extract::State, http::StatusCode};
use hourbook_api::audit::{ConsistencyProof, InclusionProof, TreeSize};
use hourbook_app::{access::scope::Scope, checkpoints};
use hourbook_proofs::Hash;
use hourbook_rules::{command::Concern, entry::Entry, state::State as Ledger};
use hourbook_types::{
    digest::Digest,
    name::{AccountName, Text},
    report::RunRecord,
};
use utoipa_axum::routes;

use super::checked_size;
use crate::{
    http::{
        Routes, Shared, blocking,
        extract::{Query, Scoped, Segment},
        journal::entries::check_exists,
    },
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(prove_inclusion)).routes(routes!(prove_consistency))
}

/// An entry, with the proof that a checkpoint covers it. A researcher gets only those that concern nobody else.
#[utoipa::path(get, path = "/v1/audit/inclusion/{seq}", tag = "audit", params(("seq" = u64, Path), TreeSize), responses((status = OK, body = InclusionProof)))]
async fn prove_inclusion(
    State(service): Shared,
    Scoped(scope): Scoped,
    Segment(seq): Segment<u64>,
    Query((asked,)): Query<(TreeSize,)>,
) -> Result<Json<InclusionProof>, Problem> {
    blocking(service, move |service| {
        let engine = &service.engine;
        let exists = check_exists(engine, seq);
        if let Scope::Own { user, .. } = &scope
            && !(exists.is_ok() && is_own(&engine.state(), &scope, user, &engine.entry(seq)?))
        {
            let detail = format!("you have no entry {seq}; `hourbook explain JOB` names the entry of a job of yours");
            return Err(Problem::new(StatusCode::NOT_FOUND, detail));
        }
        exists?;
        let size = covering(seq, checked_size(engine, asked)?)?;
        Ok(Json(InclusionProof {
            entry: seq,
            line: String::from_utf8(engine.line(seq)?).map_err(Problem::internal)?,
            hashes: digests(hourbook_proofs::prove_inclusion(seq, size, |entries| engine.root_over(entries))?),
            checkpoint: checkpoints::signed(service, size)?.1,
        }))
    })
    .await
}

/// The proof that the journal still begins with the `seq` entries of an earlier checkpoint.
#[utoipa::path(get, path = "/v1/audit/consistency/{seq}", tag = "audit", params(("seq" = u64, Path), TreeSize), responses((status = OK, body = ConsistencyProof)))]
async fn prove_consistency(
    State(service): Shared,
    Segment(old_size): Segment<u64>,
    Query((asked,)): Query<(TreeSize,)>,
) -> Result<Json<ConsistencyProof>, Problem> {
    blocking(service, move |service| {
        let engine = &service.engine;
        check_exists(engine, old_size)?;
        let size = covering(old_size, checked_size(engine, asked)?)?;
        let hashes = digests(hourbook_proofs::prove_consistency(old_size, size, |entries| engine.root_over(entries))?);
        Ok(Json(ConsistencyProof { old_size, hashes, checkpoint: checkpoints::signed(service, size)?.1 }))
    })
    .await
}

fn covering(seq: u64, size: u64) -> Result<u64, Problem> {
    if seq <= size {
        Ok(size)
    } else {
        Err(Problem::field("size", format!("give at least {seq}, to cover that entry")))
    }
}

fn digests(hashes: Vec<Hash>) -> Vec<Digest> {
    hashes.into_iter().map(|hash| Digest(hash.0)).collect()
}

/// A proof shows the whole line, so every account and run in it must be the caller's to see.
fn is_own(state: &Ledger, scope: &Scope, user: &Text, entry: &Entry) -> bool {
    let covers = |name: &AccountName| scope.check_account(state, name).is_ok();
    match entry.facts.outline().concern {
        Concern::Centre => false,
        Concern::Accounts(mentioned) => {
            entry.accounts().next().is_some() && entry.accounts().chain(mentioned).all(covers)
        }
        Concern::Runs => {
            let runs: Vec<&RunRecord> = entry.report().into_iter().chain(entry.runs().map(|(run, _)| run)).collect();
            let is_seen = |name: &AccountName| covers(name) || runs.iter().any(|run| run.account_or_none() == name);
            !runs.is_empty()
                && runs.iter().all(|run| covers(run.account_or_none()) || run.user.as_ref() == Some(user))
                && entry.accounts().all(is_seen)
        }
    }
}
