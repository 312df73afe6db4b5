//! Usage, single runs and fairshare.

use axum::{Json, extract::State};
use hourbook_api::{
    Page, Paging,
    usage::{FairshareQuery, Grouping, Lately, Run, RunSelection, UsageItem},
};
use hourbook_app::access::scope::Scope;
use hourbook_engine::{Engine, RunQuery, UsageRow};
use hourbook_reports::{
    fairshare::Standing,
    usage::{Dimension, Filter},
};
use hourbook_rules::{
    runs::{self, Status, pricing::price},
    state,
};
use hourbook_types::{
    amount::Su,
    name::{AccountName, Text},
    policy::Fairshare,
};
use utoipa_axum::routes;

use crate::{
    http::{
        Routes, Shared, blocking,
        extract::{Query, Scoped},
        paging::Window,
    },
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(usage)).routes(routes!(list_runs)).routes(routes!(fairshare))
}

/// Usage, grouped and filtered, in order of its keys.
#[utoipa::path(get, path = "/v1/usage", tag = "usage", params(Grouping, Filter, Paging), responses((status = OK, body = Page<UsageItem>)))]
async fn usage(
    State(service): Shared,
    Scoped(scope): Scoped,
    Query((grouping, filter, paging)): Query<(Grouping, Filter, Paging)>,
) -> Result<Json<Page<UsageItem>>, Problem> {
    let window = Window::new(paging)?;
    let mut by: Vec<Dimension> = Vec::new();
    for name in grouping.by.iter().flat_map(|names| names.split(',')).filter(|name| !name.is_empty()) {
        let dimension = name.parse().map_err(|wrong| Problem::field("by", wrong))?;
        by.extend((!by.contains(&dimension)).then_some(dimension));
    }
    blocking(service, move |service| {
        let (filter, sight) = scope.usage(&service.engine.state(), filter)?;
        let answer = service.engine.usage_in_sight(&filter, &by, &sight)?;
        let rest =
            answer.value.into_iter().filter(|row| window.is_ahead(&row.keys)).map(|UsageRow { keys, measures }| {
                let named =
                    by.iter().zip(&keys).map(|(dimension, key)| (dimension.to_string(), key.clone().into())).collect();
                (keys, UsageItem { keys: named, measures })
            });
        Ok(Json(window.page(answer.seq, rest)))
    })
    .await
}

/// Runs, latest start first. `from` and `to` go by the day each started.
#[utoipa::path(get, path = "/v1/runs", tag = "usage", params(RunSelection, Filter, Lately, Paging), responses((status = OK, body = Page<Run>)))]
async fn list_runs(
    State(service): Shared,
    Scoped(scope): Scoped,
    Query((selection, mut filter, Lately { days }, paging)): Query<(RunSelection, Filter, Lately, Paging)>,
) -> Result<Json<Page<Run>>, Problem> {
    let today = service.engine.state().today(service.engine.now());
    filter.from = filter.from.max(days.map(|days| today.plus_days(1 - i32::from(days.get()))));
    let window = Window::new(paging)?;
    blocking(service, move |service| {
        let (Page { seq, items, next }, state) =
            (page_of_runs(&service.engine, &scope, &window, filter, selection)?, service.engine.state());
        Ok(Json(Page { seq, items: items.into_iter().map(|run| describe(&state, run)).collect(), next }))
    })
    .await
}

pub(super) fn page_of_runs(
    engine: &Engine,
    scope: &Scope,
    window: &Window<String>,
    filter: Filter,
    selection: RunSelection,
) -> Result<Page<runs::Run>, Problem> {
    let after = window.after.as_deref().map(str::parse).transpose().map_err(|_| Window::<String>::wrong_cursor())?;
    let RunSelection { job, status, flagged } = selection;
    let (filter, sight) = scope.runs(&engine.state(), filter, job.is_some())?;
    let query = RunQuery { filter, job, status, flagged: flagged.unwrap_or(false), after, limit: window.wanted() };
    let answer = engine.runs_in_sight(&query, &sight)?;
    Ok(window.page(answer.seq, answer.value.into_iter().map(|(cursor, run)| (cursor.to_string(), run))))
}

pub(super) fn describe(state: &state::State, runs::Run { facts, booked }: runs::Run) -> Run {
    let amount_if = |status| if booked.status == status { booked.amount } else { Su::ZERO };
    let unpriced_because = (booked.status == Status::Unpriced).then(|| {
        let priced = price(state.policies.on(booked.day), &facts, booked.day, facts.elapsed_seconds);
        priced.map_or_else(
            |cause| cause.to_string(),
            |_| "the policy had no rate for it then; `hourbook reprice --unpriced` books it".into(),
        )
    });
    Run {
        job: facts.shown_id(),
        raw_job: facts.job,
        account: state.resolve(facts.account_or_none()).clone(),
        cluster: facts.cluster,
        user: facts.user,
        partition: facts.partition,
        qos: facts.qos,
        submit: facts.submit,
        start: facts.start,
        end: facts.end,
        elapsed_seconds: facts.elapsed_seconds,
        limit_seconds: facts.limit_seconds,
        state: facts.state,
        cpus: facts.cpus,
        gpus: facts.gpus,
        gpu_types: facts.gpu_types,
        nodes: facts.nodes,
        node_list: facts.node_list,
        status: booked.status,
        day: booked.day,
        charged: amount_if(Status::Charged),
        held: amount_if(Status::Held),
        unpriced_because,
        feed: facts.feed,
        entry: booked.seq,
        flags: booked.flags,
    }
}

/// Each account's and user's fairshare factor, from the ledger's own charges, in the order of the tree.
#[utoipa::path(get, path = "/v1/fairshare", tag = "usage", params(FairshareQuery, Paging), responses((status = OK, body = Page<Standing>)))]
async fn fairshare(
    State(service): Shared,
    Scoped(scope): Scoped,
    Query((query, paging)): Query<(FairshareQuery, Paging)>,
) -> Result<Json<Page<Standing>>, Problem> {
    let window: Window<(AccountName, Option<Text>)> = Window::new(paging)?;
    blocking(service, move |service| {
        let state = service.engine.state();
        scope.check_subtree(&state, query.subtree.as_ref())?;
        let top = query.subtree.unwrap_or(AccountName::ROOT);
        if top != AccountName::ROOT {
            state.account(&top)?;
        }
        let policy = &state.policies.on(query.at.unwrap_or(state.today(service.engine.now()))).fairshare;
        let settings = Fairshare {
            algorithm: query.algorithm.unwrap_or(policy.algorithm),
            half_life_days: query.half_life.unwrap_or(policy.half_life_days),
            ..policy.clone()
        };
        let answer = service.engine.fairshare(&settings, query.at)?;
        let within = answer
            .value
            .into_iter()
            .filter(|standing| state.is_within(&standing.account, &top) && scope.inspects(&state, &standing.account));
        let mut rest = within.map(|standing| ((standing.account.clone(), standing.user.clone()), standing));
        if let Some(after) = &window.after {
            rest.find(|(key, _)| key == after).ok_or_else(Window::<String>::wrong_cursor)?;
        }
        Ok(Json(window.page(answer.seq, rest)))
    })
    .await
}
