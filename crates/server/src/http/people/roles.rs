//! Who the caller is, and people's roles.

use axum::{Json, extract::State};
use hourbook_api::{
    Page, Paging, Recorded, Stated,
    people::{HeldRole, Me, RoleChange},
};
use hourbook_app::access::Caller;
use hourbook_rules::command::Command;
use utoipa_axum::routes;

use crate::{
    http::{
        Routes, Shared,
        extract::{Admitted, Author, Body, Query},
        paging::Window,
    },
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(me)).routes(routes!(list_roles, change_role))
}

/// Who the ledger takes the caller for.
#[utoipa::path(get, path = "/v1/me", tag = "people", responses((status = OK, body = Stated<Me>)))]
async fn me(State(service): Shared, Admitted(caller): Admitted) -> Json<Stated<Me>> {
    let state = service.engine.state();
    let may_create_projects = caller.may_create_projects(&state, state.today(service.engine.now()));
    let (to_decide, Caller { actor, user, roles, .. }) = (caller.queue(&state).count(), caller.clone());
    let value = Me { actor, user, roles: roles.into_iter().collect(), may_create_projects, to_decide };
    Json(Stated { seq: state.seq, value })
}

/// Who has which role, in order of login.
#[utoipa::path(get, path = "/v1/roles", tag = "people", params(Paging), responses((status = OK, body = Page<HeldRole>)))]
async fn list_roles(
    State(service): Shared,
    Query((paging,)): Query<(Paging,)>,
) -> Result<Json<Page<HeldRole>>, Problem> {
    let state = service.engine.state();
    let held = state.roles.iter().flat_map(|(user, roles)| roles.iter().map(|role| (user.clone(), role.clone())));
    let held = held.map(|(user, role)| ((user.clone(), role.clone()), HeldRole { user, role }));
    Ok(Json(Window::new(paging)?.page_of_all(state.seq, held)))
}

/// Gives a person a role, or takes it away at once.
#[utoipa::path(post, path = "/v1/roles", tag = "people", request_body = RoleChange, responses((status = OK, body = Recorded)))]
async fn change_role(
    State(service): Shared,
    author: Author,
    Body(RoleChange { user, role, held, reason }): Body<RoleChange>,
) -> Result<Json<Recorded>, Problem> {
    let command = if held { Command::Appoint { user, role, reason } } else { Command::Dismiss { user, role, reason } };
    Ok(Json(author.command(&service, command).await?.0))
}
