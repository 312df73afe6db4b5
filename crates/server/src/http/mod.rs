//! The REST API: a route for each operation, and the stack that every request passes through.

mod admission;
mod handler;
pub mod openapi;
mod response;
mod routes;
mod upload;

use std::sync::{Arc, LazyLock};

use axum::{
    Router,
    extract::RawQuery,
    extract::{DefaultBodyLimit, Request, State},
    http::{HeaderValue, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{MethodFilter, get, on},
};
use hourbook_api::WRITER_QUERY;
use hourbook_api::{ErrorCode, Method};
use hourbook_app::{Error, service::Service};
use tower_http::catch_panic::CatchPanicLayer;

use self::admission::identify;
pub use self::{response::send_file, routes::ROUTES};
use crate::problem::Problem;

type Shared = State<Arc<Service>>;

pub fn router(service: Arc<Service>) -> Router {
    let mut router = Router::new()
        .route(openapi::HEALTH.path, get("ok\n"))
        .route(openapi::READINESS.path, get(readiness))
        .route(openapi::DESCRIPTION.path, get(describe));
    for route in ROUTES.iter() {
        let method = match route.spec.method {
            Method::Get => MethodFilter::GET,
            Method::Post => MethodFilter::POST,
            Method::Delete => MethodFilter::DELETE,
        };
        let answer = move |State(service): Shared, request| handler::answer(service, route, request);
        let limit = DefaultBodyLimit::max(route.spec.max_body_bytes as usize);
        router = router.route(route.spec.path, on(method, answer).layer(limit));
    }
    // A stranger is told nothing about which routes exist.
    let refuse = |code, detail| {
        move |State(service): Shared, request: Request| async move {
            Problem(identify(&service, &request.into_parts().0).await.err().unwrap_or(Error::new(code, detail)))
        }
    };
    let panicked = |_| Problem(Error::internal("a bug; the service's log says more")).into_response();
    router
        .fallback(refuse(ErrorCode::NotFound, "there is no such route; /v1/openapi.json lists them"))
        .method_not_allowed_fallback(refuse(ErrorCode::WrongMethod, "the route does not take this method"))
        .layer(CatchPanicLayer::custom(panicked))
        .layer(middleware::from_fn(log))
        .with_state(service)
}

async fn readiness(State(service): Shared, RawQuery(query): RawQuery) -> Result<&'static str, Problem> {
    if service.is_stopping() {
        return Err(Problem(Error::new(ErrorCode::Unavailable, "the service is stopping")));
    }
    if service.is_catching_up.load(std::sync::atomic::Ordering::Relaxed) {
        return Err(Problem(Error::new(
            ErrorCode::Unavailable,
            "the standby has not caught up with the journal topic",
        )));
    }
    // A writer whose disk is full still takes revocations, so clients must find it.
    if query.is_some_and(|query| query.split('&').any(|it| it == WRITER_QUERY)) {
        let refusal = || Problem(Error::new(ErrorCode::ReadOnly, "this is not the writer now"));
        return service.engine.writes().then_some("ready\n").ok_or_else(refusal);
    }
    // A stranger is told that it cannot write, and not why.
    match service.engine.check_can_write() {
        Ok(()) => Ok("ready\n"),
        Err(_) => {
            Err(Problem(Error::new(ErrorCode::Unavailable, "the ledger cannot write; `hourbook status` says why")))
        }
    }
}

async fn describe() -> impl IntoResponse {
    static JSON: LazyLock<String> = LazyLock::new(|| openapi::description().to_string());
    ([(header::CONTENT_TYPE, "application/json")], JSON.as_str())
}

async fn log(request: Request, next: Next) -> Response {
    let method = request.method().clone();
    let uri = request.uri().clone();
    let began = std::time::Instant::now();
    let mut response = next.run(request).await;
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    let status = response.status().as_u16();
    if method.is_safe() {
        tracing::debug!(%method, path = uri.path(), status, took = ?began.elapsed(), "answered");
    } else {
        tracing::info!(%method, path = uri.path(), status, took = ?began.elapsed(), "answered");
    }
    response
}
