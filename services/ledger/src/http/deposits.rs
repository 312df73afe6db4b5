//! Grants, purchases and hardware.

use std::sync::Arc;

use axum::{Json, extract::State};
use hourbook_api::accounts::{Deposited, HardwareAdded};
use hourbook_core::{
    command::{Command, Grant, Nodes, Purchase},
    entry::{Effect, Entry},
    lots::{Deposit, Expiry},
    name::AccountName,
};
use utoipa_axum::routes;

use super::{
    Routes, Shared,
    accounts::{available, describe_hardware},
    extract::{Author, Body, Segment},
    problem::Problem,
};
use crate::service::Service;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(grant)).routes(routes!(purchase)).routes(routes!(add_hardware))
}

async fn deposit(
    service: &Arc<Service>,
    author: Author,
    account: AccountName,
    command: Command,
) -> Result<Json<Deposited>, Problem> {
    let (mut recorded, entry) = author.command(service, command).await?;
    let Some(Effect::Deposit(Deposit { amount, starts, expiry, price, .. })) = entry.and_then(|entry| entry.effect)
    else {
        return Err(Problem::internal("a deposit gave no lot"));
    };
    let (expires, lapses_with_period) =
        (if let Expiry::On(day) = expiry { Some(day) } else { None }, expiry == Expiry::WithPeriod);
    let available = available(service, &account, &mut recorded)?;
    Ok(Json(Deposited { recorded, account, amount, starts, expires, lapses_with_period, price, available }))
}

/// Gives an account credit.
#[utoipa::path(post, path = "/v1/accounts/{name}/grants", tag = "deposits", params(("name" = AccountName, Path)), request_body = Grant, responses((status = OK, body = Deposited)))]
async fn grant(
    State(service): Shared,
    Segment(name): Segment<AccountName>,
    author: Author,
    Body(grant): Body<Grant>,
) -> Result<Json<Deposited>, Problem> {
    deposit(&service, author, name.clone(), Command::Grant(name, grant)).await
}

/// Sells an account credit.
#[utoipa::path(post, path = "/v1/accounts/{name}/purchases", tag = "deposits", params(("name" = AccountName, Path)), request_body = Purchase, responses((status = OK, body = Deposited)))]
async fn purchase(
    State(service): Shared,
    Segment(name): Segment<AccountName>,
    author: Author,
    Body(purchase): Body<Purchase>,
) -> Result<Json<Deposited>, Problem> {
    deposit(&service, author, name.clone(), Command::Purchase(name, purchase)).await
}

/// Records nodes that an account has bought. The policy says what they convert into.
#[utoipa::path(post, path = "/v1/accounts/{name}/hardware", tag = "deposits", params(("name" = AccountName, Path)), request_body = Nodes, responses((status = OK, body = HardwareAdded)))]
async fn add_hardware(
    State(service): Shared,
    Segment(account): Segment<AccountName>,
    author: Author,
    Body(nodes): Body<Nodes>,
) -> Result<Json<HardwareAdded>, Problem> {
    let (mut recorded, entry) = author.command(&service, Command::AddHardware(account.clone(), nodes)).await?;
    let Some(Entry { seq, effect: Some(Effect::Hardware(hardware)), .. }) = entry else {
        return Err(Problem::internal("no hardware was recorded"));
    };
    let hardware = describe_hardware(&service.engine.state(), seq, &hardware);
    let available = available(&service, &account, &mut recorded)?;
    Ok(Json(HardwareAdded { recorded, account, hardware, available }))
}
