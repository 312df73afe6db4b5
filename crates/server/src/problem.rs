//! An error as REST answers it, after RFC 9457.

use axum::{
    Json,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use hourbook_api::ErrorCode;
use hourbook_app::Error;

pub struct Problem(pub Error);

impl<E: Into<Error>> From<E> for Problem {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let Error { code, detail, field } = self.0;
        if code == ErrorCode::Internal {
            tracing::error!("{detail}");
        }
        let status = StatusCode::from_u16(code.status()).expect("a status of HTTP");
        let body = hourbook_api::Problem {
            kind: "about:blank".into(),
            title: status.canonical_reason().unwrap_or_default().into(),
            status: status.as_u16(),
            code: code.to_string(),
            detail,
            field: field.map(str::to_owned),
        };
        let challenge = (code == ErrorCode::Unauthenticated).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (status, challenge, [(header::CONTENT_TYPE, "application/problem+json")], Json(body)).into_response()
    }
}
