//! Extractors whose failures are problems like any other.

use std::sync::Arc;

use axum::{
    extract::{self, FromRequest, FromRequestParts, Request},
    http::{StatusCode, request::Parts},
};
use hourbook_api::Recorded;
use hourbook_app::{
    access::{Caller, scope::Scope},
    service::Service,
};
use hourbook_rules::{
    command::{self, Command, Source},
    decide::Decision,
    entry::Entry,
    state::State,
};
use hourbook_types::{name::Text, spelling::abridged};
use serde::de::DeserializeOwned;

use super::blocking;
use crate::problem::Problem;

const MAX_KEY_BYTES: usize = 255;

pub struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        let body = axum::Json::from_request(request, state).await;
        body.map(|body| Self(body.0)).map_err(|wrong| match wrong.status() {
            StatusCode::PAYLOAD_TOO_LARGE => {
                Problem::new(wrong.status(), "the body is over this route's limit on length; send it in parts")
            }
            status => Problem::new(status, abridged(&wrong.body_text())),
        })
    }
}

pub struct Segment<T>(pub T);

impl<T: std::str::FromStr<Err: ToString>, S: Send + Sync> FromRequestParts<S> for Segment<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let wrong = |cause: String| Problem::new(StatusCode::BAD_REQUEST, format!("in the path: {cause}"));
        let text = extract::Path::<String>::from_request_parts(parts, state)
            .await
            .map_err(|failed| wrong(failed.body_text()))?;
        text.parse().map(Self).map_err(|cause: T::Err| wrong(cause.to_string()))
    }
}

/// A tuple of structs that share one query string.
pub trait Parameters: Sized {
    fn parse(parts: &Parts) -> Result<Self, Problem>;
}

macro_rules! parameters {
    ($($group:ident),+) => {
        impl<$($group: DeserializeOwned),+> Parameters for ($($group,)+) {
            fn parse(parts: &Parts) -> Result<Self, Problem> {
                Ok(($(query::<$group>(parts)?,)+))
            }
        }
    };
}
parameters!(A);
parameters!(A, B);
parameters!(A, B, C);
parameters!(A, B, C, D);

fn query<T: DeserializeOwned>(parts: &Parts) -> Result<T, Problem> {
    let query = extract::Query::try_from_uri(&parts.uri);
    query.map(|query| query.0).map_err(|wrong| Problem::new(StatusCode::BAD_REQUEST, abridged(&wrong.body_text())))
}

pub struct Query<T>(pub T);

impl<T: Parameters, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        T::parse(parts).map(Self)
    }
}

/// The caller whom `admission` let in.
pub struct Admitted(pub Caller);

impl<S: Send + Sync> FromRequestParts<S> for Admitted {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        parts.extensions.get().cloned().ok_or_else(|| Problem::internal("a request has no caller")).map(Self)
    }
}

/// What that caller may see.
pub struct Scoped(pub Scope);

impl<S: Send + Sync> FromRequestParts<S> for Scoped {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        Ok(Self(Admitted::from_request_parts(parts, state).await?.0.scope))
    }
}

/// The caller of a write, with their idempotency key.
pub struct Author {
    pub actor: Text,
    pub key: Option<Text>,
}

impl<S: Send + Sync> FromRequestParts<S> for Author {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let Admitted(Caller { actor, user, .. }) = Admitted::from_request_parts(parts, state).await?;
        let key = parts.headers.get("idempotency-key").map(|key| {
            let key = str::from_utf8(key.as_bytes()).ok().filter(|key| key.len() <= MAX_KEY_BYTES);
            key.and_then(|key| key.parse().ok())
                .ok_or_else(|| Problem::field("Idempotency-Key", "use 1 to 255 bytes of text"))
        });
        // Each person has keys of their own, so that none can use up another's or be shown its entry.
        let own = |key: Text| user.and_then(|user| format!("{user}:{key}").parse().ok()).unwrap_or(key);
        Ok(Self { actor, key: key.transpose()?.map(own) })
    }
}

impl Author {
    /// Also returns the state after the command. With `dry_run` that is a scratch copy's, and no entry is named.
    pub async fn command_or_rehearse(
        self,
        service: &Arc<Service>,
        command: Command,
        dry_run: bool,
    ) -> Result<(Recorded, Option<Entry>, Arc<State>), Problem> {
        if !dry_run {
            let (recorded, entry) = self.command(service, command).await?;
            let state = service.engine.state();
            return Ok((Recorded { seq: state.seq, ..recorded }, entry, state));
        }
        let request = command::Request { actor: self.actor, source: None, command };
        blocking(service.clone(), move |service| {
            let mut rehearsal = service.engine.rehearse()?;
            let recorded = Recorded { seq: rehearsal.state().seq, entry: None, id: None, repeated: false };
            let decision = rehearsal.submit(&[request])?.pop().transpose()?;
            Ok((recorded, decision.as_ref().and_then(Decision::appended).cloned(), Arc::new(rehearsal.state().clone())))
        })
        .await
    }

    /// Returns once the command is durable, with its entry if it has one.
    pub async fn command(self, service: &Arc<Service>, command: Command) -> Result<(Recorded, Option<Entry>), Problem> {
        let request = command::Request { actor: self.actor, source: self.key.map(Source::Key), command };
        let answer = blocking(service.clone(), |service| Ok(service.engine.command(request)?)).await?;
        let (entry, repeated) = match answer.value {
            Decision::Append(entry) => (Some(entry), false),
            Decision::Repeat(entry) => (Some(*entry), true),
            Decision::Nothing | Decision::Contradicted => (None, false),
        };
        let seq = entry.as_ref().map(|entry| entry.seq);
        let id = seq.map(|seq| Entry::id(service.engine.state().ledger, seq));
        Ok((Recorded { seq: answer.seq, entry: seq, id, repeated }, entry))
    }
}
