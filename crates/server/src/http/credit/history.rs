//! An account's balance day by day.

use axum::{Json, extract::State};
use hourbook_api::{Stated, accounts::HistoryDays};
use hourbook_reports::history::{BalanceHistory, history};
use hourbook_types::name::AccountName;
use utoipa_axum::routes;

use crate::{
    http::{
        Routes, Shared,
        extract::{Query, Scoped, Segment},
    },
    problem::Problem,
};

const USUAL_DAYS_EACH_WAY: i32 = 90;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_history))
}

/// An account's balance as each day begins. After today it is a forecast, at the pace of the last 30 days.
#[utoipa::path(get, path = "/v1/accounts/{name}/history", tag = "balances", params(("name" = AccountName, Path), HistoryDays), responses((status = OK, body = Stated<BalanceHistory>)))]
async fn get_history(
    State(service): Shared,
    Scoped(scope): Scoped,
    Segment(name): Segment<AccountName>,
    Query((HistoryDays { from, to },)): Query<(HistoryDays,)>,
) -> Result<Json<Stated<BalanceHistory>>, Problem> {
    let state = service.engine.state();
    scope.check_account(&state, &name)?;
    let today = state.today(service.engine.now());
    let days =
        from.unwrap_or(today.plus_days(-USUAL_DAYS_EACH_WAY))..to.unwrap_or(today.plus_days(USUAL_DAYS_EACH_WAY));
    Ok(Json(Stated { seq: state.seq, value: history(state.account(&name)?, &state.policies, today, days)? }))
}
