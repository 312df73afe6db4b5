//! The one table of who may use each route.

use hourbook_types::{
    roles::Appointment,
    tokens::Role::{self, Admin, Agent, Auditor, Finance},
};

use super::{Caller, scope::Scope};

/// They answer without a token.
pub const OPEN_ROUTES: [&str; 3] = ["/healthz", "/readyz", "/v1/openapi.json"];

/// Who may use a route.
#[derive(Clone, Copy)]
pub struct Audience {
    pub roles: &'static [Role],
    pub people: People,
}

/// Who may use a route without one of its roles. It must then keep to their [`Scope`] and their powers.
#[derive(Clone, Copy, PartialEq)]
pub enum People {
    Nobody,
    /// Those who inspect a subtree.
    Inspectors,
    Anyone,
    /// Even those who are not signed in. It is for the portal's sign-in and its assets.
    Public,
}

const fn only(roles: &'static [Role]) -> Audience {
    Audience { roles, people: People::Nobody }
}

const fn and_people(roles: &'static [Role]) -> Audience {
    Audience { roles, people: People::Anyone }
}

const ANY_ROLE: Audience = only(Role::ALL);
const EVERYONE: Audience = and_people(Role::ALL);
const INSPECTORS_TOO: Audience = Audience { people: People::Inspectors, ..ANY_ROLE };
const PUBLIC: Audience = Audience { people: People::Public, ..ANY_ROLE };
const BOOKKEEPERS: Audience = only(&[Admin, Finance, Auditor]);

/// A route that is not listed is closed to everyone.
const PERMISSIONS: &[(&str, &str, Audience)] = &[
    ("GET", "/metrics", ANY_ROLE),
    ("GET", "/v1/status", ANY_ROLE),
    ("GET", "/v1/accounts", INSPECTORS_TOO),
    ("GET", "/v1/accounts/{name}", EVERYONE),
    ("GET", "/v1/accounts/{name}/balance", EVERYONE),
    ("GET", "/v1/accounts/{name}/history", EVERYONE),
    ("GET", "/v1/balances", EVERYONE),
    ("GET", "/v1/users/{name}/balances", EVERYONE),
    ("GET", "/v1/reallocations", ANY_ROLE),
    ("GET", "/v1/usage", EVERYONE),
    ("GET", "/v1/runs", EVERYONE),
    ("GET", "/v1/fairshare", INSPECTORS_TOO),
    ("GET", "/v1/policy", ANY_ROLE),
    ("GET", "/v1/policies", ANY_ROLE),
    ("GET", "/v1/jobs/{job}", EVERYONE),
    ("GET", "/v1/utilisation", INSPECTORS_TOO),
    ("GET", "/v1/quote", EVERYONE),
    ("GET", "/v1/waiting", EVERYONE),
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
    ("GET", "/v1/accounts/{name}/statement", EVERYONE),
    ("GET", "/v1/entries/{seq}/receipt", BOOKKEEPERS),
    ("GET", "/v1/closes", BOOKKEEPERS),
    ("POST", "/v1/closes", only(&[Admin, Finance])),
    ("GET", "/v1/roll-forward", BOOKKEEPERS),
    ("GET", "/v1/costs", BOOKKEEPERS),
    ("GET", "/v1/general-ledger", BOOKKEEPERS),
    ("GET", "/v1/invoices", BOOKKEEPERS),
    ("GET", "/v1/invoices/{number}", BOOKKEEPERS),
    ("GET", "/v1/audit/checkpoint", EVERYONE),
    ("GET", "/v1/audit/checkpoints", EVERYONE),
    ("GET", "/v1/audit/keys", EVERYONE),
    ("POST", "/v1/audit/keys", only(&[Admin])),
    ("GET", "/v1/audit/consistency/{seq}", EVERYONE),
    // It shows a whole entry, which not every role may read.
    ("GET", "/v1/audit/inclusion/{seq}", and_people(BOOKKEEPERS.roles)),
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
    ("GET", "/v1/roles", only(&[Admin, Auditor])),
    ("POST", "/v1/roles", only(&[Admin])),
    ("GET", "/v1/contacts", only(&[Admin])),
    ("POST", "/v1/contacts", only(&[Admin])),
    ("DELETE", "/v1/contacts/{name}", only(&[Admin])),
    ("GET", "/v1/sign-ins", only(&[Admin])),
    ("POST", "/v1/sign-ins", only(&[Admin])),
    ("DELETE", "/v1/sign-ins/{name}", only(&[Admin])),
    ("GET", "/v1/warnings", EVERYONE),
    ("GET", "/v1/warnings/deliveries", only(&[Admin])),
    ("POST", "/v1/warnings/trials", only(&[Admin])),
    ("GET", "/v1/me", EVERYONE),
    ("GET", "/v1/me/tokens", and_people(&[])),
    ("POST", "/v1/me/tokens", and_people(&[])),
    ("DELETE", "/v1/me/tokens/{name}", and_people(&[])),
    ("GET", "/v1/offers", EVERYONE),
    ("GET", "/v1/projects", EVERYONE),
    ("POST", "/v1/projects", and_people(&[Admin])),
    ("GET", "/v1/projects/{project}", EVERYONE),
    ("POST", "/v1/projects/{project}/changes", and_people(&[Admin])),
    ("GET", "/v1/requests", EVERYONE),
    ("POST", "/v1/requests", and_people(&[Admin])),
    ("GET", "/v1/requests/{request}", EVERYONE),
    ("POST", "/v1/requests/{request}/ruling", and_people(&[Admin, Finance])),
];

/// The portal's. A page gets all that it shows from the routes above, as its visitor, so their rows hold there too.
const PAGES: &[(&str, &str, Audience)] = &[
    ("GET", "/assets/{file}", PUBLIC),
    ("GET", "/sign-in", PUBLIC),
    ("POST", "/sign-in", PUBLIC),
    ("GET", "/sign-in/start", PUBLIC),
    ("GET", "/sign-in/return", PUBLIC),
    ("POST", "/sign-out", EVERYONE),
    // Only `hourbook demo` has these two.
    ("GET", "/demo", PUBLIC),
    ("POST", "/demo/role", EVERYONE),
    // A researcher's own pages.
    ("GET", "/accounts", EVERYONE),
    ("GET", "/accounts/{name}", EVERYONE),
    ("GET", "/accounts/{name}/statements/{file}", EVERYONE),
    ("GET", "/jobs", EVERYONE),
    ("GET", "/jobs/{job}", EVERYONE),
    ("GET", "/calculator", EVERYONE),
    ("GET", "/tokens", and_people(&[])),
    ("POST", "/tokens", and_people(&[])),
    ("POST", "/tokens/{name}/revoke", and_people(&[])),
    ("GET", "/", EVERYONE),
    // Projects and requests.
    ("GET", "/projects", EVERYONE),
    ("GET", "/projects/new", and_people(&[Admin])),
    ("POST", "/projects/new", and_people(&[Admin])),
    ("GET", "/projects/{project}", EVERYONE),
    ("POST", "/projects/{project}/title", and_people(&[Admin])),
    ("POST", "/projects/{project}/end", and_people(&[Admin])),
    ("POST", "/projects/{project}/people", and_people(&[Admin])),
    ("POST", "/projects/{project}/removals", and_people(&[Admin])),
    ("GET", "/requests", EVERYONE),
    ("GET", "/requests/new", and_people(&[Admin])),
    ("POST", "/requests/new", and_people(&[Admin])),
    ("GET", "/requests/{request}", EVERYONE),
    ("POST", "/requests/{request}", and_people(&[Admin, Finance])),
    // Usage, finance and administration.
    ("GET", "/explore", INSPECTORS_TOO),
    ("GET", "/explore/usage.csv", INSPECTORS_TOO),
    ("GET", "/explore/over-time.csv", INSPECTORS_TOO),
    ("GET", "/explore/jobs", INSPECTORS_TOO),
    ("GET", "/explore/jobs.csv", INSPECTORS_TOO),
    ("GET", "/explore/waits", INSPECTORS_TOO),
    ("GET", "/explore/waits.csv", INSPECTORS_TOO),
    ("GET", "/explore/utilisation", INSPECTORS_TOO),
    ("GET", "/explore/utilisation.csv", INSPECTORS_TOO),
    ("GET", "/explore/fairshare", INSPECTORS_TOO),
    ("GET", "/explore/fairshare.csv", INSPECTORS_TOO),
    ("GET", "/finance", BOOKKEEPERS),
    ("GET", "/finance/roll-forward.csv", BOOKKEEPERS),
    ("GET", "/finance/costs", BOOKKEEPERS),
    ("GET", "/finance/costs.csv", BOOKKEEPERS),
    ("GET", "/finance/invoices", BOOKKEEPERS),
    ("GET", "/finance/invoices.pdf", BOOKKEEPERS),
    ("GET", "/finance/invoices/{number}", BOOKKEEPERS),
    ("GET", "/finance/months", BOOKKEEPERS),
    ("GET", "/finance/purchases", BOOKKEEPERS),
    ("GET", "/finance/exports", BOOKKEEPERS),
    ("GET", "/finance/exports/entries", BOOKKEEPERS),
    ("GET", "/finance/exports/general-ledger", BOOKKEEPERS),
    ("GET", "/finance/close", only(&[Admin, Finance])),
    ("POST", "/finance/close", only(&[Admin, Finance])),
    ("POST", "/finance/purchases", only(&[Admin, Finance])),
    ("GET", "/admin", ANY_ROLE),
    ("GET", "/admin/warnings", ANY_ROLE),
    ("GET", "/admin/accounts", ANY_ROLE),
    ("GET", "/admin/deposits", BOOKKEEPERS),
    ("GET", "/admin/hardware", BOOKKEEPERS),
    ("GET", "/admin/policy", ANY_ROLE),
    ("GET", "/admin/rejected", BOOKKEEPERS),
    ("GET", "/admin/unpriced", ANY_ROLE),
    ("GET", "/admin/roles", only(&[Admin, Auditor])),
    ("GET", "/admin/contacts", only(&[Admin])),
    ("POST", "/admin/accounts/new", only(&[Admin])),
    ("POST", "/admin/grants", only(&[Admin])),
    ("POST", "/admin/hardware", only(&[Admin])),
    ("POST", "/admin/hardware/removals", only(&[Admin])),
    ("POST", "/admin/policy", only(&[Admin])),
    ("POST", "/admin/rejected/retry", only(&[Admin])),
    ("POST", "/admin/rejected/dismissal", only(&[Admin])),
    ("POST", "/admin/unpriced", only(&[Admin])),
    ("POST", "/admin/roles", only(&[Admin])),
    ("POST", "/admin/tokens", only(&[Admin])),
    ("POST", "/admin/contacts", only(&[Admin])),
    ("POST", "/admin/contacts/erasure", only(&[Admin])),
];

/// Every method and route, with who may use it.
pub fn rows() -> impl Iterator<Item = (&'static str, &'static str, Audience)> {
    PERMISSIONS.iter().chain(PAGES).copied()
}

pub fn audience_of(method: &str, route: &str) -> Option<Audience> {
    let method = if method == "HEAD" { "GET" } else { method };
    rows().find(|row| (row.0, row.1) == (method, route)).map(|row| row.2)
}

impl Audience {
    pub fn either_role(self) -> String {
        self.roles.iter().map(|role| role.word()).collect::<Vec<_>>().join(" or ")
    }

    /// Gives the caller with the scope that they have on this route, or says why not.
    pub fn admit(self, caller: &Caller) -> Result<Caller, String> {
        if self.roles.iter().any(|role| caller.is(*role)) {
            return Ok(Caller { scope: Scope::Everything, ..caller.clone() });
        }
        let is_admitted = match self.people {
            People::Nobody => false,
            People::Inspectors => caller.roles.iter().any(|role| matches!(role, Appointment::Inspector(_))),
            People::Anyone => caller.user.is_some(),
            People::Public => true,
        };
        if is_admitted { Ok(caller.clone()) } else { Err(self.refusal(caller)) }
    }

    fn refusal(self, caller: &Caller) -> String {
        let (needed, actor) = (self.either_role(), &caller.actor);
        match caller.roles.first().filter(|_| caller.user.is_none()) {
            _ if needed.is_empty() => "this is for a person, and you are signed in only with a role".into(),
            Some(role) => format!("this needs the role {needed}, and the token's is {role}"),
            None if caller.with_roles => format!("this needs the role {needed}, which {actor} does not have"),
            None => format!(
                "this needs a token in HOURBOOK_TOKEN with the role {needed}; without one, {actor} may use balance, \
                 jobs, usage, quote, explain, why, statement, project, request and audit prove"
            ),
        }
    }
}
