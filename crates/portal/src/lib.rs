//! The portal: pages rendered on the server, without scripts. It is a client of the REST router in this process and
//! never reads the ledger itself, so the one table of permissions and the caller's scope decide all that it shows.
//!
//! To add a page, give it a row in `access/table.rs`, register it in a `pages()` that [`router`] lists, and write:
//!
//! ```text
//! async fn show(visitor: Visitor, Path(name): Path<String>) -> Shown {
//!     let account: Account = visitor.get(&["accounts", &name], &()).await?;
//!     let form = visitor.form(path(&["accounts", &name, "grants"])).field(Field::amount("amount", "SU").required());
//!     Ok(visitor.page(&name, card("Grant credit", form.submit("Grant"))))
//! }
//!
//! async fn grant(visitor: Visitor, Path(name): Path<String>, sent: Sent) -> Shown {
//!     let body = json!({ "amount": sent.required_amount("amount")? });
//!     let _: Recorded = visitor.post(&["accounts", &name, "grants"], &body).await?;
//!     Ok(visitor.done(&path(&["accounts", &name]), "Granted."))
//! }
//! ```
//!
//! `gate` does the rest: sessions, CSRF, error pages, and sending a refused form back with what was typed in it.

mod account;
mod accounts;
mod admin;
mod assets;
mod calculator;
mod cookies;
mod demo;
mod explorer;
mod finance;
mod frame;
mod gate;
mod home;
mod jobs;
mod kit;
mod oidc;
mod pages;
mod projects;
mod requests;
mod rest;
mod sent;
mod sessions;
mod settings;
mod sign_in;
mod staff;
mod tokens;
mod trouble;
mod visitor;

use std::sync::Arc;

use axum::{
    Router,
    extract::{Request, State},
    http::StatusCode,
    middleware,
    response::{IntoResponse, Response},
};
use hourbook_app::service::Service;
use tower::ServiceExt;
use tower_http::catch_panic::CatchPanicLayer;

use self::{
    cookies::Cookies,
    frame::Heading,
    pages::Pages,
    sent::{Filters, Sent},
    sessions::Sessions,
    trouble::{Shown, Trouble},
    visitor::Visitor,
};
pub use self::{
    demo::{Demo, Persona},
    settings::{Settings, Setup},
};

/// The first segments of the paths that are the REST router's.
const NOT_PAGES: [&str; 4] = ["v1", "metrics", "healthz", "readyz"];

struct Portal {
    /// Only for `gate` and the sign-in, to work out who a visitor is.
    service: Arc<Service>,
    rest: Router,
    setup: Setup,
    sessions: Sessions,
    cookies: Cookies,
}

/// The portal and the REST API together.
pub fn router(service: Arc<Service>, rest: Router, setup: Setup) -> Router {
    let sections = [
        assets::pages(),
        explorer::pages(),
        finance::pages(),
        admin::pages(),
        projects::pages(),
        requests::pages(),
        sign_in::pages(),
        oidc::pages(),
        if setup.demo.is_some() { demo::pages() } else { Pages::new() },
        accounts::pages(),
        account::pages(),
        jobs::pages(),
        calculator::pages(),
        tokens::pages(),
        home::pages(),
        // One line for each file of pages.
    ];
    let cookies = Cookies::new(setup.is_https());
    let portal = Arc::new(Portal { service, rest, setup, sessions: Sessions::default(), cookies });
    let pages = sections
        .into_iter()
        .fold(Router::new(), |all, section| all.merge(section.into_router()))
        .fallback(async || Trouble::new(StatusCode::NOT_FOUND, "there is no page at this address"))
        .layer(CatchPanicLayer::custom(|_| Trouble::internal("a page panicked").into_response()))
        .layer(middleware::from_fn_with_state(portal.clone(), gate::admit))
        .with_state(portal.clone());
    Router::new().fallback(dispatch).with_state((pages, portal.rest.clone()))
}

/// The REST router is outside the gate, so no cookie means anything to it.
async fn dispatch(State((pages, rest)): State<(Router, Router)>, request: Request) -> Response {
    let is_rest = request.uri().path().split('/').nth(1).is_some_and(|first| NOT_PAGES.contains(&first));
    let Ok(response) = if is_rest { rest } else { pages }.oneshot(request).await;
    response
}
