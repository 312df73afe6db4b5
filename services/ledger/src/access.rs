//! Who a caller is, and who may use each route.

use hourbook_core::{
    digest::Digest,
    name::Text,
    tokens::Role::{self, Admin, Agent, Auditor, Finance},
};
use hourbook_engine::sha256;

use crate::{scope::Scope, service::Service};

/// They answer without a token.
pub const OPEN_ROUTES: [&str; 3] = ["/healthz", "/readyz", "/v1/openapi.json"];

/// Who may use a route.
#[derive(Clone, Copy)]
pub struct Audience {
    pub roles: &'static [Role],
    /// Users who have no role. The route must keep to the caller's [`Scope`].
    pub researchers: bool,
}

const fn only(roles: &'static [Role]) -> Audience {
    Audience { roles, researchers: false }
}

const ANY_ROLE: Audience = only(Role::ALL);
const RESEARCHERS_TOO: Audience = Audience { researchers: true, ..ANY_ROLE };
const BOOKKEEPERS: Audience = only(&[Admin, Finance, Auditor]);

/// A route that is not listed is closed to everyone.
const PERMISSIONS: &[(&str, &str, Audience)] = &[
    ("GET", "/metrics", ANY_ROLE),
    ("GET", "/v1/status", ANY_ROLE),
    ("GET", "/v1/accounts", ANY_ROLE),
    ("GET", "/v1/accounts/{name}", ANY_ROLE),
    ("GET", "/v1/accounts/{name}/balance", RESEARCHERS_TOO),
    ("GET", "/v1/balances", RESEARCHERS_TOO),
    ("GET", "/v1/users/{name}/balances", RESEARCHERS_TOO),
    ("GET", "/v1/reallocations", ANY_ROLE),
    ("GET", "/v1/usage", ANY_ROLE),
    ("GET", "/v1/runs", RESEARCHERS_TOO),
    ("GET", "/v1/fairshare", ANY_ROLE),
    ("GET", "/v1/policy", ANY_ROLE),
    ("GET", "/v1/policies", ANY_ROLE),
    ("GET", "/v1/jobs/{job}", RESEARCHERS_TOO),
    ("GET", "/v1/utilisation", ANY_ROLE),
    ("GET", "/v1/quote", RESEARCHERS_TOO),
    ("GET", "/v1/waiting", RESEARCHERS_TOO),
    ("GET", "/v1/misuse", ANY_ROLE),
    ("GET", "/v1/hardware", BOOKKEEPERS),
    ("POST", "/v1/policy-differences", BOOKKEEPERS),
    ("POST", "/v1/simulations", BOOKKEEPERS),
    ("POST", "/v1/accounts/{name}/storage", only(&[Admin, Finance])),
    ("POST", "/v1/refunds", only(&[Admin])),
    ("POST", "/v1/repricings", only(&[Admin])),
    ("POST", "/v1/entries/{seq}/reversal", only(&[Admin])),
    ("POST", "/v1/hardware/{name}/removals", only(&[Admin])),
    ("POST", "/v1/accounts/{name}/transfers", only(&[Admin])),
    ("POST", "/v1/accounts/{name}/amendments", only(&[Admin])),
    ("POST", "/v1/accounts/{name}/closure", only(&[Admin])),
    ("POST", "/v1/accounts/{name}/rename", only(&[Admin])),
    ("POST", "/v1/accounts/{name}/merge", only(&[Admin])),
    ("GET", "/v1/entries", BOOKKEEPERS),
    ("GET", "/v1/entries/{seq}", BOOKKEEPERS),
    ("GET", "/v1/export", BOOKKEEPERS),
    ("GET", "/v1/accounts/{name}/statement", RESEARCHERS_TOO),
    ("GET", "/v1/entries/{seq}/receipt", BOOKKEEPERS),
    ("GET", "/v1/closes", BOOKKEEPERS),
    ("POST", "/v1/closes", only(&[Admin, Finance])),
    ("GET", "/v1/roll-forward", BOOKKEEPERS),
    ("GET", "/v1/costs", BOOKKEEPERS),
    ("GET", "/v1/general-ledger", BOOKKEEPERS),
    ("GET", "/v1/invoices", BOOKKEEPERS),
    ("GET", "/v1/invoices/{number}", BOOKKEEPERS),
    ("GET", "/v1/audit/checkpoint", RESEARCHERS_TOO),
    ("GET", "/v1/audit/checkpoints", RESEARCHERS_TOO),
    ("GET", "/v1/audit/keys", RESEARCHERS_TOO),
    ("POST", "/v1/audit/keys", only(&[Admin])),
    ("GET", "/v1/audit/consistency/{seq}", RESEARCHERS_TOO),
    // It shows a whole entry, which not every role may read.
    ("GET", "/v1/audit/inclusion/{seq}", Audience { researchers: true, ..BOOKKEEPERS }),
    ("GET", "/v1/audit/report", BOOKKEEPERS),
    ("GET", "/v1/rejections", BOOKKEEPERS),
    ("GET", "/v1/tokens", only(&[Admin, Auditor])),
    ("POST", "/v1/accounts/{name}/purchases", only(&[Admin, Finance])),
    ("GET", "/v1/imports", only(&[Admin, Agent])),
    ("POST", "/v1/imports", only(&[Admin, Agent])),
    ("POST", "/v1/events", only(&[Admin, Agent])),
    ("GET", "/v1/clusters/{name}", ANY_ROLE),
    ("POST", "/v1/clusters/{name}/sweeps", only(&[Admin, Agent])),
    ("POST", "/v1/clusters/{name}/controls", only(&[Admin, Agent])),
    ("GET", "/v1/clusters/{name}/snapshot", only(&[Admin, Agent])),
    ("POST", "/v1/accounts", only(&[Admin])),
    ("POST", "/v1/account-tree", only(&[Admin])),
    ("POST", "/v1/opening-balances", only(&[Admin])),
    ("POST", "/v1/comparisons", BOOKKEEPERS),
    ("POST", "/v1/accounts/{name}/grants", only(&[Admin])),
    ("POST", "/v1/accounts/{name}/hardware", only(&[Admin])),
    ("POST", "/v1/reallocations", only(&[Admin])),
    ("POST", "/v1/policies", only(&[Admin])),
    // A rejected message may hold a user's batch script.
    ("GET", "/v1/rejections/{entry}/input", only(&[Admin])),
    ("POST", "/v1/rejections/retry", only(&[Admin])),
    ("POST", "/v1/rejections/{entry}/dismissal", only(&[Admin])),
    ("POST", "/v1/tokens", only(&[Admin])),
    ("DELETE", "/v1/tokens/{name}", only(&[Admin])),
];

pub fn audience_of(method: &str, route: &str) -> Option<Audience> {
    let method = if method == "HEAD" { "GET" } else { method };
    PERMISSIONS.iter().find(|row| (row.0, row.1) == (method, route)).map(|row| row.2)
}

impl Audience {
    pub fn either_role(self) -> String {
        self.roles.iter().map(|role| role.word()).collect::<Vec<_>>().join(" or ")
    }

    /// Or says why not.
    pub fn admit(self, caller: &Caller) -> Result<(), String> {
        match caller.role {
            Some(role) if self.roles.contains(&role) => Ok(()),
            None if self.researchers => Ok(()),
            Some(role) => Err(format!("this needs the role {}, and the token's is {role}", self.either_role())),
            None => Err(format!(
                "this needs a token in HOURBOOK_TOKEN with the role {}; without one, {} may use balance, jobs, quote, \
                 explain, why, statement and audit prove",
                self.either_role(),
                caller.actor
            )),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Caller {
    /// As the journal names them.
    pub actor: Text,
    /// A researcher has none.
    pub role: Option<Role>,
    pub scope: Scope,
}

impl Caller {
    fn with_role(actor: Text, role: Role) -> Self {
        Self { actor, role: Some(role), scope: Scope::Everything }
    }

    /// Root too: being root on some node of the cluster is no reason to be the bank's admin.
    pub fn researcher(user: Text) -> Self {
        Self { actor: user.clone(), role: None, scope: Scope::Own(user) }
    }
}

/// `local_user` is the user at the other end of the Unix socket, if the request came by it.
pub fn identify(service: &Service, bearer: &str, local_user: Option<u32>) -> Option<Caller> {
    // Only hashes are compared, so timing tells nothing about a secret.
    let hash = hash_of(bearer);
    if let Some(user) = local_user.filter(|_| hash == hash_of(&service.local_secret)) {
        return Some(Caller::with_role(login_name(user), Admin));
    }
    let state = service.engine.state();
    let token = state.tokens.get(&hash).filter(|token| token.is_valid(service.engine.now()))?;
    Some(Caller::with_role(Text::fitted(&format!("token:{}", token.name)), token.role))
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
