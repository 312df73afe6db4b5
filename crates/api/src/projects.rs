//! Projects, and what the policy offers them.

use std::collections::BTreeMap;

use hourbook_rules::ProjectChange;
use hourbook_types::{AccountName, Currency, Day, Label, ProjectRole, Purpose, Ratio, Su, Text, Unit, Zone};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    answers::{Page, Recorded, Stated},
    operation::operations,
};

operations! {
    tag = "projects";

    /// The projects that the caller may see, in order of number.
    ListProjects { query query: ProjectQuery } -> Page<Project> = get("/v1/projects").paged().errors(&[UnknownAccount]);

    /// One project.
    GetProject { path project: u32 } -> Stated<Project> = get("/v1/projects/{project}").errors(&[NotFound]);

    /// Creates a project, with the account `pr_<number>_general`.
    CreateProject { body new: NewProject } -> ProjectChanged = post("/v1/projects").dry_run();

    /// Changes a project's title, its people or its last day.
    ChangeProject { path project: u32, body change: ProjectChange } -> ProjectChanged =
        post("/v1/projects/{project}/changes").dry_run().errors(&[NotFound]);

    /// Adds a list of people to a project: all of them, or none. Whoever has a higher seat keeps it.
    AddPeople { path project: u32, body roster: Roster } -> PeopleAdded =
        post("/v1/projects/{project}/people").dry_run().errors(&[NotFound]);

    /// What today's policy lets a project name and ask for.
    GetOffers {} -> Stated<Offers> = get("/v1/offers").id("offers");
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Project {
    pub number: u32,
    pub title: Text,
    pub purpose: Purpose,
    pub school: Option<AccountName>,
    pub department: AccountName,
    pub owner: Option<Text>,
    /// By login, the owner included.
    #[schema(value_type = BTreeMap<String, ProjectRole>)]
    pub people: BTreeMap<Text, ProjectRole>,
    pub accounts: Vec<AccountName>,
    pub began: Day,
    /// Its last day; null if it has none.
    pub ends: Option<Day>,
    /// No job starts on its accounts until it is renewed.
    pub has_ended: bool,
    /// The seat whose powers the caller has: an admin has the owner's. Null if they may only look.
    pub powers: Option<ProjectRole>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ProjectQuery {
    /// Only those that this user is in.
    pub user: Option<Text>,
    /// Only those of this school or department.
    pub subtree: Option<AccountName>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewProject {
    pub title: Text,
    /// `research`, if left out.
    pub purpose: Option<Purpose>,
    /// It becomes an account below `root`, if it is none yet.
    pub school: Text,
    /// It becomes an account below the school, if it is none yet.
    pub department: Text,
    /// The caller, if left out. Only an admin may name another.
    pub owner: Option<Text>,
    /// For an admin: takes over the accounts `pr_<number>_*` that are there, and their members.
    pub number: Option<u32>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ProjectChanged {
    #[serde(flatten)]
    pub recorded: Recorded,
    /// Null once the caller has left it.
    pub project: Option<Project>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Roster {
    /// Up to 1,000 logins.
    pub users: Vec<Text>,
    pub seat: ProjectRole,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PeopleAdded {
    /// The last entry that the answer reflects.
    pub seq: u64,
    pub dry_run: bool,
    pub items: Vec<Seated>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Seated {
    /// As the ledger spells it.
    pub user: Text,
    /// Null if they were not in the project.
    pub before: Option<ProjectRole>,
    pub after: ProjectRole,
    /// Whether an account, a project or a role names them already. If not, the login may be misspelt.
    pub is_known: bool,
}

/// What today's policy lets projects and accounts have.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Offers {
    pub today: Day,
    pub timezone: Zone,
    /// False where use is only tracked, so that a balance limits nothing.
    pub needs_credit: bool,
    /// Each with its departments: those that the policy lists, or else those that projects have named.
    #[schema(value_type = BTreeMap<String, Vec<String>>)]
    pub schools: BTreeMap<AccountName, Vec<AccountName>>,
    /// The schools and departments whose names have more than their accounts' do. Left out if there is none.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = BTreeMap<String, String>)]
    pub titles: BTreeMap<AccountName, Text>,
    /// The first month of the fiscal year, from 1 to 12. Left out for January.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fiscal_year_starts: Option<u32>,
    /// Whether a project must name one of `schools`.
    pub only_these_schools: bool,
    /// Each with what it is.
    #[schema(value_type = BTreeMap<String, String>)]
    pub resources: BTreeMap<Label, Text>,
    pub qos_on_request: Vec<Label>,
    /// Those that the policy names. Others may have a price too.
    pub partitions: Vec<Text>,
    pub price_per_su: Option<Ratio>,
    pub currency: Currency,
    pub least_purchase: Option<Su>,
    /// The policy's, from its first on, and then those of earlier policies. Left out in a ledger that has only SU.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub units: Vec<OfferedUnit>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct OfferedUnit {
    pub unit: Unit,
    pub price_per_su: Option<Ratio>,
    pub least_purchase: Option<Su>,
}
