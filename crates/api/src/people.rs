//! Who the caller is, and people's roles.

use hourbook_types::{Appointment, Text};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    answers::{Page, Recorded, Stated},
    operation::operations,
};

operations! {
    tag = "people";

    /// Who the ledger takes the caller for.
    GetMe {} -> Stated<Me> = get("/v1/me").id("me");

    /// Who has which role, in order of login.
    ListRoles {} -> Page<HeldRole> = get("/v1/roles").paged();

    /// Gives a person a role, or takes it away at once.
    ChangeRole { body change: RoleChange } -> Recorded = post("/v1/roles").dry_run().errors(&[UnknownAccount, NotFound]);

    /// Gives a person a new login, with their runs, memberships, caps, roles and tokens.
    RenameUser { path name: Text, body order: NewLogin } -> UserRenamed =
        post("/v1/users/{name}/rename").dry_run().errors(&[NotFound]);
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewLogin {
    pub to: Text,
    pub reason: Text,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct UserRenamed {
    #[serde(flatten)]
    pub recorded: Recorded,
    pub dry_run: bool,
    /// Under the old login.
    pub runs: u64,
    /// Those that they are a member or the owner of.
    pub accounts: Vec<hourbook_types::AccountName>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Me {
    /// As the journal names them.
    pub actor: Text,
    /// Their login; null for a token that stands for a role.
    pub user: Option<Text>,
    /// Those that count for this way of signing in.
    pub roles: Vec<Appointment>,
    pub may_create_projects: bool,
    /// How many requests wait for them.
    pub to_decide: usize,
    /// The subtrees that they inspect, by their present names. Left out for those who see none, or the whole centre.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inspects: Vec<hourbook_types::AccountName>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct HeldRole {
    pub user: Text,
    pub role: Appointment,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RoleChange {
    pub user: Text,
    pub role: Appointment,
    /// False takes it away.
    pub held: bool,
    pub reason: Text,
}
