//! The one error type of the routes, answered after RFC 9457.

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use hourbook_api::ErrorCode;
use hourbook_app::{access::scope::OutOfScope, import::Failure, munge::Unproven};
use hourbook_engine::Error;
use hourbook_rules::refusal::Refusal;

#[derive(Debug)]
pub struct Problem {
    status: StatusCode,
    code: ErrorCode,
    detail: String,
    field: Option<&'static str>,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self { status, code: ErrorCode::of_status(status.as_u16()), detail: detail.into(), field: None }
    }

    pub fn field(field: &'static str, remedy: impl ToString) -> Self {
        Refusal::field(field, remedy.to_string()).into()
    }

    pub fn forbidden(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, detail)
    }

    pub fn internal(cause: impl ToString) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, cause.to_string())
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let (status, code) = match &refusal {
            Refusal::UnknownAccount { .. } => (StatusCode::NOT_FOUND, ErrorCode::UnknownAccount),
            Refusal::Unknown(_) => (StatusCode::NOT_FOUND, ErrorCode::NotFound),
            Refusal::Conflict(_) => (StatusCode::CONFLICT, ErrorCode::Conflict),
            Refusal::KeyReused { .. } => (StatusCode::CONFLICT, ErrorCode::IdempotencyKeyReused),
            Refusal::ReadOnly(_) => (StatusCode::CONFLICT, ErrorCode::ReadOnly),
            Refusal::Field { .. } => (StatusCode::UNPROCESSABLE_ENTITY, ErrorCode::InvalidField),
            Refusal::Policy(_) => (StatusCode::UNPROCESSABLE_ENTITY, ErrorCode::InvalidPolicy),
            Refusal::Report(_) | Refusal::OpeningBalance { .. } => {
                (StatusCode::UNPROCESSABLE_ENTITY, ErrorCode::InvalidInput)
            }
        };
        let field = if let Refusal::Field { field, .. } = &refusal { Some(*field) } else { None };
        Self { status, code, detail: refusal.to_string(), field }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(refusal) => refusal.into(),
            Error::DiskFull => Self::new(StatusCode::INSUFFICIENT_STORAGE, error.to_string()),
            Error::Stopped => Self::new(StatusCode::SERVICE_UNAVAILABLE, error.to_string()),
            other => Self::internal(other),
        }
    }
}

impl From<hourbook_app::error::Error> for Problem {
    fn from(error: hourbook_app::error::Error) -> Self {
        match error {
            hourbook_app::error::Error::Forbidden(detail) => Self::forbidden(detail),
            hourbook_app::error::Error::OutOfScope(cause) => cause.into(),
            hourbook_app::error::Error::Engine(cause) => cause.into(),
        }
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Refused(cause) => Self::new(StatusCode::UNPROCESSABLE_ENTITY, cause),
            Failure::Interrupted => Self::new(StatusCode::SERVICE_UNAVAILABLE, failure.to_string()),
            Failure::Scratch(_) => Self::internal(failure),
            Failure::Engine(error) => error.into(),
        }
    }
}

impl From<Unproven> for Problem {
    fn from(cause: Unproven) -> Self {
        let is_busy = matches!(cause, Unproven::Busy);
        Self::new(if is_busy { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::UNAUTHORIZED }, cause.to_string())
    }
}

impl From<OutOfScope> for Problem {
    fn from(cause: OutOfScope) -> Self {
        match cause {
            OutOfScope::Account(_) => {
                Self { code: ErrorCode::UnknownAccount, ..Self::new(StatusCode::NOT_FOUND, cause.to_string()) }
            }
            OutOfScope::Project(_) | OutOfScope::NoAccount => Self::new(StatusCode::NOT_FOUND, cause.to_string()),
            OutOfScope::User(_) | OutOfScope::Subtree => Self::new(StatusCode::FORBIDDEN, cause.to_string()),
            OutOfScope::SeveralAccounts(_) => Self::field("account", cause),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let Self { status, code, detail, field } = self;
        if status == StatusCode::INTERNAL_SERVER_ERROR {
            tracing::error!("{detail}");
        }
        let body = hourbook_api::Problem {
            kind: "about:blank".into(),
            title: status.canonical_reason().unwrap_or_default().into(),
            status: status.as_u16(),
            code: code.to_string(),
            detail,
            field: field.map(str::to_owned),
        };
        let mut response = (status, [(header::CONTENT_TYPE, "application/problem+json")], Json(body)).into_response();
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
