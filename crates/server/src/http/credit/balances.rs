//! What accounts have, and where they are heading.

use axum::{
    Json,
    extract::State,
    http::{HeaderValue, header},
    response::{IntoResponse, Response},
};
use hourbook_api::{
    Page, Paging, Stated,
    accounts::{AccountQuery, At, BalanceDetail, UserBalance, WithMembers},
    statements::AsOf,
};
use hourbook_app::{
    balances::{accounts_of, detail, of_user},
    service::Service,
};
use hourbook_rules::balance::{Balance, balance};
use hourbook_types::name::{AccountName, Text};
use utoipa_axum::routes;

use super::accounts::page_of;
use crate::{
    http::{
        Routes, Shared, blocking,
        extract::{Query, Scoped, Segment},
        journal::entries::JOURNAL_READERS,
        paging::Window,
    },
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_balance)).routes(routes!(list_balances)).routes(routes!(user_balances))
}

/// What an account has, now or on any day, and where it is heading. A day ahead assumes no more use.
#[utoipa::path(get, path = "/v1/accounts/{name}/balance", tag = "balances", params(("name" = AccountName, Path), At, AsOf, WithMembers), responses((status = OK, body = Stated<BalanceDetail>)))]
async fn get_balance(
    State(service): Shared,
    Scoped(scope): Scoped,
    Segment(name): Segment<AccountName>,
    Query((At { at }, AsOf { as_of }, with)): Query<(At, AsOf, WithMembers)>,
) -> Result<Response, Problem> {
    scope.check_account(&service.engine.state(), &name)?;
    if as_of.is_some() && with.members == Some(true) {
        return Err(Problem::field("members", "members' use is not kept for earlier entries; ask for a statement"));
    }
    if as_of.is_some() {
        let turn = JOURNAL_READERS.acquire().await.map_err(Problem::internal)?;
        return blocking(service, move |Service { engine, .. }| {
            let (_turn, seq) = (turn, engine.pin(None, as_of)?.seq);
            Ok(Json(detail(None, &engine.state_at(seq)?, &name, at, engine.entry(seq)?.recorded_at)?))
        })
        .await
        .map(Json::into_response);
    }
    let (state, now) = (service.engine.state(), service.engine.now());
    // Only members' use needs the views, and so may have to wait for the writer.
    if with.members.unwrap_or(false) {
        let detail =
            blocking(service, move |service| Ok(Json(detail(Some(&service.engine), &state, &name, at, now)?))).await;
        return detail.map(Json::into_response);
    }
    let make = || serde_json::to_vec(&detail(None, &state, &name, at, now)?).map(Into::into).map_err(Problem::internal);
    let json = if at.is_none() { service.balances.get(&state, &name, now, make) } else { make() }?;
    Ok(([(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))], json).into_response())
}

/// The balance of every account that the caller may see, in order of name.
#[utoipa::path(get, path = "/v1/balances", tag = "balances", params(AccountQuery, At, Paging), responses((status = OK, body = Page<Balance>)))]
async fn list_balances(
    State(service): Shared,
    Scoped(scope): Scoped,
    Query((query, At { at }, paging)): Query<(AccountQuery, At, Paging)>,
) -> Result<Json<Page<Balance>>, Problem> {
    blocking(service, move |service| {
        let (state, now) = (service.engine.state(), service.engine.now());
        page_of(&state, &scope, &query, paging, |name, account| balance(&state, name, account, at, now)).map(Json)
    })
    .await
}

/// Each account that a user is a member of or was charged on, as `sbank balance statement` shows them.
#[utoipa::path(get, path = "/v1/users/{name}/balances", tag = "balances", params(("name" = Text, Path), At, Paging), responses((status = OK, body = Page<UserBalance>)))]
async fn user_balances(
    State(service): Shared,
    Scoped(scope): Scoped,
    Segment(user): Segment<Text>,
    Query((At { at }, paging)): Query<(At, Paging)>,
) -> Result<Json<Page<UserBalance>>, Problem> {
    scope.user(Some(user.clone()))?;
    let window = Window::new(paging)?;
    blocking(service, move |service| {
        let engine = &service.engine;
        let state = engine.state();
        let now = engine.now();
        let theirs = accounts_of(engine, &state, &scope, &user)?.into_iter().filter(|name| window.is_ahead(*name));
        let row = |name: &AccountName| Ok((name.clone(), of_user(engine, &state, name, &user, at, now)?));
        let rows = theirs.take(window.wanted()).map(row).collect::<Result<Vec<_>, Problem>>()?;
        Ok(Json(window.page(state.seq, rows)))
    })
    .await
}
