//! Lets a request in, or not: who calls, and whether they may use the route.

use std::sync::Arc;

use axum::{
    extract::{MatchedPath, Request, State},
    http::{StatusCode, header, request::Parts},
    middleware::Next,
    response::Response,
};
use hourbook_app::{
    access::{self, Caller, Identity},
    munge::Unproven,
    service::Service,
};

use super::{openapi, shares::CallerQuotas, wrong_method};
use crate::{connections::Connection, problem::Problem};

/// Decides before the body is read, and tells a stranger nothing about which routes exist.
pub async fn admit(
    State((service, quotas)): State<(Arc<Service>, Arc<CallerQuotas>)>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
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
    let share = quotas.of(&caller.actor);
    request.extensions_mut().insert(caller);
    let answered = share.answer(route.as_deref(), request, next).await;
    answered.inspect_err(|_| _ = service.meters.refused_requests.inc())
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
        None => given("bearer").and_then(|bearer| service.identify(bearer, Connection::local_user())),
    };
    caller.ok_or_else(|| {
        let detail = "the token is missing, unknown, expired or revoked; send one from `hourbook token create` \
                      as `Authorization: Bearer`, or set HOURBOOK_TOKEN";
        Problem::new(StatusCode::UNAUTHORIZED, detail)
    })
}
