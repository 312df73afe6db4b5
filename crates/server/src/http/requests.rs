//! Requests, and their approval.

use axum::{Json, extract::State};
use hourbook_api::{
    Page, Paging, Recorded, Stated,
    requests::{NewRequest, NewRuling, Request, RequestChanged, RequestQuery},
};
use hourbook_app::{access::Caller, service::Service};
use hourbook_rules::{
    command::{Command, Grant, Purchase},
    state,
};
use hourbook_types::requests::{Asked, RequestKind, Verdict};
use utoipa_axum::routes;

use super::{
    Routes, Shared,
    extract::{Admitted, Author, Body, Query, Segment},
    paging::Window,
};
use crate::problem::Problem;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_requests, ask)).routes(routes!(get_request)).routes(routes!(rule))
}

fn describe(state: &state::State, caller: &Caller, number: u64, asked: &Asked) -> Request {
    let (Asked { wish, reason, by, at, ruling }, project) = (asked.clone(), state.project_asking(&asked.wish));
    Request {
        number,
        summary: wish.in_words()
            + &wish.given_in_part(ruling.as_ref()).map_or(String::new(), |su| format!(" ({su} SU given)")),
        project,
        project_title: project.and_then(|number| Some(state.projects.get(&number)?.title.clone())),
        status: ruling.as_ref().map_or("waiting", |ruling| ruling.verdict.word()).into(),
        may_decide: ruling.is_none() && caller.may_decide(state, asked),
        may_withdraw: ruling.is_none() && caller.may_ask(state, &wish),
        wish,
        reason,
        by,
        at,
        ruling,
    }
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
    query.project.iter().try_for_each(|number| caller.project(&state, *number).map(drop))?;
    if let Some(name) = &query.account {
        caller.scope.check_account(&state, name)?;
        state.account(name)?;
    }
    let wanted = state.requests.range(..window.after.unwrap_or(u64::MAX)).rev().filter(|(_, asked)| {
        let (wish, is_waiting) = (&asked.wish, asked.ruling.is_none());
        query.waiting.is_none_or(|wanted| wanted == is_waiting)
            && (query.queue != Some(true) || is_waiting && caller.may_decide(&state, asked))
            && query.project.is_none_or(|number| state.project_asking(wish) == Some(number))
            && query.account.as_ref().is_none_or(|name| wish.account().map(|it| state.resolve(it)) == Some(name))
            && caller.sees_request(&state, wish)
    });
    let described = wanted.map(|(number, asked)| (*number, describe(&state, &caller, *number, asked)));
    Ok(Json(window.page(state.seq, described)))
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
    Body(NewRequest { wish, reason }): Body<NewRequest>,
) -> Result<Json<RequestChanged>, Problem> {
    let state = service.engine.state();
    match &wish {
        RequestKind::Resource { project, .. } | RequestKind::Renewal { project } => {
            _ = caller.project(&state, *project)?
        }
        _ => wish.account().into_iter().try_for_each(|name| caller.scope.check_account(&state, name))?,
    }
    if !caller.may_ask(&state, &wish) {
        return Err(Problem::forbidden(format!("only the owner may ask for {}", wish.in_words())));
    }
    let (recorded, _) = author.command(&service, Command::Ask { wish, reason }).await?;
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
    let state = service.engine.state();
    let asked = caller.request(&state, number)?;
    if ruling.verdict == Verdict::Withdrawn {
        if !caller.may_ask(&state, &asked.wish) {
            return Err(Problem::forbidden("only the owner may withdraw a request"));
        }
    } else if !caller.may_decide(&state, asked) {
        let role = asked.wish.subject().map_or("finance".into(), |subject| format!("approver:{subject}"));
        return Err(Problem::forbidden(format!(
            "this is for an admin to decide, or for someone else with the role {role}"
        )));
    }
    let (recorded, _) = author.command(&service, command_for(&state, number, asked, ruling)?).await?;
    changed(&service, &caller, number, recorded).map(Json)
}

fn command_for(state: &state::State, number: u64, asked: &Asked, ruling: NewRuling) -> Result<Command, Problem> {
    let (NewRuling { verdict, reason, amount }, request) = (ruling, Some(number));
    let given = |wished| match amount {
        Some(amount) if amount > wished => {
            Err(Problem::field("amount", format!("give at most the {wished} SU asked for")))
        }
        _ => Ok(amount.unwrap_or(wished)),
    };
    Ok(match (verdict, asked.wish.clone()) {
        (Verdict::Approved, RequestKind::Credit { account, amount }) => {
            let (amount, reason) = (given(amount)?, reason.or(Some(asked.reason.clone())));
            Command::Grant(state.resolve(&account).clone(), Grant { amount, reason, request, ..Grant::default() })
        }
        (Verdict::Approved, RequestKind::Purchase { account, amount, fund, order }) => {
            let (amount, fund, reason) = (given(amount)?, Some(fund), reason.or(Some(asked.reason.clone())));
            let purchase = Purchase { amount, fund, order, reason, request, ..Purchase::default() };
            Command::Purchase(state.resolve(&account).clone(), purchase)
        }
        _ if amount.is_some() => {
            return Err(Problem::field("amount", "it is only for approving credit or a purchase; leave it out"));
        }
        (Verdict::Declined, _) if reason.is_none() => {
            return Err(Problem::field("reason", "say why, since the owner will want to know"));
        }
        _ => Command::Answer { request: number, verdict, reason },
    })
}
