//! Trying a policy before it is set.

use axum::{Json, extract::State};
use hourbook_api::policy::{PolicyComparison, PolicyDifferences, Simulated, SimulationOrder};
use hourbook_engine::Error;
use hourbook_reports::{simulation::Simulation, usage::Filter};
use utoipa_axum::routes;

use super::policy::{checked, compared};
use crate::{
    http::{Routes, Shared, blocking, extract::Body},
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(compare_policy)).routes(routes!(simulate))
}

/// What a policy would change in the one in force. It appends nothing.
#[utoipa::path(post, path = "/v1/policy-differences", tag = "policy", request_body = PolicyComparison, responses((status = OK, body = PolicyDifferences)))]
async fn compare_policy(
    State(service): Shared,
    Body(order): Body<PolicyComparison>,
) -> Result<Json<PolicyDifferences>, Problem> {
    let state = service.engine.state();
    let (_, items) = compared(service, state.clone(), order.toml, order.at).await?;
    Ok(Json(PolicyDifferences { seq: state.seq, items }))
}

/// Runs some past days under another policy on a scratch copy. It appends nothing.
#[utoipa::path(post, path = "/v1/simulations", tag = "policy", request_body = SimulationOrder, responses((status = OK, body = Simulated)))]
async fn simulate(State(service): Shared, Body(order): Body<SimulationOrder>) -> Result<Json<Simulated>, Problem> {
    blocking(service, move |service| {
        let state = service.engine.state();
        let tomorrow = state.today(service.engine.now()).plus_days(1);
        let to = order.to.unwrap_or(tomorrow);
        let from = order.from.unwrap_or(to.years_before(1));
        if from >= to || to > tomorrow.plus_months(12) {
            return Err(Problem::field("to", "give a day after from, and a year ahead at most"));
        }
        let mut simulation = Simulation::new(state.clone(), checked(&state, &order.toml)?, from..to);
        let filter = Filter { from: Some(from), to: Some(to), ..Filter::default() };
        service.engine.each_page_of_runs(&filter, None, None, |page| {
            page.iter().for_each(|run| simulation.reprice(run));
            if service.is_stopping() { Err(Error::Stopped) } else { Ok(()) }
        })?;
        let (runs, unpriced_runs) = (simulation.runs, simulation.unpriced_runs);
        Ok(Json(Simulated { seq: state.seq, from, to, runs, unpriced_runs, items: simulation.compare() }))
    })
    .await
}
