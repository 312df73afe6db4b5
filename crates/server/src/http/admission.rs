//! Who sent a request.

use axum::http::{header, request::Parts};
use hourbook_api::ErrorCode;
use hourbook_app::{
    Error, Result,
    access::{Caller, Identity, munge::Unproven},
    service::Service,
};

use crate::connections::Connection;

pub async fn identify(service: &Service, request: &Parts) -> Result<Caller> {
    let credentials = request.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let given =
        |wanted| credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case(wanted)).map(|given| given.1.trim());
    let caller = match given("munge") {
        Some(credential) => {
            let verifier = service.munge.get().ok_or(Unproven::TurnedOff)?.clone();
            let target = request.uri.path_and_query().map_or("", |target| target.as_str());
            let user = verifier.user(credential, request.method.as_str(), target).await?;
            service.caller(&Identity::OnCluster(user))
        }
        None => given("bearer").and_then(|bearer| service.identify(bearer, Connection::local_user())),
    };
    caller.ok_or_else(|| {
        let detail = "the token is missing, unknown, expired or revoked, or is off since a restore; send one from `hourbook token create` \
                      as `Authorization: Bearer`, or set HOURBOOK_TOKEN";
        Error::new(ErrorCode::Unauthenticated, detail)
    })
}
