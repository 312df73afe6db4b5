//! What a caller may do with one project or one request.

use hourbook_rules::{ProjectChange, Refusal, State};
use hourbook_types::{Appointment, Asked, Day, Project, ProjectRole, RequestKind, Role};

use super::{Caller, scope::Scope};

impl Caller {
    pub fn may_create_projects(&self, state: &State, today: Day) -> bool {
        let anyone = self.user.is_some() && state.policies.on(today).projects.anyone_may_create;
        anyone || self.is(Role::Admin) || self.roles.contains(&Appointment::Owner)
    }

    /// The seat whose powers they have.
    pub fn powers_in(&self, project: &Project) -> Option<ProjectRole> {
        if self.is(Role::Admin) { Some(ProjectRole::Owner) } else { project.people.get(self.user.as_ref()?).copied() }
    }

    /// One that they may not see is answered as one that is not there.
    pub fn project<'a>(&self, state: &'a State, number: u32) -> Result<&'a Project, Refusal> {
        let project = state.project(number)?;
        if self.scope.sees_project(state, project) { Ok(project) } else { Err(Refusal::no_project(number)) }
    }

    /// Or says whose it is to do.
    pub fn may_change(&self, project: &Project, change: &ProjectChange) -> Result<(), &'static str> {
        let (needed, whose) = match change {
            ProjectChange::Remove(user) if Some(user) == self.user.as_ref() => (ProjectRole::Member, "its people"),
            ProjectChange::Seat { seat: ProjectRole::Owner, .. } => (ProjectRole::Owner, "its owner"),
            ProjectChange::Title(_) | ProjectChange::Seat { .. } | ProjectChange::Remove(_) => {
                (ProjectRole::Manager, "its owner or a manager")
            }
            ProjectChange::Ends(Some(last)) if project.ends.is_none_or(|ends| *last <= ends) => {
                (ProjectRole::Owner, "its owner")
            }
            ProjectChange::Ends(_) if self.is(Role::Admin) => return Ok(()),
            ProjectChange::Ends(_) => return Err("an admin, or the approver of a request for renewal,"),
        };
        if self.powers_in(project) >= Some(needed) { Ok(()) } else { Err(whose) }
    }

    /// The owner asks, of the project or else of the account.
    pub fn may_ask(&self, state: &State, wish: &RequestKind) -> bool {
        let owner = match (state.project_asking(wish), wish.account()) {
            (Some(number), _) => state.project(number).ok().and_then(Project::owner),
            (None, name) => name.and_then(|name| state.accounts.get(state.resolve(name))?.terms.owner.as_ref()),
        };
        self.is(Role::Admin) || (owner.is_some() && owner == self.user.as_ref())
    }

    fn approves(&self, wish: &RequestKind) -> bool {
        let is_subject =
            |role: &Appointment| matches!(role, Appointment::Approver(of) if Some(of.as_str()) == wish.subject());
        self.roles.iter().any(is_subject) || (wish.subject().is_none() && self.is(Role::Finance))
    }

    /// Only an admin decides what they asked for themselves, or what is for a project or account that they run.
    pub fn may_decide(&self, state: &State, asked: &Asked) -> bool {
        let project = state.project_asking(&asked.wish).and_then(|number| state.project(number).ok());
        let is_party = || {
            asked.by == self.actor
                || self.may_ask(state, &asked.wish)
                || project.and_then(|project| self.powers_in(project)) >= Some(ProjectRole::Manager)
        };
        self.is(Role::Admin) || (self.approves(&asked.wish) && !is_party())
    }

    pub fn queue<'a>(&'a self, state: &'a State) -> impl Iterator<Item = &'a Asked> {
        state.requests.values().filter(|asked| asked.ruling.is_none() && self.may_decide(state, asked))
    }

    pub fn sees_request(&self, state: &State, wish: &RequestKind) -> bool {
        matches!(self.scope, Scope::Everything)
            || self.approves(wish)
            || state.project_asking(wish).is_some_and(|number| self.project(state, number).is_ok())
            || wish.account().is_some_and(|name| self.scope.check_account(state, name).is_ok())
    }

    pub fn request<'a>(&self, state: &'a State, number: u64) -> Result<&'a Asked, Refusal> {
        let asked = state.request(number)?;
        if self.sees_request(state, &asked.wish) { Ok(asked) } else { Err(Refusal::no_request(number)) }
    }
}
