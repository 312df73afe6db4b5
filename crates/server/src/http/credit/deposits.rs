//! Grants and purchases.

use std::sync::Arc;

use axum::{Json, extract::State};
use hourbook_api::accounts::Deposited;
use hourbook_app::service::Service;
use hourbook_rules::{
    command::{Command, Grant, Purchase},
    credit::lots::{Deposit, Expiry},
    entry::Effect,
};
use hourbook_types::name::AccountName;
use utoipa_axum::routes;

use super::accounts::available;
use crate::{
    http::{
        Routes, Shared,
        extract::{Author, Body, Segment},
    },
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(grant)).routes(routes!(purchase))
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
