//! Lets a request in, or not: who calls, whether they may use the route, and as whom they ask.

use axum::{
    extract::{MatchedPath, Request, State},
    http::{StatusCode, header, request::Parts},
    middleware::Next,
    response::Response,
};
use hourbook_api::quotes::{Asker, JobFlags};

use super::{Shared, extract::Parameters, metrics, openapi, problem::Problem, wrong_method};
use crate::{
    access::{self, Caller, Identity, scope::Scope},
    connections::Connection,
    munge::Unproven,
    service::Service,
};

/// Decides before the body is read, and tells a stranger nothing about which routes exist.
pub async fn admit(State(service): Shared, request: Request, next: Next) -> Result<Response, Problem> {
    let route = request.extensions().get::<MatchedPath>().map(|route| route.as_str().to_owned());
    if route.as_deref().is_some_and(|route| access::OPEN_ROUTES.contains(&route)) {
        return Ok(next.run(request).await);
    }
    let (parts, body) = request.into_parts();
    let mut caller = identify(&service, &parts).await?;
    let mut request = Request::from_parts(parts, body);
    if let Some(route) = &route {
        let audience = access::audience_of(request.method().as_str(), route).ok_or_else(wrong_method)?;
        caller = audience.admit(&caller).map_err(Problem::forbidden)?;
        openapi::refuse_extras(route, &request)?;
    }
    if let (Some("/v1/quote"), Scope::Own { .. }) = (route.as_deref(), &caller.scope) {
        request = quote_as_caller(&service, &caller.scope, request)?;
    }
    let share = service.shares.of(&caller.actor);
    request.extensions_mut().insert(caller);
    let is_sync = route.as_deref() == Some("/v1/clusters/{name}/controls");
    let syncing = is_sync.then(|| request.uri().path().split('/').nth(3)?.parse().ok()).flatten();
    let answered = share.answer(route.as_deref(), request, next).await;
    let response = answered.inspect_err(|_| _ = service.meters.refused_requests.inc())?;
    if let Some(cluster) = syncing.filter(|_| response.status().is_success()) {
        metrics::note_agent_sync(&service, &cluster);
    }
    Ok(response)
}

async fn identify(service: &Service, request: &Parts) -> Result<Caller, Problem> {
    let credentials = request.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let given =
        |wanted| credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case(wanted)).map(|given| given.1.trim());
    // The portal, which calls from within this process, has checked its session.
    let mut proven = request.extensions.get::<Identity>().cloned();
    if let Some(credential) = given("munge") {
        let verifier = service.munge.get().ok_or(Unproven::TurnedOff)?.clone();
        let target = request.uri.path_and_query().map_or("", |target| target.as_str());
        proven = Some(Identity::OnCluster(verifier.user(credential, request.method.as_str(), target).await?));
    }
    let caller = match proven {
        Some(identity) => identity.caller(&service.engine.state(), service.engine.now()),
        None => given("bearer").and_then(|bearer| access::identify(service, bearer, Connection::local_user())),
    };
    caller.ok_or_else(|| {
        let detail = "the token is missing, unknown, expired or revoked; send one from `hourbook token create` \
                      as `Authorization: Bearer`, or set HOURBOOK_TOKEN";
        Problem::new(StatusCode::UNAUTHORIZED, detail)
    })
}

/// Writes the question anew, with the user and the account that the scope allows.
fn quote_as_caller(service: &Service, scope: &Scope, request: Request) -> Result<Request, Problem> {
    let (mut parts, body) = request.into_parts();
    let (mut flags, mut asker) = <(JobFlags, Asker)>::parse(&parts)?;
    let (state, named) = (service.engine.state(), flags.account.as_deref().map(str::parse).transpose());
    let named = named.map_err(|wrong| Problem::field("account", wrong))?;
    asker.user = scope.user(asker.user)?;
    flags.account = scope.payer(&state, named, state.today(service.engine.now()))?.map(|name| name.to_string());
    let flags = serde_urlencoded::to_string(flags).map_err(Problem::internal)?;
    let asker = serde_urlencoded::to_string(asker).map_err(Problem::internal)?;
    let target = format!("{}?{flags}&{asker}", parts.uri.path());
    parts.uri = target.parse().map_err(|_| Problem::new(StatusCode::URI_TOO_LONG, "give shorter parameters"))?;
    Ok(Request::from_parts(parts, body))
}
