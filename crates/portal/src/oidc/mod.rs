//! Signing in by OpenID Connect: the code flow, with PKCE.

mod binding;
mod login;
mod provider;

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use axum::{
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Redirect},
};
use hourbook_app::access::{PUBLIC, hash_of};
use serde::Deserialize;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::{
    Filters, Pages, Portal, Shown, Trouble,
    cookies::{CookieKind, random_word},
    kit::local,
    sign_in::Onward,
};

pub(super) use self::provider::Provider;

const RETURN_ROUTE: &str = "/sign-in/return";
/// Any stranger can make the service call the provider, so only this many calls are under way at once.
static TURNS: Semaphore = Semaphore::const_new(64);

/// The `[portal.oidc]` table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OidcSettings {
    issuer: String,
    client_id: String,
    client_secret_file: Option<PathBuf>,
    client_secret: Option<String>,
    #[serde(default = "usual_scopes")]
    scopes: Vec<String>,
    #[serde(default = "usual_claim")]
    login_claim: String,
    /// The claim must be `LOGIN@domain`.
    domain: Option<String>,
    /// Values of the claim, each with its login.
    #[serde(default)]
    logins: BTreeMap<String, String>,
    #[serde(default)]
    only_these_logins: bool,
}

fn usual_scopes() -> Vec<String> {
    vec!["profile".into(), "email".into()]
}

fn usual_claim() -> String {
    "preferred_username".into()
}

impl std::fmt::Debug for OidcSettings {
    /// Without the secret.
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("OidcSettings").field("issuer", &self.issuer).finish_non_exhaustive()
    }
}

/// A sign-in under way. Only the browser keeps it, in a cookie, so strangers can fill no memory here. The state, the
/// nonce and the PKCE verifier all derive from its secret, which ties each of them to that browser.
struct Pending {
    secret: String,
    next: String,
}

impl Pending {
    fn to_cookie(&self) -> String {
        format!("{}.{}", self.secret, hex::encode(&self.next))
    }

    fn from_cookie(cookie: &str) -> Option<Self> {
        let (secret, next) = cookie.split_once('.')?;
        Some(Self { secret: secret.into(), next: String::from_utf8(hex::decode(next).ok()?).ok()? })
    }

    fn derived(&self, purpose: &str) -> String {
        hash_of(&format!("{purpose} {}", self.secret)).to_string()
    }

    fn state(&self) -> String {
        self.derived("state")
    }

    fn nonce(&self) -> String {
        self.derived("nonce")
    }

    fn verifier(&self) -> String {
        self.derived("verifier")
    }
}

pub(super) fn pages() -> Pages {
    Pages::new().get("/sign-in/start", PUBLIC, start).get(RETURN_ROUTE, PUBLIC, finish)
}

fn provider(portal: &Portal) -> Result<(&Provider, SemaphorePermit<'static>), Trouble> {
    let none = || Trouble::new(StatusCode::NOT_FOUND, "this site has no identity provider; sign in with a token");
    let busy = |_| Trouble::new(StatusCode::SERVICE_UNAVAILABLE, "too many people are signing in just now");
    Ok((portal.setup.provider.as_ref().ok_or_else(none)?, TURNS.try_acquire().map_err(busy)?))
}

fn failed(cause: anyhow::Error) -> Trouble {
    tracing::warn!(cause = format!("{cause:#}"), "a sign-in failed at the identity provider");
    let detail = "you are not signed in. If this lasts, tell the people who run your cluster: their log has the cause";
    Trouble::new(StatusCode::BAD_GATEWAY, detail)
}

async fn start(State(portal): State<Arc<Portal>>, Filters(onward): Filters<Onward>) -> Shown {
    let (provider, _turn) = provider(&portal)?;
    let pending = Pending { secret: random_word(), next: local(onward.next.as_deref()).into() };
    let mut response = Redirect::to(&provider.authorization_url(&pending).await.map_err(failed)?).into_response();
    portal.cookies.set(response.headers_mut(), CookieKind::Pending, &pending.to_cookie());
    Ok(response)
}

#[derive(Deserialize)]
struct Returned {
    state: Option<String>,
    code: Option<String>,
    error: Option<String>,
}

async fn finish(State(portal): State<Arc<Portal>>, headers: HeaderMap, Filters(returned): Filters<Returned>) -> Shown {
    let (provider, _turn) = provider(&portal)?;
    let refused = |detail: String| Trouble::new(StatusCode::UNAUTHORIZED, detail);
    let pending = portal.cookies.read(&headers, CookieKind::Pending).and_then(|cookie| Pending::from_cookie(&cookie));
    let pending =
        pending
            .filter(|pending| returned.state.as_deref().map(hash_of) == Some(hash_of(&pending.state())))
            .ok_or_else(|| refused("this sign-in took too long, or was begun in another browser or tab".into()))?;
    let Some(code) = returned.code else {
        return Err(refused(format!(
            "the provider did not sign you in ({})",
            returned.error.as_deref().unwrap_or("no code")
        )));
    };
    let claims = provider.claims(&pending, code).await.map_err(failed)?;
    let claim = provider.settings.claim(&claims).map_err(|cause| Trouble::new(StatusCode::FORBIDDEN, cause))?;
    let mut response = binding::sign_in(&portal, &headers, &claim, local(Some(&pending.next)))?;
    portal.cookies.remove(response.headers_mut(), CookieKind::Pending);
    Ok(response)
}
