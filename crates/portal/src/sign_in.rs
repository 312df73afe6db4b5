//! Signing in with a token, and signing out.

use std::{sync::Arc, time::Instant};

use axum::{
    extract::State,
    http::{HeaderMap, StatusCode, request::Parts},
    response::{IntoResponse, Redirect, Response},
};
use hourbook_app::access::{EVERYONE, Identity, PUBLIC, hash_of};
use maud::html;
use serde::{Deserialize, Serialize};

use super::{
    Filters, Pages, Portal, Sent, Shown, Trouble, Visitor,
    cookies::{CookieKind, random_word},
    frame,
    kit::{link, local},
    sent::CSRF_FIELD,
};

pub(super) fn pages() -> Pages {
    Pages::new().get("/sign-in", PUBLIC, show).post("/sign-in", PUBLIC, by_token).post("/sign-out", EVERYONE, sign_out)
}

/// Where to go once signed in.
#[derive(Serialize, Deserialize)]
pub(super) struct Onward {
    pub next: Option<String>,
}

/// The answer to a stranger who asks for a page.
pub(super) fn ask_to(request: &Parts) -> Response {
    let next = request.uri.path_and_query().map(ToString::to_string).filter(|next| next != "/");
    let to = link(&["sign-in"], &Onward { next });
    // A link from a mail or another site comes without the session's cookie, which a step from here would bring.
    if request.headers.get("sec-fetch-site").is_some_and(|site| site == "cross-site") {
        return frame::onward(&to).into_response();
    }
    Redirect::to(&to).into_response()
}

async fn show(State(portal): State<Arc<Portal>>, headers: HeaderMap, Filters(onward): Filters<Onward>) -> Response {
    let next = local(onward.next.as_deref());
    if portal.signed_in(&headers).is_some() {
        return Redirect::to(next).into_response();
    }
    form(&portal, &headers, next, None)
}

fn form(portal: &Portal, headers: &HeaderMap, next: &str, refusal: Option<&str>) -> Response {
    let is_ours = |guest: &String| guest.len() == 64 && hex::decode(guest).is_ok();
    let guest = portal.cookies.read(headers, CookieKind::Guest).filter(is_ours).unwrap_or_else(random_word);
    let by_token = html! {
        form.form method="post" action="/sign-in" {
            input type="hidden" name=(CSRF_FIELD) value=(guest);
            input type="hidden" name="next" value=(next);
            @if let Some(refusal) = refusal { p.alert.bad role="alert" { (refusal) } }
            .field {
                label for="token" { "Token" }
                input #token type="password" name="token" required autocomplete="off" aria-describedby="token-hint";
                p.hint #token-hint {
                    "To get one, run " code { "hourbook token create portal" } " on the cluster, or ask an admin."
                }
            }
            .actions { button { "Sign in" } }
        }
    };
    let body = html! {
        section.card.narrow {
            p { "See your accounts, jobs and projects on the cluster." }
            @if portal.setup.provider.is_some() {
                // A link, since the content security policy lets no form lead to another site.
                a.button href=(link(&["sign-in", "start"], &[("next", next)])) { "Sign in with your institution" }
                details open[refusal.is_some()] { summary { "Use a token instead" } (by_token) }
            } @else {
                @if portal.setup.demo.is_some() { p.alert.info { "This is the demo. Open the link that it printed." } }
                (by_token)
            }
        }
    };
    let mut response = frame::public("Sign in", body).into_response();
    portal.cookies.set(response.headers_mut(), CookieKind::Guest, &guest);
    response
}

async fn by_token(State(portal): State<Arc<Portal>>, headers: HeaderMap, sent: Sent) -> Response {
    let (identity, next) = (Identity::Token(hash_of(sent.text("token").unwrap_or_default())), local(sent.text("next")));
    portal.sign_in(&headers, identity, Redirect::to(next)).unwrap_or_else(|_| {
        let refusal = "That token is unknown, expired or revoked. Check that you copied all of it.";
        (StatusCode::UNAUTHORIZED, form(&portal, &headers, next, Some(refusal))).into_response()
    })
}

async fn sign_out(visitor: Visitor) -> Response {
    visitor.portal.sessions.end(&visitor.session.key);
    let mut response = Redirect::to("/sign-in").into_response();
    visitor.portal.cookies.remove(response.headers_mut(), CookieKind::Session);
    response
}

impl Portal {
    /// Ends the session that the browser had, and sends the cookie of a new one with `answer`.
    pub(super) fn sign_in(&self, headers: &HeaderMap, identity: Identity, answer: impl IntoResponse) -> Shown {
        let caller = self.caller(&identity).ok_or(Trouble::new(StatusCode::UNAUTHORIZED, "the token is not valid"))?;
        if let Some(earlier) = self.cookies.read(headers, CookieKind::Session) {
            self.sessions.end(&hash_of(&earlier));
        }
        tracing::info!(actor = %caller.actor, "signed in to the portal");
        let (id, mut response) = (self.sessions.begin(identity, caller.actor, Instant::now()), answer.into_response());
        self.cookies.set(response.headers_mut(), CookieKind::Session, &id);
        Ok(response)
    }
}
