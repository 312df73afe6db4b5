//! The centre's rules over time.

use std::sync::Arc;

use axum::{Json, extract::State};
use hourbook_api::{
    Page, Paging, Stated,
    accounts::At,
    corrections::DryRun,
    policy::{NewPolicy, PolicyName, PolicySet, PolicyVersion},
};
use hourbook_app::service::Service;
use hourbook_rules::{command::Command, refusal::Refusal, state};
use hourbook_types::{
    calendar::Day,
    policy::{Difference, Policy, Version},
};
use utoipa_axum::routes;

use crate::{
    http::{
        Routes, Shared, blocking,
        extract::{Author, Body, Query},
        paging::Window,
    },
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_policy)).routes(routes!(list_policies, set_policy))
}

fn describe(Version { seq, from, policy }: &Version) -> PolicyVersion {
    let from = Some(*from).filter(|from| *from > Day::FIRST);
    PolicyVersion {
        version: PolicyName { entry: *seq, from, name: policy.name.clone() },
        policy: Policy::clone(policy),
    }
}

/// The policy in force, today or on another day.
#[utoipa::path(get, path = "/v1/policy", tag = "policy", params(At), responses((status = OK, body = Stated<PolicyVersion>)))]
async fn get_policy(State(service): Shared, Query((At { at },)): Query<(At,)>) -> Json<Stated<PolicyVersion>> {
    let state = service.engine.state();
    let day = at.unwrap_or(state.today(service.engine.now()));
    Json(Stated { seq: state.seq, value: describe(state.policies.version_on(day)) })
}

/// Every policy, in the order they take effect.
#[utoipa::path(get, path = "/v1/policies", tag = "policy", params(Paging), responses((status = OK, body = Page<PolicyVersion>)))]
async fn list_policies(
    State(service): Shared,
    Query((paging,)): Query<(Paging,)>,
) -> Result<Json<Page<PolicyVersion>>, Problem> {
    let state = service.engine.state();
    let versions = state.policies.versions().iter().map(|version| (version.from, describe(version)));
    Ok(Json(Window::new(paging)?.page_of_all(state.seq, versions)))
}

/// Checks a policy and appends it to the journal. The ledger keeps its own time zone, whatever the file says.
#[utoipa::path(post, path = "/v1/policies", tag = "policy", params(DryRun), request_body = NewPolicy, responses((status = OK, body = PolicySet)))]
async fn set_policy(
    State(service): Shared,
    author: Author,
    Query((dry,)): Query<(DryRun,)>,
    Body(new): Body<NewPolicy>,
) -> Result<Json<PolicySet>, Problem> {
    let (state, dry_run) = (service.engine.state(), dry.dry_run.unwrap_or(false));
    let (policy, items) = compared(service.clone(), state, new.toml, new.from).await?;
    let command = Command::SetPolicy { policy: Arc::new(policy), from: new.from, reason: new.reason };
    Ok(Json(PolicySet { recorded: author.command_or_rehearse(&service, command, dry_run).await?.0, dry_run, items }))
}

/// A policy, and what it changes in that of a day. A long one takes too long for the threads that serve requests.
pub(super) async fn compared(
    service: Arc<Service>,
    state: Arc<state::State>,
    toml: String,
    day: Option<Day>,
) -> Result<(Policy, Vec<Difference>), Problem> {
    blocking(service, move |service| {
        let policy = checked(&state, &toml)?;
        let differences = state.policies.on(day.unwrap_or(state.today(service.engine.now()))).differences(&policy);
        Ok((policy, differences))
    })
    .await
}

pub(super) fn checked(state: &state::State, toml: &str) -> Result<Policy, Refusal> {
    Ok(Policy { timezone: state.calendar.zone.clone(), ..Policy::from_toml(toml)? })
}
