//! Which account at the identity provider signs in as each login.

use hourbook_types::Text;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{answers::Page, operation::operations};

operations! {
    tag = "people";

    /// Every login that is bound to an account at the identity provider, in order of login.
    ListBindings {} -> Page<Binding> = get("/v1/sign-ins").paged();

    /// Binds a login to a subject, and confirms that. The subject never enters the journal.
    Bind { body new: NewBinding } -> BindingsChanged = post("/v1/sign-ins").dry_run();

    /// Frees a login for the next account that signs in with its name. Safe to repeat.
    Unbind { path name: Text } -> BindingsChanged = delete("/v1/sign-ins/{name}").dry_run();
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Binding {
    /// The login on the cluster.
    pub user: Text,
    /// The provider's `sub`, which its holder cannot change and nobody else is given.
    pub subject: Text,
    /// The provider. Null for an admin's binding that has not been used yet.
    pub issuer: Option<Text>,
    /// Whether more than a name that people may pick ties the two. Until then, no role but `owner` counts.
    pub confirmed: bool,
}

/// It takes the place of any earlier binding of the login or the subject.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewBinding {
    pub user: Text,
    pub subject: Text,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct BindingsChanged {
    /// The bindings that ended, with their logins' sessions and tokens.
    pub removed: Vec<Binding>,
}
