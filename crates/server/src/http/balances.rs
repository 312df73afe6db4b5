//! What accounts have, and where they are heading.

use std::collections::{BTreeMap, BTreeSet};

use axum::{
    Json,
    extract::State,
    http::{HeaderValue, header},
    response::{IntoResponse, Response},
};
use hourbook_api::{
    Page, Paging, Stated,
    accounts::{AccountQuery, At, BalanceDetail, MemberUse, UserBalance, WithMembers},
    statements::AsOf,
};
use hourbook_app::service::Service;
use hourbook_engine::Engine;
use hourbook_reports::{
    outlook::outlook,
    usage::{Dimension, Filter},
};
use hourbook_rules::{
    balance::{Balance, balance, holds},
    credit::{account::Account, fold::Horizon, holds::Hold},
    register, state,
};
use hourbook_types::{
    amount::Su,
    calendar::{Day, Instant},
    name::{AccountName, Text},
};
use utoipa_axum::routes;

use super::{
    Routes, Shared,
    accounts::page_of,
    blocking,
    extract::{Query, Scoped, Segment},
    paging::Window,
    statements::JOURNAL_READERS,
};
use crate::problem::Problem;

/// Of one account in one answer, those that hold most first. `GET /v1/runs?status=held` has them all.
const HOLDS_SHOWN: usize = 100;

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
            detail(None, &engine.state_at(seq)?, &name, at, engine.entry(seq)?.recorded_at)
        })
        .await
        .map(Json::into_response);
    }
    let (state, now) = (service.engine.state(), service.engine.now());
    // Only members' use needs the views, and so may have to wait for the writer.
    if with.members.unwrap_or(false) {
        let detail = blocking(service, move |service| detail(Some(&service.engine), &state, &name, at, now)).await;
        return detail.map(Json::into_response);
    }
    let make =
        || serde_json::to_vec(&detail(None, &state, &name, at, now)?.0).map(Into::into).map_err(Problem::internal);
    let json = if at.is_none() { service.balances.get(&state, &name, now, make) } else { make() }?;
    Ok(([(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))], json).into_response())
}

/// With `views`, members' use too.
fn detail(
    views: Option<&Engine>,
    state: &state::State,
    name: &AccountName,
    at: Option<Day>,
    now: Instant,
) -> Result<Json<Stated<BalanceDetail>>, Problem> {
    let (account, horizon) = (state.account(name)?, at.map_or(Horizon::EndOf(state.today(now)), Horizon::StartOf));
    let balance = balance(state, name, account, at, now);
    let mut holding: Vec<_> = holds(state, account, at, now).collect();
    holding.sort_by_key(|hold| std::cmp::Reverse(hold.amount));
    let mut warnings = register::warnings(state, account, horizon.day());
    warnings.extend(state.why_frozen(account, horizon.day()).map(|reason| format!("it is frozen: {reason}")));
    warnings.extend(account.closing.iter().map(|closing| format!("it is closed after {}", closing.day)));
    if !balance.overdraft.is_zero() && !state.policies.on(horizon.day()).admission.needs_credit {
        warnings.push("the policy lets jobs run without credit".into());
    }
    let value = BalanceDetail {
        running_jobs: holding.len(),
        holds: holding.iter().copied().take(HOLDS_SHOWN).cloned().collect(),
        outlook: outlook(account, &state.policies, horizon, balance.period.as_ref()),
        members: views.map(|engine| members(engine, account, &balance, at, &holding)).transpose()?,
        warnings,
        balance,
    };
    Ok(Json(Stated { seq: state.seq, value }))
}

/// Every member, and anyone else who was charged.
fn members(
    engine: &Engine,
    account: &Account,
    balance: &Balance,
    at: Option<Day>,
    holding: &[&Hold],
) -> Result<Vec<MemberUse>, Problem> {
    let from = balance.period.as_ref().map(|period| period.starts);
    let filter = Filter { account: Some(balance.account.clone()), from, to: at, ..Filter::default() };
    let mut used: BTreeMap<Option<String>, Su> =
        account.members().into_iter().map(|user| (Some(user.to_string()), Su::ZERO)).collect();
    used.extend(
        engine
            .usage(&filter, &[Dimension::User])?
            .value
            .into_iter()
            .map(|mut row| (row.keys.pop().flatten(), row.measures.charged)),
    );
    let mut held = BTreeMap::<_, Su>::new();
    for hold in holding {
        let user = hold.user.as_ref().map(ToString::to_string);
        used.entry(user.clone()).or_default();
        *held.entry(user).or_default() += hold.amount;
    }
    let each = used.into_iter().map(|(user, used)| {
        let cap = user.as_deref().and_then(|user| *account.terms.members.get(user)?);
        let held = held.get(&user).copied().unwrap_or_default();
        MemberUse { user, used, held, cap, available: balance.available_under(cap, used + held) }
    });
    Ok(each.collect())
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
        let charged_on =
            engine.usage(&Filter { user: Some(user.clone()), ..Filter::default() }, &[Dimension::Account])?.value;
        let charged_on: BTreeSet<String> =
            charged_on.into_iter().filter_map(|mut row| row.keys.pop().flatten()).collect();
        let (state, now, mut rows) = (engine.state(), engine.now(), Vec::new());
        let theirs = state.accounts.iter().filter(|(name, account)| {
            scope.covers(&state, name, account) && (charged_on.contains(name.as_str()) || account.admits(&user))
        });
        for (name, account) in theirs.filter(|(name, _)| window.is_ahead(*name)).take(window.wanted()) {
            let balance = balance(&state, name, account, at, now);
            let members = members(engine, account, &balance, at, &holds(&state, account, at, now).collect::<Vec<_>>())?;
            let account_used = members.iter().map(|member| member.used).sum();
            let own = members.into_iter().find(|member| member.user.as_deref() == Some(user.as_str()));
            let (used, cap, available) =
                own.map_or((Su::ZERO, None, balance.available), |own| (own.used, own.cap, own.available));
            let (limit, next_reallocation) = (account_used + balance.balance, balance.period.map(|period| period.ends));
            rows.push((
                name.clone(),
                UserBalance { account: name.clone(), used, account_used, limit, cap, available, next_reallocation },
            ));
        }
        Ok(Json(window.page(state.seq, rows)))
    })
    .await
}
