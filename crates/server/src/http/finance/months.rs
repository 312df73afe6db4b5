//! Closing months.

use axum::{Json, extract::State};
use hourbook_api::{
    Page, Paging, Stated,
    months::{Close, CloseOrder},
};
use hourbook_app::{checkpoints, service::Service};
use hourbook_engine::{Lane, Settle};
use hourbook_rules::{
    command::{Command, Request},
    credit::settling::unsettled,
    decide::Decision,
    entry::{Effect, Entry},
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
    Routes::new().routes(routes!(list_closes, close_month))
}

fn close_of(entry: Entry) -> Result<Close, Problem> {
    let overridden = entry.overridden();
    let (Command::CloseMonth { month, overriding }, Some(Effect::MonthClosed { accruals, .. })) =
        (entry.facts, entry.effect)
    else {
        return Err(Problem::internal(format!("entry {} is no close", entry.seq)));
    };
    Ok(Close {
        month,
        entry: Some(entry.seq),
        closed_at: entry.recorded_at,
        actor: entry.actor,
        overriding,
        overridden,
        accruals,
        warnings: Vec::new(),
    })
}

/// Every close, the earliest first.
#[utoipa::path(get, path = "/v1/closes", tag = "finance", params(Paging), responses((status = OK, body = Page<Close>)))]
async fn list_closes(State(service): Shared, Query((paging,)): Query<(Paging,)>) -> Result<Json<Page<Close>>, Problem> {
    let window = Window::new(paging)?;
    blocking(service, move |Service { engine, .. }| {
        let state = engine.state();
        let Page { seq, items, next } =
            window.page_of_all(state.seq, state.months.closes.values().map(|seq| (*seq, *seq)));
        let items = items.into_iter().map(|seq| close_of(engine.entry(seq)?)).collect::<Result<_, _>>()?;
        Ok(Json(Page { seq, items, next }))
    })
    .await
}

/// Closes a month and all before it, for good. For one that is closed already, it gives the close that did so.
#[utoipa::path(post, path = "/v1/closes", tag = "finance", request_body = CloseOrder, responses((status = OK, body = Stated<Close>)))]
async fn close_month(
    State(service): Shared,
    author: Author,
    Body(CloseOrder { month, overriding, dry_run }): Body<CloseOrder>,
) -> Result<Json<Stated<Close>>, Problem> {
    let (command, end) = (Command::CloseMonth { month, overriding }, month.days().end);
    if service.engine.state().months.closing_entry(end).is_none() {
        if dry_run {
            return blocking(service, |service| {
                rehearse(service, Request { actor: author.actor, source: None, command })
            })
            .await;
        }
        let settle = |service: &Service| Ok(service.engine.submit(Lane::Interactive, Vec::new(), Settle::All(None))?);
        // First on a scratch copy, since a refusal must append nothing.
        let request = Request { actor: author.actor.clone(), source: None, command: command.clone() };
        blocking(service.clone(), move |service| rehearse(service, request).and_then(|_| settle(service))).await?;
        author.command(&service, command).await?;
    }
    blocking(service, move |service| {
        // The month is closed either way.
        let warnings = Vec::from_iter(checkpoints::keep_closes(service).err().map(|error| {
            format!("the close has no checkpoint yet, and a running service tries again each hour: {error}")
        }));
        let state = service.engine.state();
        let seq = state.months.closing_entry(end).ok_or_else(|| Problem::internal("the close left no entry"))?;
        Ok(Json(Stated { seq: state.seq, value: Close { warnings, ..close_of(service.engine.entry(seq)?)? } }))
    })
    .await
}

fn rehearse(service: &Service, close: Request) -> Result<Json<Stated<Close>>, Problem> {
    // Accounts are nearly always settled, and then no scratch copy is needed.
    let state = service.engine.state();
    if let Ok(Decision::Append(entry)) = service.engine.preview(&state, &close) {
        return Ok(Json(Stated { seq: state.seq, value: Close { entry: None, ..close_of(entry)? } }));
    }
    let mut rehearsal = service.engine.rehearse()?;
    let (state, mut requests) = (rehearsal.state(), Vec::new());
    let (seq, through) = (state.seq, state.today(service.engine.now()));
    for (name, account) in &state.accounts {
        let settle = Request { command: Command::Settle { account: name.clone(), through }, ..close.clone() };
        requests.extend(std::iter::repeat_n(settle, unsettled(account, &state.policies, through).len()));
    }
    requests.push(close);
    let Some(Decision::Append(entry)) = rehearsal.submit(&requests)?.pop().transpose()? else {
        return Err(Problem::field("month", "it was closed just now"));
    };
    Ok(Json(Stated { seq, value: Close { entry: None, ..close_of(entry)? } }))
}
