//! Who a caller is, and which roles may use each route.

use hourbook_core::{
    digest::Digest,
    name::Text,
    tokens::Role::{self, Admin, Agent, Auditor, Finance},
};
use hourbook_engine::sha256;

use crate::service::Service;

/// They answer without a token.
pub const OPEN_ROUTES: [&str; 3] = ["/healthz", "/readyz", "/v1/openapi.json"];

const EVERYONE: &[Role] = Role::ALL;
const BOOKKEEPERS: &[Role] = &[Admin, Finance, Auditor];

/// A route that is not listed is closed to everyone.
const PERMISSIONS: &[(&str, &str, &[Role])] = &[
    ("GET", "/metrics", EVERYONE),
    ("GET", "/v1/status", EVERYONE),
    ("GET", "/v1/accounts", EVERYONE),
    ("GET", "/v1/accounts/{name}", EVERYONE),
    ("GET", "/v1/accounts/{name}/balance", EVERYONE),
    ("GET", "/v1/balances", EVERYONE),
    ("GET", "/v1/users/{name}/balances", EVERYONE),
    ("GET", "/v1/reallocations", EVERYONE),
    ("GET", "/v1/usage", EVERYONE),
    ("GET", "/v1/runs", EVERYONE),
    ("GET", "/v1/fairshare", EVERYONE),
    ("GET", "/v1/policy", EVERYONE),
    ("GET", "/v1/policies", EVERYONE),
    ("GET", "/v1/jobs/{job}", EVERYONE),
    ("GET", "/v1/utilisation", EVERYONE),
    ("GET", "/v1/quote", EVERYONE),
    ("GET", "/v1/misuse", EVERYONE),
    ("GET", "/v1/hardware", BOOKKEEPERS),
    ("POST", "/v1/policy-differences", BOOKKEEPERS),
    ("POST", "/v1/simulations", BOOKKEEPERS),
    ("POST", "/v1/accounts/{name}/storage", &[Admin, Finance]),
    ("POST", "/v1/refunds", &[Admin]),
    ("POST", "/v1/repricings", &[Admin]),
    ("POST", "/v1/entries/{seq}/reversal", &[Admin]),
    ("POST", "/v1/hardware/{name}/removals", &[Admin]),
    ("POST", "/v1/accounts/{name}/transfers", &[Admin]),
    ("POST", "/v1/accounts/{name}/amendments", &[Admin]),
    ("POST", "/v1/accounts/{name}/closure", &[Admin]),
    ("POST", "/v1/accounts/{name}/rename", &[Admin]),
    ("POST", "/v1/accounts/{name}/merge", &[Admin]),
    ("GET", "/v1/entries", BOOKKEEPERS),
    ("GET", "/v1/entries/{seq}", BOOKKEEPERS),
    ("GET", "/v1/export", BOOKKEEPERS),
    ("GET", "/v1/rejections", BOOKKEEPERS),
    ("GET", "/v1/tokens", &[Admin, Auditor]),
    ("POST", "/v1/accounts/{name}/purchases", &[Admin, Finance]),
    ("GET", "/v1/imports", &[Admin, Agent]),
    ("POST", "/v1/imports", &[Admin, Agent]),
    ("POST", "/v1/events", &[Admin, Agent]),
    ("GET", "/v1/clusters/{name}", EVERYONE),
    ("POST", "/v1/clusters/{name}/sweeps", &[Admin, Agent]),
    ("POST", "/v1/clusters/{name}/controls", &[Admin, Agent]),
    ("GET", "/v1/clusters/{name}/snapshot", &[Admin, Agent]),
    ("POST", "/v1/accounts", &[Admin]),
    ("POST", "/v1/account-tree", &[Admin]),
    ("POST", "/v1/opening-balances", &[Admin]),
    ("POST", "/v1/comparisons", BOOKKEEPERS),
    ("POST", "/v1/accounts/{name}/grants", &[Admin]),
    ("POST", "/v1/accounts/{name}/hardware", &[Admin]),
    ("POST", "/v1/reallocations", &[Admin]),
    ("POST", "/v1/policies", &[Admin]),
    // A rejected message may hold a user's batch script.
    ("GET", "/v1/rejections/{entry}/input", &[Admin]),
    ("POST", "/v1/rejections/retry", &[Admin]),
    ("POST", "/v1/rejections/{entry}/dismissal", &[Admin]),
    ("POST", "/v1/tokens", &[Admin]),
    ("DELETE", "/v1/tokens/{name}", &[Admin]),
];

pub fn roles_for(method: &str, route: &str) -> Option<&'static [Role]> {
    let method = if method == "HEAD" { "GET" } else { method };
    PERMISSIONS.iter().find(|row| (row.0, row.1) == (method, route)).map(|row| row.2)
}

pub fn either(roles: &[Role]) -> String {
    roles.iter().map(|role| role.word()).collect::<Vec<_>>().join(" or ")
}

#[derive(Debug, Clone)]
pub struct Caller {
    /// As the journal names them.
    pub actor: Text,
    pub role: Role,
}

/// `local_user` is the user at the other end of the Unix socket, if the request came by it.
pub fn identify(service: &Service, bearer: &str, local_user: Option<u32>) -> Option<Caller> {
    // Only hashes are compared, so timing tells nothing about a secret.
    let hash = hash_of(bearer);
    if let Some(user) = local_user.filter(|_| hash == hash_of(&service.local_secret)) {
        return Some(Caller { actor: login_name(user), role: Admin });
    }
    let state = service.engine.state();
    let token = state.tokens.get(&hash).filter(|token| token.is_valid(service.engine.now()))?;
    Some(Caller { actor: Text::fitted(&format!("token:{}", token.name)), role: token.role })
}

pub fn login_name(user: u32) -> Text {
    let name = uzers::get_user_by_uid(user).map(|known| known.name().to_string_lossy().into_owned());
    Text::fitted(&name.unwrap_or_else(|| format!("uid:{user}")))
}

/// 256 random bits, so a plain hash of it is safe to publish.
pub fn new_secret() -> String {
    format!("hb_{}", hex::encode(rand::random::<[u8; 32]>()))
}

pub fn hash_of(secret: &str) -> Digest {
    sha256(&[secret.as_bytes()])
}
