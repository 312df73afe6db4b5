//! Refunds, repricing, transfers and reversals, and what happens to an account after it is opened.

use std::{collections::BTreeSet, sync::Arc};

use axum::{Json, extract::State};
use hourbook_api::{
    Recorded,
    corrections::{Available, CreditMoved, DryRun, RefundOrder, RepriceOrder, Reversal, RunsChanged},
};
use hourbook_app::{bulk::Bulk, service::Service};
use hourbook_reports::cautions::cautions;
use hourbook_rules::{
    balance::balance,
    command::{Amendment, Closure, Command, Succession, Transfer},
    entry::{Effect, Entry},
};
use hourbook_types::name::AccountName;
use utoipa_axum::routes;

use crate::{
    http::{
        Routes, Shared, blocking,
        extract::{Author, Body, Query, Segment},
    },
    problem::Problem,
};

type Moved = Result<Json<CreditMoved>, Problem>;
type Dry = Query<(DryRun,)>;

pub fn routes() -> Routes {
    let resources = [
        routes!(refund),
        routes!(reprice),
        routes!(transfer),
        routes!(reverse),
        routes!(amend),
        routes!(close),
        routes!(rename),
        routes!(merge),
    ];
    resources.into_iter().fold(Routes::new(), Routes::routes)
}

async fn move_credit(service: &Arc<Service>, author: Author, Query((dry,)): Dry, command: Command) -> Moved {
    let dry_run = dry.dry_run.unwrap_or(false);
    let (recorded, entry, state) = author.command_or_rehearse(service, command, dry_run).await?;
    let names: BTreeSet<&AccountName> =
        entry.iter().flat_map(Entry::accounts).map(|name| state.resolve(name)).collect();
    let available = |name: &AccountName| {
        let available = balance(&state, name, state.account(name)?, None, service.engine.now()).available;
        Ok(Available { account: name.clone(), available })
    };
    let accounts = names.into_iter().map(available).collect::<Result<_, Problem>>()?;
    let warnings = entry.iter().flat_map(|entry| cautions(&state, entry)).collect();
    let lots = match entry.and_then(|entry| entry.effect) {
        Some(Effect::Transferred { given: lots, .. } | Effect::Closed { lots, .. }) => lots,
        _ => Vec::new(),
    };
    Ok(Json(CreditMoved { recorded, dry_run, lots, accounts, warnings }))
}

/// Gives back what one job cost, or all that an outage hit. Usage stays as it was.
#[utoipa::path(post, path = "/v1/refunds", tag = "corrections", params(DryRun), request_body = RefundOrder, responses((status = OK, body = RunsChanged)))]
async fn refund(
    State(service): Shared,
    author: Author,
    Query((dry,)): Dry,
    Body(order): Body<RefundOrder>,
) -> Result<Json<RunsChanged>, Problem> {
    let dry_run = dry.dry_run.unwrap_or(false);
    blocking(service, move |service| {
        Ok(Json(Bulk::new(&service.engine, author.actor, dry_run)?.refund(&order, author.key)?))
    })
    .await
}

/// Posts the differences that a backdated policy makes, and books runs that had no price. Safe to repeat.
#[utoipa::path(post, path = "/v1/repricings", tag = "corrections", params(DryRun), request_body = RepriceOrder, responses((status = OK, body = RunsChanged)))]
async fn reprice(
    State(service): Shared,
    author: Author,
    Query((dry,)): Dry,
    Body(order): Body<RepriceOrder>,
) -> Result<Json<RunsChanged>, Problem> {
    let dry_run = dry.dry_run.unwrap_or(false);
    blocking(service, move |service| Ok(Json(Bulk::new(&service.engine, author.actor, dry_run)?.reprice(&order)?)))
        .await
}

/// Moves credit to another account. It keeps its kind, price and expiry.
#[utoipa::path(post, path = "/v1/accounts/{name}/transfers", tag = "corrections", params(("name" = AccountName, Path), DryRun), request_body = Transfer, responses((status = OK, body = CreditMoved)))]
async fn transfer(
    State(service): Shared,
    Segment(name): Segment<AccountName>,
    author: Author,
    dry: Dry,
    Body(order): Body<Transfer>,
) -> Moved {
    move_credit(&service, author, dry, Command::Transfer(name, order)).await
}

/// Takes back a grant, purchase, refund, hardware or storage that was entered by mistake.
#[utoipa::path(post, path = "/v1/entries/{seq}/reversal", tag = "corrections", params(("seq" = u64, Path), DryRun), request_body = Reversal, responses((status = OK, body = CreditMoved)))]
async fn reverse(
    State(service): Shared,
    Segment(entry): Segment<u64>,
    author: Author,
    dry: Dry,
    Body(order): Body<Reversal>,
) -> Moved {
    move_credit(&service, author, dry, Command::Reverse { entry, reason: order.reason }).await
}

/// Changes an account's owner, members, caps or approved QOS, or freezes it.
#[utoipa::path(post, path = "/v1/accounts/{name}/amendments", tag = "accounts", params(("name" = AccountName, Path)), request_body = Amendment, responses((status = OK, body = Recorded)))]
async fn amend(
    State(service): Shared,
    Segment(name): Segment<AccountName>,
    author: Author,
    Body(order): Body<Amendment>,
) -> Result<Json<Recorded>, Problem> {
    Ok(Json(author.command(&service, Command::Amend(name, order)).await?.0))
}

/// Ends an account's cycle and all its lots. Its history stays.
#[utoipa::path(post, path = "/v1/accounts/{name}/closure", tag = "accounts", params(("name" = AccountName, Path), DryRun), request_body = Closure, responses((status = OK, body = CreditMoved)))]
async fn close(
    State(service): Shared,
    Segment(name): Segment<AccountName>,
    author: Author,
    dry: Dry,
    Body(order): Body<Closure>,
) -> Moved {
    move_credit(&service, author, dry, Command::Close(name, order)).await
}

/// Gives an account a new name. Runs under the old one still reach it.
#[utoipa::path(post, path = "/v1/accounts/{name}/rename", tag = "accounts", params(("name" = AccountName, Path), DryRun), request_body = Succession, responses((status = OK, body = CreditMoved)))]
async fn rename(
    State(service): Shared,
    Segment(name): Segment<AccountName>,
    author: Author,
    dry: Dry,
    Body(order): Body<Succession>,
) -> Moved {
    move_credit(&service, author, dry, Command::Rename(name, order)).await
}

/// Passes an account's lots, overdraft, hardware and members to another, and ends its cycle.
#[utoipa::path(post, path = "/v1/accounts/{name}/merge", tag = "accounts", params(("name" = AccountName, Path), DryRun), request_body = Succession, responses((status = OK, body = CreditMoved)))]
async fn merge(
    State(service): Shared,
    Segment(name): Segment<AccountName>,
    author: Author,
    dry: Dry,
    Body(order): Body<Succession>,
) -> Moved {
    move_credit(&service, author, dry, Command::Merge(name, order)).await
}
