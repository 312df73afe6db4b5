//! Projects and their people.

use std::collections::{BTreeMap, BTreeSet};

use axum::{Json, extract::State};
use hourbook_api::{
    Page, Paging, Recorded, Stated,
    projects::{NewProject, Offers, Project, ProjectChanged, ProjectQuery},
};
use hourbook_app::{access::Caller, service::Service};
use hourbook_rules::{
    command::{Command, Founding, ProjectChange},
    entry::Effect,
    state,
};
use hourbook_types::{
    calendar::Day,
    name::AccountName,
    projects::{self, Purpose},
    tokens::Role,
};
use utoipa_axum::routes;

use crate::{
    http::{
        Routes, Shared,
        extract::{Admitted, Author, Body, Query, Segment},
        paging::Window,
    },
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_projects, create_project))
        .routes(routes!(get_project))
        .routes(routes!(change_project))
        .routes(routes!(offers))
}

/// Puts projects as one caller sees them.
struct Describer<'a> {
    state: &'a state::State,
    caller: &'a Caller,
    today: Day,
    accounts: BTreeMap<u32, Vec<AccountName>>,
}

impl<'a> Describer<'a> {
    fn new(service: &Service, state: &'a state::State, caller: &'a Caller) -> Self {
        let mut accounts = BTreeMap::<_, Vec<_>>::new();
        for (name, number) in state.accounts.iter().filter_map(|(name, it)| Some((name, it.terms.project?))) {
            accounts.entry(number).or_default().push(name.clone());
        }
        Self { state, caller, today: state.today(service.engine.now()), accounts }
    }

    fn describe(&self, number: u32, project: &projects::Project) -> Project {
        let department = self.state.resolve(&project.department);
        Project {
            number,
            title: project.title.clone(),
            purpose: project.purpose,
            school: self.state.unit_of(department).0.cloned(),
            department: department.clone(),
            owner: project.owner().cloned(),
            people: project.people.clone(),
            accounts: self.accounts.get(&number).cloned().unwrap_or_default(),
            began: project.began,
            ends: project.ends,
            has_ended: project.has_ended(self.today),
            powers: self.caller.powers_in(project),
        }
    }
}

fn changed(service: &Service, caller: &Caller, number: u32, recorded: Recorded) -> Json<ProjectChanged> {
    let state = service.engine.state();
    let project = caller.project(&state, number).ok();
    let project = project.map(|project| Describer::new(service, &state, caller).describe(number, project));
    Json(ProjectChanged { recorded: Recorded { seq: state.seq, ..recorded }, project })
}

/// The projects that the caller may see, in order of number.
#[utoipa::path(get, path = "/v1/projects", tag = "projects", params(ProjectQuery, Paging), responses((status = OK, body = Page<Project>)))]
async fn list_projects(
    State(service): Shared,
    Admitted(caller): Admitted,
    Query((query, paging)): Query<(ProjectQuery, Paging)>,
) -> Result<Json<Page<Project>>, Problem> {
    let (state, window) = (service.engine.state(), Window::new(paging)?);
    caller.scope.check_subtree(&state, query.subtree.as_ref())?;
    query.subtree.iter().filter(|top| **top != AccountName::ROOT).try_for_each(|top| state.account(top).map(drop))?;
    let wanted = state.projects.iter().filter(|(number, project)| {
        window.is_ahead(*number)
            && caller.scope.sees_project(&state, project)
            && query.user.as_ref().is_none_or(|user| project.people.contains_key(user))
            && query.subtree.as_ref().is_none_or(|top| state.is_within(state.resolve(&project.department), top))
    });
    let describer = Describer::new(&service, &state, &caller);
    Ok(Json(window.page(state.seq, wanted.map(|(number, project)| (*number, describer.describe(*number, project))))))
}

/// One project.
#[utoipa::path(get, path = "/v1/projects/{project}", tag = "projects", params(("project" = u32, Path)), responses((status = OK, body = Stated<Project>)))]
async fn get_project(
    State(service): Shared,
    Admitted(caller): Admitted,
    Segment(number): Segment<u32>,
) -> Result<Json<Stated<Project>>, Problem> {
    let state = service.engine.state();
    let value = Describer::new(&service, &state, &caller).describe(number, caller.project(&state, number)?);
    Ok(Json(Stated { seq: state.seq, value }))
}

/// Creates a project, with the account `pr_<number>_general`.
#[utoipa::path(post, path = "/v1/projects", tag = "projects", request_body = NewProject, responses((status = OK, body = ProjectChanged)))]
async fn create_project(
    State(service): Shared,
    Admitted(caller): Admitted,
    author: Author,
    Body(new): Body<NewProject>,
) -> Result<Json<ProjectChanged>, Problem> {
    let NewProject { title, purpose, school, department, owner, number } = new;
    let state = service.engine.state();
    if !caller.may_create_projects(&state, state.today(service.engine.now())) {
        return Err(Problem::forbidden(
            "creating a project needs the role owner, which the centre's admins give to PIs",
        ));
    }
    let owner = owner.or(caller.user.clone()).ok_or_else(|| Problem::field("owner", "give the login of its PI"))?;
    if !caller.is(Role::Admin) && (number.is_some() || Some(&owner) != caller.user.as_ref()) {
        return Err(Problem::forbidden("only an admin may name another owner, or choose the number"));
    }
    let founding = Founding { title, purpose: purpose.unwrap_or(Purpose::Research), school, department, owner, number };
    let (recorded, entry) = author.command(&service, Command::CreateProject(Box::new(founding))).await?;
    let Some(Effect::Founded(founded)) = entry.and_then(|entry| entry.effect) else {
        return Err(Problem::internal("a new project got no number"));
    };
    Ok(changed(&service, &caller, founded.number, recorded))
}

/// Changes a project's title, its people or its last day.
#[utoipa::path(post, path = "/v1/projects/{project}/changes", tag = "projects", params(("project" = u32, Path)), request_body = ProjectChange, responses((status = OK, body = ProjectChanged)))]
async fn change_project(
    State(service): Shared,
    Admitted(caller): Admitted,
    author: Author,
    Segment(number): Segment<u32>,
    Body(change): Body<ProjectChange>,
) -> Result<Json<ProjectChanged>, Problem> {
    let allowed = caller.may_change(caller.project(&service.engine.state(), number)?, &change);
    allowed.map_err(|whose| Problem::forbidden(format!("only {whose} may do that to project {number}")))?;
    let (recorded, _) = author.command(&service, Command::ChangeProject(number, change)).await?;
    Ok(changed(&service, &caller, number, recorded))
}

/// What today's policy lets a project name and ask for.
#[utoipa::path(get, path = "/v1/offers", tag = "projects", responses((status = OK, body = Stated<Offers>)))]
async fn offers(State(service): Shared) -> Json<Stated<Offers>> {
    let state = service.engine.state();
    let today = state.today(service.engine.now());
    let policy = state.policies.on(today);
    let (mut schools, only_these_schools) = (policy.projects.schools.clone(), !policy.projects.schools.is_empty());
    let named: BTreeSet<_> = state.projects.values().map(|project| state.resolve(&project.department)).collect();
    for department in named.into_iter().filter(|_| !only_these_schools) {
        let school = state.unit_of(department).0.unwrap_or(department);
        schools.entry(school.clone()).or_default().push(department.clone());
    }
    let ruled = policy.admission.partitions.iter().flat_map(|rules| &rules.names);
    let partitions: BTreeSet<_> = policy.rates.iter().flat_map(|rate| &rate.partitions).chain(ruled).cloned().collect();
    let value = Offers {
        today,
        timezone: state.calendar.zone.clone(),
        needs_credit: policy.admission.needs_credit,
        schools,
        only_these_schools,
        resources: policy.projects.resources.clone(),
        qos_on_request: policy.qos_on_request().cloned().collect(),
        partitions: partitions.into_iter().collect(),
        price_per_su: policy.purchase.price_per_su,
        currency: policy.currency,
        least_purchase: policy.purchase.least,
    };
    Json(Stated { seq: state.seq, value })
}
