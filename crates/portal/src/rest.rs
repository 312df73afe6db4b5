//! Calls the REST router as the visitor. A route is its segments after `/v1`, so no name can change the path.

use axum::{
    body::{self, Body},
    http::{Method, Request, header},
    response::Response,
};
use hourbook_api::{ErrorCode, Problem};
use hourbook_app::access::Identity;
use serde::{Serialize, de::DeserializeOwned};
use tower::ServiceExt;

use super::{Portal, Shown, Trouble, Visitor, kit::link};

/// Of an answer that a page reads whole. Downloads have no limit.
const MAX_ANSWER_BYTES: usize = 64 << 20;

impl Visitor {
    pub async fn get<T: DeserializeOwned>(&self, route: &[&str], query: &impl Serialize) -> Result<T, Trouble> {
        self.portal.get(&self.session.identity, route, query).await
    }

    /// The answer as a stream, with its headers.
    pub async fn download(&self, route: &[&str], query: &impl Serialize) -> Shown {
        self.portal.call(&self.session.identity, request(Method::GET, route, query, Body::empty())?).await
    }

    pub async fn post<T: DeserializeOwned>(&self, route: &[&str], body: &impl Serialize) -> Result<T, Trouble> {
        self.post_with(route, &(), body).await
    }

    pub async fn post_with<T: DeserializeOwned>(
        &self,
        route: &[&str],
        query: &impl Serialize,
        body: &impl Serialize,
    ) -> Result<T, Trouble> {
        let body = serde_json::to_vec(body).map_err(Trouble::internal)?;
        self.write(request(Method::POST, route, query, body.into())?).await
    }

    pub async fn delete<T: DeserializeOwned>(&self, route: &[&str], query: &impl Serialize) -> Result<T, Trouble> {
        self.write(request(Method::DELETE, route, query, Body::empty())?).await
    }

    async fn write<T: DeserializeOwned>(&self, mut request: Request<Body>) -> Result<T, Trouble> {
        if let Some(key) = self.next_idempotency_key() {
            request.headers_mut().insert("idempotency-key", key);
        }
        read(self.portal.call(&self.session.identity, request).await?).await
    }
}

impl Portal {
    pub(super) async fn get<T: DeserializeOwned>(
        &self,
        identity: &Identity,
        route: &[&str],
        query: &impl Serialize,
    ) -> Result<T, Trouble> {
        read(self.call(identity, request(Method::GET, route, query, Body::empty())?).await?).await
    }

    async fn call(&self, identity: &Identity, mut request: Request<Body>) -> Shown {
        request.extensions_mut().insert(identity.clone());
        let Ok(response) = self.rest.clone().oneshot(request).await;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let Problem { code, detail, field, .. } = read(response).await?;
        // The details of these speak of headers and flags, which mean nothing on a page.
        let detail = match code.parse() {
            Ok(ErrorCode::IdempotencyKeyReused) => {
                "this form was sent before, and that was booked; load it afresh".into()
            }
            Ok(ErrorCode::ReadOnly) => "this is a read-only copy of the bank; make the change on the main site".into(),
            _ => detail,
        };
        Err(Trouble { status, detail, field })
    }
}

fn request(method: Method, route: &[&str], query: &impl Serialize, body: Body) -> Result<Request<Body>, Trouble> {
    let request = Request::builder().method(method).uri(format!("/v1{}", link(route, query)));
    let too_long = |_| Trouble::new(axum::http::StatusCode::URI_TOO_LONG, "the address is too long");
    request.header(header::CONTENT_TYPE, "application/json").body(body).map_err(too_long)
}

async fn read<T: DeserializeOwned>(response: Response) -> Result<T, Trouble> {
    let bytes = body::to_bytes(response.into_body(), MAX_ANSWER_BYTES).await.map_err(Trouble::internal)?;
    serde_json::from_slice(&bytes).map_err(Trouble::internal)
}
