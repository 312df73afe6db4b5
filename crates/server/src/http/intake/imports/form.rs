//! An upload's form, in bounded memory.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use axum::{
    body::Body,
    extract::{FromRequest, Multipart, Request, multipart::MultipartError},
    http::{StatusCode, header::CONTENT_LENGTH},
};
use futures_util::StreamExt;
use hourbook_api::imports::MAX_UPLOAD_BYTES;

use crate::problem::Problem;

/// Several times what a connection hands over at once.
const MAX_HELD_BYTES: usize = 4 << 20;

pub struct Form {
    pub parts: Multipart,
    pub held: Held,
}

/// What the parser has taken since it last gave anything. It keeps all of that while it looks for the first boundary or
/// the end of a part's headers, and has no limit of its own.
#[derive(Default, Clone)]
pub struct Held(Arc<AtomicUsize>);

impl<S: Send + Sync> FromRequest<S> for Form {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        let stated_bytes = request.headers().get(CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse().ok());
        if stated_bytes > Some(MAX_UPLOAD_BYTES) {
            return Err(too_long());
        }
        let held = Held::default();
        let parts = Multipart::from_request(request.map(|body| held.clone().watch(body)), state).await;
        let remedy = "send a form, as `curl -F file=@DUMP` does";
        Ok(Self { parts: parts.map_err(|_| Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, remedy))?, held })
    }
}

impl Held {
    fn watch(self, body: Body) -> Body {
        Body::from_stream(body.into_data_stream().map(move |chunk| {
            let chunk = chunk?;
            let is_within = self.0.fetch_add(chunk.len(), Ordering::Relaxed) + chunk.len() <= MAX_HELD_BYTES;
            if is_within { Ok(chunk) } else { Err(axum::Error::new("too much is held")) }
        }))
    }

    /// Every answer of the parser's passes through here.
    pub fn release<T>(&self, parsed: Result<T, MultipartError>) -> Result<T, Problem> {
        let held_bytes = self.0.swap(0, Ordering::Relaxed);
        parsed.map_err(|wrong| match wrong.status() {
            StatusCode::PAYLOAD_TOO_LARGE => too_long(),
            _ if held_bytes > MAX_HELD_BYTES => Problem::new(
                StatusCode::BAD_REQUEST,
                "no file begins within 4 MiB; check the form's boundary, or send it as `curl -F file=@DUMP` does",
            ),
            _ => Problem::new(StatusCode::BAD_REQUEST, format!("the upload is not whole: {}", wrong.body_text())),
        })
    }
}

fn too_long() -> Problem {
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "an import may have 16 GiB at most; split it")
}
