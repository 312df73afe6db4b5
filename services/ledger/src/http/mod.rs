//! The REST API: one file for each resource, and here the stack that every request passes through.

mod accounts;
mod balances;
mod clusters;
mod corrections;
mod deposits;
mod entries;
mod explanations;
mod extract;
mod hardware;
mod imports;
mod misuse;
mod moving_in;
pub mod openapi;
mod paging;
mod policy;
mod problem;
mod quotes;
mod reallocations;
mod rejections;
mod simulations;
mod snapshot;
mod status;
mod tokens;
mod usage;

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    extract::{ConnectInfo, DefaultBodyLimit, MatchedPath, Request, State, connect_info::Connected},
    http::{HeaderValue, StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    serve::IncomingStream,
};
use tokio::net::UnixListener;
use tower_http::{catch_panic::CatchPanicLayer, timeout::RequestBodyTimeoutLayer};
use utoipa_axum::router::OpenApiRouter;

use self::problem::Problem;
use crate::{access, service::Service};

/// Of a JSON body. A policy, the largest, may have half of it.
const LONGEST_BODY_BYTES: usize = 2 << 20;
/// Between two pieces of a body. `sacct` piped into an import may think for a long time.
const BODY_PATIENCE: Duration = Duration::from_secs(600);

type Routes = OpenApiRouter<Arc<Service>>;
type Shared = State<Arc<Service>>;

fn routes() -> Routes {
    let resources = [
        status::routes(),
        accounts::routes(),
        balances::routes(),
        deposits::routes(),
        corrections::routes(),
        hardware::routes(),
        explanations::routes(),
        simulations::routes(),
        reallocations::routes(),
        usage::routes(),
        quotes::routes(),
        misuse::routes(),
        entries::routes(),
        imports::routes(),
        clusters::routes(),
        snapshot::routes(),
        moving_in::routes(),
        rejections::routes(),
        policy::routes(),
        tokens::routes(),
        openapi::routes(),
    ];
    resources.into_iter().fold(Routes::new(), Routes::merge)
}

pub fn router(service: Arc<Service>) -> Router {
    let unknown = async || Problem::new(StatusCode::NOT_FOUND, "there is no such route; /v1/openapi.json lists them");
    let panicked =
        |_| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "a bug; the service's log says more").into_response();
    Router::from(routes())
        .fallback(unknown)
        .method_not_allowed_fallback(async || wrong_method())
        .layer(DefaultBodyLimit::max(LONGEST_BODY_BYTES))
        .layer(RequestBodyTimeoutLayer::new(BODY_PATIENCE))
        .layer(middleware::from_fn_with_state(service.clone(), admit))
        .layer(CatchPanicLayer::custom(panicked))
        .layer(middleware::from_fn(log))
        .with_state(service)
}

fn wrong_method() -> Problem {
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, "the route does not take this method")
}

/// The user at the other end of the Unix socket.
#[derive(Debug, Clone)]
pub struct LocalPeer(Option<u32>);

impl Connected<IncomingStream<'_, UnixListener>> for LocalPeer {
    fn connect_info(stream: IncomingStream<'_, UnixListener>) -> Self {
        Self(stream.io().peer_cred().ok().map(|peer| peer.uid()))
    }
}

/// Decides before the body is read, and tells a stranger nothing about which routes exist.
async fn admit(State(service): Shared, mut request: Request, next: Next) -> Result<Response, Problem> {
    let route = request.extensions().get::<MatchedPath>().map(|route| route.as_str().to_owned());
    if route.as_deref().is_some_and(|route| access::OPEN_ROUTES.contains(&route)) {
        return Ok(next.run(request).await);
    }
    let credentials =
        request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let bearer = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
    let local_user = request.extensions().get::<ConnectInfo<LocalPeer>>().and_then(|peer| peer.0.0);
    let caller = bearer.and_then(|bearer| access::identify(&service, bearer, local_user)).ok_or_else(|| {
        let detail = "the token is missing, unknown, expired or revoked; send one from `hourbook token create` \
                      as `Authorization: Bearer`, or set HOURBOOK_TOKEN";
        Problem::new(StatusCode::UNAUTHORIZED, detail)
    })?;
    if let Some(route) = &route {
        let roles = access::roles_for(request.method().as_str(), route).ok_or_else(wrong_method)?;
        if !roles.contains(&caller.role) {
            let detail = format!("this needs the role {}, and the token's is {}", access::either(roles), caller.role);
            return Err(Problem::new(StatusCode::FORBIDDEN, detail));
        }
        openapi::refuse_extras(route, &request)?;
    }
    request.extensions_mut().insert(caller);
    Ok(next.run(request).await)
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
    let done = tokio::task::spawn_blocking(move || work(&service)).await;
    done.unwrap_or_else(|failed| Err(Problem::new(StatusCode::INTERNAL_SERVER_ERROR, failed.to_string())))
}
