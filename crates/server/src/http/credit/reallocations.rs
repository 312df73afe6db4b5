//! Reallocations, past and forecast, and settling on demand.

use axum::{Json, extract::State};
use hourbook_api::reallocations::{AccountSettlement, ReallocationQuery, Reallocations};
use hourbook_app::service::Service;
use hourbook_engine::{Lane, Settle};
use hourbook_rules::{
    balance::reallocations,
    command::Command,
    credit::settling::unsettled,
    entry::{Effect, Entry},
};
use hourbook_types::calendar::Day;
use utoipa_axum::routes;

use crate::{
    http::{Routes, Shared, blocking, extract::Query},
    problem::Problem,
};

const FURTHEST_FORECAST_MONTHS: u32 = 120;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_reallocations, reallocate))
}

fn listed(service: &Service, query: &ReallocationQuery) -> Result<Reallocations, Problem> {
    let state = service.engine.state();
    let today = state.today(service.engine.now());
    let through = query.through.unwrap_or(today);
    if through > today.plus_months(FURTHEST_FORECAST_MONTHS) {
        return Err(Problem::field("through", "a forecast reaches 10 years ahead at most"));
    }
    query.account.iter().try_for_each(|name| state.account(name).map(drop))?;
    let (mut items, mut settlements) = (Vec::new(), Vec::new());
    for (name, account) in
        state.accounts.iter().filter(|(name, _)| query.account.as_ref().is_none_or(|only| only == *name))
    {
        let mut turns = reallocations(&state, name, account, through);
        let from = query.from.or(turns.last().map(|latest| latest.day)).unwrap_or(Day::FIRST);
        turns.retain(|turn| turn.day >= from);
        items.append(&mut turns);
        let due = unsettled(account, &state.policies, through).into_iter();
        settlements.extend(due.map(|settlement| AccountSettlement { account: name.clone(), settlement }));
    }
    Ok(Reallocations { seq: state.seq, through, forecast: through > today, items, posted: false, settlements })
}

/// Reallocations up to a day, with what settling would post. It changes nothing, and a day ahead is a forecast.
#[utoipa::path(get, path = "/v1/reallocations", tag = "balances", params(ReallocationQuery), responses((status = OK, body = Reallocations)))]
async fn list_reallocations(
    State(service): Shared,
    Query((query,)): Query<(ReallocationQuery,)>,
) -> Result<Json<Reallocations>, Problem> {
    blocking(service, move |service| listed(service, &query).map(Json)).await
}

/// Settles every account up to a day and releases overdue holds, as the service's clock does. Safe to repeat.
#[utoipa::path(post, path = "/v1/reallocations", tag = "balances", params(ReallocationQuery), responses((status = OK, body = Reallocations)))]
async fn reallocate(
    State(service): Shared,
    Query((query,)): Query<(ReallocationQuery,)>,
) -> Result<Json<Reallocations>, Problem> {
    blocking(service, move |service| {
        let before = listed(service, &query)?;
        if before.forecast {
            let remedy =
                format!("{} is ahead of today, and nothing is posted ahead; --dry-run forecasts it", before.through);
            return Err(Problem::field("through", remedy));
        }
        let receipt = service.engine.submit(Lane::Interactive, Vec::new(), Settle::All(Some(before.through)))?;
        let settlements = receipt.settled.into_iter().filter_map(|Entry { facts, effect, .. }| match (facts, effect) {
            (Command::Settle { account, .. }, Some(Effect::Settled(settlement))) => {
                Some(AccountSettlement { account, settlement })
            }
            _ => None,
        });
        Ok(Json(Reallocations { posted: true, settlements: settlements.collect(), ..listed(service, &query)? }))
    })
    .await
}
