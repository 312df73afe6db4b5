//! What is due, and how its delivery goes.

use std::collections::BTreeMap;

use axum::{Json, extract::State, http::StatusCode};
use hourbook_api::{
    Page, Paging,
    warnings::{Channel, Delivery, TrialDelivery, Warning, WarningQuery},
};
use hourbook_app::access::{Caller, scope::Scope};
use hourbook_rules::state;
use utoipa_axum::routes;

use crate::{
    http::{
        Routes, Shared, blocking,
        extract::{Admitted, Query},
        paging::Window,
    },
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_warnings)).routes(routes!(list_deliveries)).routes(routes!(send_trials))
}

/// What is due now, sent or not, about the accounts, projects and requests that the caller may see.
#[utoipa::path(get, path = "/v1/warnings", tag = "warnings", params(WarningQuery, Paging), responses((status = OK, body = Page<Warning>)))]
async fn list_warnings(
    State(service): Shared,
    Admitted(caller): Admitted,
    Query((WarningQuery { kind, account }, paging)): Query<(WarningQuery, Paging)>,
) -> Result<Json<Page<Warning>>, Problem> {
    let window = Window::new(paging)?;
    blocking(service, move |service| {
        let state = service.engine.state();
        if let Some(name) = &account {
            caller.scope.check_account(&state, name)?;
            state.account(name)?;
        }
        let due = service.warnings.due(&state, service.engine.now(), |name, its| {
            kind.is_none_or(|kind| kind.follows_usage())
                && account.as_ref().is_none_or(|wanted| wanted == name)
                && caller.scope.covers(&state, name, its)
        });
        let shown = due.into_iter().filter(|warning| {
            kind.is_none_or(|kind| kind == warning.kind)
                && (account.is_none() || account == warning.account)
                && sees(&caller, &state, warning)
        });
        Ok(Json(window.page_of_all(state.seq, shown.map(|warning| ((warning.kind, warning.key.clone()), warning)))))
    })
    .await
}

fn sees(caller: &Caller, state: &state::State, warning: &Warning) -> bool {
    match (warning.request, &warning.account, warning.project) {
        (Some(number), ..) => caller.request(state, number).is_ok(),
        (None, Some(name), _) => caller.scope.check_account(state, name).is_ok(),
        (None, None, Some(number)) => caller.project(state, number).is_ok(),
        (None, None, None) => matches!(caller.scope, Scope::Everything),
    }
}

/// Each recipient's last success and failure, in order of channel and name.
#[utoipa::path(get, path = "/v1/warnings/deliveries", tag = "warnings", params(Paging), responses((status = OK, body = Page<Delivery>)))]
async fn list_deliveries(
    State(service): Shared,
    Query((paging,)): Query<(Paging,)>,
) -> Result<Json<Page<Delivery>>, Problem> {
    let window = Window::<(Channel, String)>::new(paging)?;
    blocking(service, move |service| {
        let each = service.warnings.deliveries().into_iter().map(|one| ((one.channel, one.recipient.clone()), one));
        Ok(Json(window.page_of_all(service.engine.state().seq, BTreeMap::from_iter(each))))
    })
    .await
}

/// Sends each configured recipient a trial, and answers how that went.
#[utoipa::path(post, path = "/v1/warnings/trials", tag = "warnings", responses((status = OK, body = Page<TrialDelivery>)))]
async fn send_trials(State(service): Shared) -> Result<Json<Page<TrialDelivery>>, Problem> {
    blocking(service, |service| {
        let items = service.warnings.try_out(service.engine.now());
        if items.is_empty() {
            let remedy =
                "there is no recipient; list some as [[warnings.recipients]], and run `hourbook serve --config`";
            return Err(Problem::new(StatusCode::CONFLICT, remedy));
        }
        Ok(Json(Page { seq: service.engine.state().seq, items, next: None }))
    })
    .await
}
