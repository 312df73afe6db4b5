//! Why a job cost what it did.

use std::collections::BTreeMap;

use axum::{Json, extract::State};
use hourbook_api::{
    Page, Paging,
    explanations::{Explanation, OnCluster, Step},
    policy::PolicyName,
};
use hourbook_app::{access::scope::Scope, intake::place};
use hourbook_engine::Engine;
use hourbook_reports::usage::Filter;
use hourbook_rules::{
    command::Command,
    credit::holds,
    entry::{Effect, Entry},
    refusal::Refusal,
    runs::{Run, Status, pricing::arithmetic},
};
use hourbook_types::report::JobId;
use utoipa_axum::routes;

use super::usage::{describe, page_of_runs};
use crate::{
    http::{
        Routes, Shared, blocking,
        extract::{Query, Scoped, Segment},
        paging::Window,
    },
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(explain))
}

/// Each run of a job, the latest first: its resources, the policy and rates, the reports received and the arithmetic.
#[utoipa::path(get, path = "/v1/jobs/{job}", tag = "usage", params(("job" = JobId, Path), OnCluster, Paging), responses((status = OK, body = Page<Explanation>)))]
async fn explain(
    State(service): Shared,
    Scoped(scope): Scoped,
    Segment(job): Segment<JobId>,
    Query((on, paging)): Query<(OnCluster, Paging)>,
) -> Result<Json<Page<Explanation>>, Problem> {
    let window = Window::new(paging)?;
    blocking(service, move |service| {
        let selection = hourbook_api::usage::RunSelection { job: Some(job), ..Default::default() };
        let Page { seq, items, next } = page_of_runs(
            &service.engine,
            &scope,
            &window,
            Filter { cluster: on.cluster, ..Filter::default() },
            selection,
        )?;
        if items.is_empty() && window.after.is_none() {
            let seen = if matches!(scope, Scope::Everything) { "" } else { " that you may see" };
            let remedy = format!(
                "the ledger has no run of job {job}{seen}; it may not have started, or its report has not come"
            );
            return Err(Refusal::Unknown(remedy).into());
        }
        let items = items.into_iter().map(|run| explained(&service.engine, run)).collect::<Result<_, _>>()?;
        Ok(Json(Page { seq, items, next }))
    })
    .await
}

fn explained(engine: &Engine, run: Run) -> Result<Explanation, Problem> {
    let (state, facts, booked) = (engine.state(), &run.facts, &run.booked);
    // From the journal, since a later policy of the same day takes its place in the state.
    let (policy, from) = match engine.entry(booked.policy)? {
        Entry { facts: Command::Begin { policy, .. }, .. } => (policy, None),
        Entry { facts: Command::SetPolicy { policy, .. }, effect: Some(Effect::Policy { from }), .. } => {
            (policy, Some(from))
        }
        _ => {
            return Err(Problem::internal(format!(
                "entry {} is no policy; run `hourbook audit verify`",
                booked.policy
            )));
        }
    };
    let arithmetic = match booked.status {
        Status::Charged | Status::Unpriced => arithmetic(&policy, facts, booked.day, facts.elapsed_seconds),
        Status::Held => arithmetic(&policy, facts, booked.day, holds::limit_seconds(&policy.holds, facts)),
        Status::Waiting => "nothing yet: it is part of a resized job, and its start or end is not known".into(),
        Status::Overdue => "nothing yet: it is long past its time limit, and no end has been reported".into(),
    };
    let account = state.account(state.resolve(facts.account_or_none()))?;
    let entries = account.refunds_of(&facts.cluster, facts.key()).map(|(seq, _)| *seq).chain([booked.seq]).collect();
    Ok(Explanation {
        memory_mib: facts.memory_mib,
        policy: PolicyName { entry: booked.policy, from, name: policy.name.clone() },
        arithmetic,
        refunded: account.refunded(facts),
        history: history(engine, entries)?,
        run: describe(&state, run),
    })
}

/// The entries, those that they mend, and so on.
fn history(engine: &Engine, mut wanted: Vec<u64>) -> Result<Vec<Step>, Problem> {
    let mut steps = BTreeMap::new();
    while let Some(seq) = wanted.pop() {
        let entry = engine.entry(seq)?;
        wanted.extend(
            entry.mends().iter().map(|mend| mend.seq).filter(|mended| *mended < seq && !steps.contains_key(mended)),
        );
        let (report, change) = (entry.report(), entry.change_to_accounts());
        let source = match &entry.facts {
            Command::Reprice { reason, .. } => Some(format!("repriced: {reason}")),
            Command::Refund(order) => Some(format!("refunded: {}", order.reason)),
            _ => entry.source.as_ref().map(|source| place(Some(source))),
        };
        let (feed, state) = (report.map(|report| report.feed), report.and_then(|report| report.state.clone()));
        let elapsed_seconds = report.filter(|report| report.end.is_some()).map(|report| report.elapsed_seconds);
        let Entry { kind, recorded_at, actor, .. } = entry;
        steps.insert(seq, Step { entry: seq, kind, recorded_at, actor, source, feed, state, elapsed_seconds, change });
    }
    Ok(steps.into_values().collect())
}
