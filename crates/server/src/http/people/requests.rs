//! Requests, and their approval.

use axum::{Json, extract::State};
use hourbook_api::{
    Page, Paging, Recorded, Stated,
    requests::{NewRequest, NewRuling, Request, RequestChanged, RequestQuery},
};
use hourbook_app::{
    access::Caller,
    requests::{self, describe},
    service::Service,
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
    Routes::new().routes(routes!(list_requests, ask)).routes(routes!(get_request)).routes(routes!(rule))
}

fn changed(service: &Service, caller: &Caller, number: u64, recorded: Recorded) -> Result<RequestChanged, Problem> {
    let state = service.engine.state();
    let request = describe(&state, caller, number, state.request(number)?);
    Ok(RequestChanged { recorded: Recorded { seq: state.seq, ..recorded }, request })
}

/// The requests that the caller may see, the latest first.
#[utoipa::path(get, path = "/v1/requests", tag = "projects", params(RequestQuery, Paging), responses((status = OK, body = Page<Request>)))]
async fn list_requests(
    State(service): Shared,
    Admitted(caller): Admitted,
    Query((query, paging)): Query<(RequestQuery, Paging)>,
) -> Result<Json<Page<Request>>, Problem> {
    let (state, window) = (service.engine.state(), Window::<u64>::new(paging)?);
    let listed = requests::list(&state, &caller, &query, window.after.unwrap_or(u64::MAX))?;
    Ok(Json(window.page(state.seq, listed.map(|request| (request.number, request)))))
}

/// One request.
#[utoipa::path(get, path = "/v1/requests/{request}", tag = "projects", params(("request" = u64, Path)), responses((status = OK, body = Stated<Request>)))]
async fn get_request(
    State(service): Shared,
    Admitted(caller): Admitted,
    Segment(number): Segment<u64>,
) -> Result<Json<Stated<Request>>, Problem> {
    let state = service.engine.state();
    Ok(Json(Stated { seq: state.seq, value: describe(&state, &caller, number, caller.request(&state, number)?) }))
}

/// Asks for a special resource, a renewal, a QOS, credit or a purchase, as the owner of the project or account.
#[utoipa::path(post, path = "/v1/requests", tag = "projects", request_body = NewRequest, responses((status = OK, body = RequestChanged)))]
async fn ask(
    State(service): Shared,
    Admitted(caller): Admitted,
    author: Author,
    Body(new): Body<NewRequest>,
) -> Result<Json<RequestChanged>, Problem> {
    let command = requests::ask(&service.engine.state(), &caller, new)?;
    let (recorded, _) = author.command(&service, command).await?;
    let number = recorded.entry.ok_or_else(|| Problem::internal("a request got no entry"))?;
    changed(&service, &caller, number, recorded).map(Json)
}

/// Approves or declines a request, as its approver; or withdraws it, as the owner.
#[utoipa::path(post, path = "/v1/requests/{request}/ruling", tag = "projects", params(("request" = u64, Path)), request_body = NewRuling, responses((status = OK, body = RequestChanged)))]
async fn rule(
    State(service): Shared,
    Admitted(caller): Admitted,
    author: Author,
    Segment(number): Segment<u64>,
    Body(ruling): Body<NewRuling>,
) -> Result<Json<RequestChanged>, Problem> {
    let command = requests::rule(&service.engine.state(), &caller, number, ruling)?;
    let (recorded, _) = author.command(&service, command).await?;
    changed(&service, &caller, number, recorded).map(Json)
}
