//! The portal: pages rendered on the server, without scripts. It runs use cases as its visitor and never reads the
//! ledger itself, so their permissions and the caller's scope decide all that it shows.
//!
//! A file of pages registers them in its `pages()`:
//!
//! ```text
//! pub fn pages() -> Pages {
//!     Pages::new().get("/gifts", api::GiveGrant::AUDIENCE, show).post("/gifts", api::GiveGrant::AUDIENCE, give)
//! }
//!
//! async fn show(visitor: Visitor) -> Shown {
//!     let fields = [Field::text("account", "Account").required(), Field::amount("amount", "SU").required()];
//!     Ok(visitor.page("Gifts", card("Grant credit", visitor.form("/gifts").fields(fields).submit("Grant"))))
//! }
//!
//! async fn give(visitor: Visitor, sent: Sent) -> Shown {
//!     let grant = Grant { amount: sent.required_amount("amount")?, ..Grant::default() };
//!     visitor.call(api::GiveGrant { name: sent.required("account")?, grant }).await?;
//!     Ok(visitor.done("/gifts", "Granted."))
//! }
//! ```
//!
//! `gate` does the rest: sessions, CSRF, confirmations, error pages, and sending a refused form back with what was typed in it.

mod account;
mod accounts;
mod admin;
mod assets;
mod calculator;
mod calls;
mod confirmation;
mod cookies;
mod csv_file;
mod demo;
mod efficiency;
mod explorer;
mod finance;
mod form;
mod frame;
mod gate;
mod home;
mod jobs;
mod kit;
mod oidc;
mod pages;
mod personas;
mod projects;
mod reports;
mod requests;
mod sent;
mod sessions;
mod settings;
mod sign_in;
mod staff;
mod tokens;
mod trouble;
mod units;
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
    csv_file::csv_file,
    form::Form,
    frame::Heading,
    pages::Pages,
    sent::{Filters, Sent, in_path},
    sessions::Sessions,
    trouble::{Shown, Trouble},
    visitor::Visitor,
};
pub use self::{
    pages::Permission,
    personas::{Demo, Persona},
    settings::{Settings, Setup},
};

/// The first segments of the paths that are the REST router's.
const NOT_PAGES: [&str; 4] = ["v1", "metrics", "healthz", "readyz"];

struct Portal {
    service: Arc<Service>,
    permissions: Vec<Permission>,
    setup: Setup,
    sessions: Sessions,
    cookies: Cookies,
}

fn pages(is_demo: bool) -> Pages {
    Pages::of([
        assets::pages(),
        explorer::pages(),
        finance::pages(),
        admin::pages(),
        projects::pages(),
        requests::pages(),
        sign_in::pages(),
        oidc::pages(),
        if is_demo { demo::pages() } else { Pages::new() },
        accounts::pages(),
        account::pages(),
        jobs::pages(),
        efficiency::pages(),
        reports::pages(),
        calculator::pages(),
        tokens::pages(),
        home::pages(),
    ])
}

/// Of every page, the demo's too.
pub fn permissions() -> Vec<Permission> {
    pages(true).permissions
}

/// The portal and the REST API together.
pub fn router(service: Arc<Service>, rest: Router, setup: Setup) -> Router {
    let Pages { router, permissions } = pages(setup.demo.is_some());
    let cookies = Cookies::new(setup.is_https());
    let portal = Arc::new(Portal { service, permissions, setup, sessions: Sessions::default(), cookies });
    let pages = router
        .fallback(async || Trouble::new(StatusCode::NOT_FOUND, "there is no page at this address"))
        .layer(CatchPanicLayer::custom(|_| Trouble::internal("a page panicked").into_response()))
        .layer(middleware::from_fn_with_state(portal.clone(), gate::admit))
        .with_state(portal);
    Router::new().fallback(dispatch).with_state((pages, rest))
}

/// The REST router is outside the gate, so no cookie means anything to it.
async fn dispatch(State((pages, rest)): State<(Router, Router)>, request: Request) -> Response {
    let is_rest = request.uri().path().split('/').nth(1).is_some_and(|first| NOT_PAGES.contains(&first));
    let Ok(response) = if is_rest { rest } else { pages }.oneshot(request).await;
    response
}
