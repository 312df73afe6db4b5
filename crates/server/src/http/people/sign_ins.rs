//! Which account at the identity provider signs in as each login.

use axum::{Json, extract::State};
use hourbook_api::{
    Page, Paging,
    sign_ins::{Binding, BindingsChanged, NewBinding},
};
use hourbook_types::name::Text;
use utoipa_axum::routes;

use crate::{
    http::{
        Routes, Shared, blocking,
        extract::{Body, Query, Segment},
        paging::Window,
    },
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_bindings, bind)).routes(routes!(unbind))
}

/// Every login that is bound to an account at the identity provider, in order of login.
#[utoipa::path(get, path = "/v1/sign-ins", tag = "people", params(Paging), responses((status = OK, body = Page<Binding>)))]
async fn list_bindings(
    State(service): Shared,
    Query((paging,)): Query<(Paging,)>,
) -> Result<Json<Page<Binding>>, Problem> {
    blocking(service, move |service| {
        let all = service.sign_ins.all()?;
        let each = all.iter().map(|(user, binding)| (user.clone(), binding.clone()));
        Ok(Json(Window::new(paging)?.page_of_all(service.engine.state().seq, each)))
    })
    .await
}

/// Binds a login to a subject, and confirms that. Nothing enters the journal.
#[utoipa::path(post, path = "/v1/sign-ins", tag = "people", request_body = NewBinding, responses((status = OK, body = BindingsChanged)))]
async fn bind(State(service): Shared, Body(new): Body<NewBinding>) -> Result<Json<BindingsChanged>, Problem> {
    service.engine.role().check_writes()?;
    blocking(service, move |service| Ok(Json(service.sign_ins.bind(new)?))).await
}

/// Frees a login for the next account that signs in with its name. Safe to repeat.
#[utoipa::path(delete, path = "/v1/sign-ins/{name}", tag = "people", params(("name" = Text, Path)), responses((status = OK, body = BindingsChanged)))]
async fn unbind(State(service): Shared, Segment(user): Segment<Text>) -> Result<Json<BindingsChanged>, Problem> {
    blocking(service, move |service| Ok(Json(service.sign_ins.unbind(&user)?))).await
}
