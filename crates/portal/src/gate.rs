//! What every request to the portal passes through: its session, the page's audience, and the check of a form.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    body::{self, Body},
    extract::{MatchedPath, Request, State},
    http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header, request::Parts},
    middleware::Next,
    response::{IntoResponse, Response},
};
use hourbook_app::access::{self, Audience, Caller, People, hash_of};
use hourbook_server::connections::Connection;

use super::{
    Portal, Sent, Shown, Trouble, Visitor,
    cookies::CookieKind,
    frame, kit, sent,
    sessions::{Flash, Session},
    sign_in,
};

const MAX_FORM_BYTES: usize = 256 << 10;
const FORM_TIMEOUT: Duration = Duration::from_secs(30);
/// Of the plain text in which axum refuses a path or a query.
const MAX_REJECTION_BYTES: usize = 4 << 10;

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; \
         frame-ancestors 'none'; base-uri 'none'",
    ),
    ("cache-control", "no-store"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];

pub(super) async fn admit(State(portal): State<Arc<Portal>>, request: Request, next: Next) -> Response {
    let mut visitor = None;
    let answered = pass(&portal, request, next, &mut visitor).await;
    let mut response = answered.unwrap_or_else(|trouble| {
        let (title, body) = trouble.explained();
        let page = match &visitor {
            Some(visitor) => frame::signed_in(visitor, &title.into(), body),
            None => frame::public(title, body),
        };
        (trouble.status, page).into_response()
    });
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Leaves in `visitor` whom an error page is for, as soon as that is known.
async fn pass(portal: &Arc<Portal>, request: Request, next: Next, visitor: &mut Option<Visitor>) -> Shown {
    let (mut parts, body) = request.into_parts();
    let route = parts.extensions.get::<MatchedPath>().cloned();
    let method = if parts.method == Method::HEAD { "GET" } else { parts.method.as_str() };
    let audience = route.map(|route| portal.audience_of(method, route.as_str()));
    let is_post = parts.method == Method::POST;
    if audience.flatten().is_some_and(|audience| audience.people == People::Public) {
        if is_post {
            let expected = portal.cookies.read(&parts.headers, CookieKind::Guest);
            let sent = read_form(portal, &parts.headers, body, expected.as_deref()).await?;
            parts.extensions.insert(sent);
        }
        return run(next, parts).await;
    }
    let Some((session, caller)) = portal.signed_in(&parts.headers) else {
        return match audience {
            None => run(next, parts).await,
            Some(_) if parts.method.is_safe() => Ok(sign_in::ask_to(&parts)),
            Some(_) => Err(Trouble::signed_out()),
        };
    };
    let sent = match audience {
        None => Ok(None),
        Some(None) => Err(Trouble::new(StatusCode::METHOD_NOT_ALLOWED, "this address does not take this method")),
        Some(Some(audience)) => match audience.admit(&caller) {
            Err(_) if !caller.with_roles => {
                let detail = "this needs a role, and yours do not count with the way that you signed in";
                Err(Trouble::new(StatusCode::FORBIDDEN, detail))
            }
            Err(refusal) => Err(Trouble::new(StatusCode::FORBIDDEN, refusal)),
            Ok(_) if is_post => read_form(portal, &parts.headers, body, Some(&session.csrf)).await.map(Some),
            Ok(_) => Ok(None),
        },
    };
    let _busy = Connection::keep_busy();
    let form = sent.as_ref().ok().and_then(Option::as_ref);
    let visitor = visitor.insert(Visitor::new(portal.clone(), (session, caller), parts.uri.clone(), form).await?);
    parts.extensions.insert(visitor.clone());
    let Some(sent) = sent? else {
        let came_from = came_from(portal, &parts.headers);
        return run(next, parts).await.or_else(|trouble| send_query_back(visitor, came_from, trouble));
    };
    if let Some(question) = visitor.question_for(&sent) {
        return Ok(question);
    }
    parts.extensions.insert(sent.clone());
    run(next, parts).await.or_else(|trouble| send_back(visitor, sent, trouble))
}

/// A refusal goes back to the page that the form was on.
fn send_back(visitor: &Visitor, sent: Sent, trouble: Trouble) -> Shown {
    match sent.text(sent::BACK_FIELD).map(str::to_owned) {
        Some(back) if trouble.status != StatusCode::UNAUTHORIZED && trouble.status.is_client_error() => {
            Ok(visitor.leave(&format!("{back}#refused"), Flash::Refused(sent, trouble)))
        }
        _ => Err(trouble),
    }
}

/// The path and query of the portal's own page that led here.
fn came_from(portal: &Portal, headers: &HeaderMap) -> Option<String> {
    let from: Uri = headers.get(header::REFERER)?.to_str().ok()?.parse().ok()?;
    let is_ours = headers.contains_key("sec-fetch-site") && is_same_origin(portal, headers)
        || from.authority().map(|host| host.as_str().as_bytes())
            == headers.get(header::HOST).map(HeaderValue::as_bytes);
    from.path_and_query().filter(|_| is_ours).map(ToString::to_string)
}

/// A question that is refused goes back to the page that asked it, where its form shows what was typed.
fn send_query_back(visitor: &Visitor, came_from: Option<String>, trouble: Trouble) -> Shown {
    let is_mendable = matches!(trouble.status.as_u16(), 400 | 403 | 404 | 409 | 422);
    let is_page = |back: &String| back != visitor.here() && kit::local(Some(back)) == back;
    match came_from.filter(is_page).zip(visitor.uri.query()).filter(|_| is_mendable) {
        Some((back, query)) => {
            let sent = Sent::parse(query.as_bytes()).with(sent::MARK_FIELD, visitor.uri.path());
            Ok(visitor.leave(&format!("{back}#refused"), Flash::Refused(sent, trouble)))
        }
        None => Err(trouble),
    }
}

async fn run(next: Next, parts: Parts) -> Shown {
    let mut response = next.run(Request::from_parts(parts, Body::empty())).await;
    if let Some(trouble) = response.extensions_mut().remove() {
        return Err(trouble);
    }
    let (status, kind) = (response.status(), response.headers().get(header::CONTENT_TYPE));
    if !status.is_client_error() || kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/html")) {
        return Ok(response);
    }
    let cause = body::to_bytes(response.into_body(), MAX_REJECTION_BYTES).await.unwrap_or_default();
    Err(Trouble::new(status, String::from_utf8_lossy(&cause)))
}

async fn read_form(portal: &Portal, headers: &HeaderMap, body: Body, csrf: Option<&str>) -> Result<Sent, Trouble> {
    if !is_same_origin(portal, headers) {
        return Err(Trouble::new(StatusCode::FORBIDDEN, "the form was sent from another site, so nothing was done"));
    }
    let too_long = format!("a form may hold {} KiB", MAX_FORM_BYTES >> 10);
    let bytes = tokio::time::timeout(FORM_TIMEOUT, body::to_bytes(body, MAX_FORM_BYTES))
        .await
        .map_err(|_| Trouble::new(StatusCode::REQUEST_TIMEOUT, "the form took too long to arrive"))?
        .map_err(|_| Trouble::new(StatusCode::PAYLOAD_TOO_LARGE, too_long))?;
    let sent = Sent::parse(&bytes);
    if csrf.is_none() || sent.text(sent::CSRF_FIELD).map(hash_of) != csrf.map(hash_of) {
        let detail = "the form is out of date, so nothing was done; load its page again, with cookies allowed";
        return Err(Trouble::new(StatusCode::FORBIDDEN, detail));
    }
    Ok(sent)
}

/// A browser sends at least one of the two headers. Whatever sends neither still needs the form's token.
fn is_same_origin(portal: &Portal, headers: &HeaderMap) -> bool {
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    match (text("sec-fetch-site"), text("origin")) {
        (Some(site), _) => matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => {
            portal.setup.url.as_ref().is_some_and(|url| url.origin() == origin)
                || origin.split_once("://").is_some_and(|(_, host)| Some(host) == text("host"))
        }
        (None, None) => true,
    }
}

impl Portal {
    pub(super) fn audience_of(&self, method: &str, route: &str) -> Option<Audience> {
        let found = self.permissions.iter().find(|page| (page.method.word(), page.route) == (method, route));
        found.map(|page| page.audience)
    }

    /// A session whose token has been revoked or has expired ends here.
    pub(super) fn signed_in(&self, headers: &HeaderMap) -> Option<(Session, Caller)> {
        let session = self.sessions.resume(&self.cookies.read(headers, CookieKind::Session)?, Instant::now())?;
        let caller = self.caller(&session.identity);
        if caller.is_none() {
            self.sessions.end(&session.key);
        }
        Some((session, caller?))
    }

    pub(super) fn caller(&self, identity: &access::Identity) -> Option<Caller> {
        if matches!(identity, access::Identity::Bound(binding) if !self.service.sign_ins.still_has(binding)) {
            return None;
        }
        self.service.caller(identity)
    }
}
