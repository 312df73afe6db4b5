//! The REST API: one file for each resource, and here the stack that every request passes through.

mod admission;
mod centre;
mod credit;
mod extract;
mod finance;
mod intake;
mod jobs;
mod journal;
pub mod openapi;
mod paging;
mod people;
mod shares;

use std::sync::Arc;

use axum::{
    Router,
    extract::{DefaultBodyLimit, Request, State},
    http::{HeaderValue, StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
};
use hourbook_app::service::Service;
use tokio::task::JoinHandle;
use tower_http::catch_panic::CatchPanicLayer;
use utoipa_axum::router::OpenApiRouter;

use crate::problem::Problem;

/// Of a JSON body. A policy, the largest, may have half of it.
const MAX_BODY_BYTES: usize = 2 << 20;

type Routes = OpenApiRouter<Arc<Service>>;
type Shared = State<Arc<Service>>;

fn routes() -> Routes {
    let resources = [
        centre::routes(),
        credit::routes(),
        finance::routes(),
        intake::routes(),
        jobs::routes(),
        journal::routes(),
        people::routes(),
        openapi::routes(),
    ];
    resources.into_iter().fold(Routes::new(), Routes::merge)
}

/// Its clones share each caller's quota.
pub fn router(service: Arc<Service>) -> Router {
    let unknown = async || Problem::new(StatusCode::NOT_FOUND, "there is no such route; /v1/openapi.json lists them");
    let panicked =
        |_| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "a bug; the service's log says more").into_response();
    Router::from(routes())
        .fallback(unknown)
        .method_not_allowed_fallback(async || wrong_method())
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::from_fn_with_state((service.clone(), Arc::default()), admission::admit))
        .layer(CatchPanicLayer::custom(panicked))
        .layer(middleware::from_fn(log))
        .with_state(service)
}

fn wrong_method() -> Problem {
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, "the route does not take this method")
}

async fn log(request: Request, next: Next) -> Response {
    let (method, uri, began) = (request.method().clone(), request.uri().clone(), std::time::Instant::now());
    let mut response = next.run(request).await;
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    let (path, status, took) = (uri.path(), response.status().as_u16(), began.elapsed());
    if method.is_safe() {
        tracing::debug!(%method, path, status, ?took, "answered");
    } else {
        tracing::info!(%method, path, status, ?took, "answered");
    }
    response
}

/// Runs work that waits for the ledger off the threads that serve requests.
async fn blocking<T: Send + 'static>(
    service: Arc<Service>,
    work: impl FnOnce(&Service) -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    let done = off_thread(move || work(&service)).await;
    done.unwrap_or_else(|failed| Err(Problem::new(StatusCode::INTERNAL_SERVER_ERROR, failed.to_string())))
}

fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    let turn = shares::present_turn();
    tokio::task::spawn_blocking(move || {
        let _turn = turn;
        work()
    })
}
