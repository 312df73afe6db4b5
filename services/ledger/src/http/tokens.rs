//! Issuing, listing and revoking tokens.

use axum::{Json, extract::State};
use hourbook_api::{
    Page, Paging, Recorded,
    tokens::{IssuedToken, NewToken, TokenRecord},
};
use hourbook_core::{command::Command, name::Label, tokens::Token};
use utoipa_axum::routes;

use super::{
    Routes, Shared,
    extract::{Author, Body, Query, Segment},
    paging::Window,
    problem::Problem,
};
use crate::access;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_tokens, create_token)).routes(routes!(revoke_token))
}

/// Every token ever issued, in order of name.
#[utoipa::path(get, path = "/v1/tokens", tag = "tokens", params(Paging), responses((status = OK, body = Page<TokenRecord>)))]
async fn list_tokens(
    State(service): Shared,
    Query((paging,)): Query<(Paging,)>,
) -> Result<Json<Page<TokenRecord>>, Problem> {
    let (state, now) = (service.engine.state(), service.engine.now());
    let records = state.tokens.iter().map(|(hash, token)| {
        let Token { name, role, created_at, expires_at, revoked_at } = token.clone();
        (
            (name.clone(), created_at, *hash),
            TokenRecord { name, role, valid: token.is_valid(now), created_at, expires_at, revoked_at },
        )
    });
    let in_order: std::collections::BTreeMap<_, _> = records.collect();
    Ok(Json(Window::new(paging)?.page_of_all(state.seq, in_order)))
}

/// Issues a token. Only its hash is kept, so a repeat of the request is refused, never answered with the token.
#[utoipa::path(post, path = "/v1/tokens", tag = "tokens", request_body = NewToken, responses((status = OK, body = IssuedToken)))]
async fn create_token(
    State(service): Shared,
    author: Author,
    Body(new): Body<NewToken>,
) -> Result<Json<IssuedToken>, Problem> {
    let (NewToken { name, role, expires_at }, token) = (new, access::new_secret());
    let command = Command::CreateToken { name: name.clone(), role, hash: access::hash_of(&token), expires_at };
    let (recorded, _) = author.command(&service, command).await?;
    Ok(Json(IssuedToken { seq: recorded.seq, token, name, role, expires_at }))
}

/// Revokes a token, at once.
#[utoipa::path(delete, path = "/v1/tokens/{name}", tag = "tokens", params(("name" = Label, Path)), responses((status = OK, body = Recorded)))]
async fn revoke_token(
    State(service): Shared,
    Segment(name): Segment<Label>,
    author: Author,
) -> Result<Json<Recorded>, Problem> {
    Ok(Json(author.command(&service, Command::RevokeToken { name }).await?.0))
}
