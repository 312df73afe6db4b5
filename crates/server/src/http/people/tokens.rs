//! Issuing, listing and revoking tokens: anyone's by an admin, and one's own.

use std::{collections::BTreeMap, sync::Arc};

use axum::{Json, extract::State};
use hourbook_api::{
    Page, Paging, Recorded,
    tokens::{IssuedToken, NewPersonalToken, NewToken, TokenRecord, Whose},
};
use hourbook_app::{
    access::{self, Caller},
    service::Service,
};
use hourbook_rules::command::Command;
use hourbook_types::{
    calendar::Instant,
    name::{Label, Text},
    tokens::{Holder, Token},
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

const USUAL_PERSONAL_SECONDS: i64 = 90 * 86_400;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_tokens, create_token))
        .routes(routes!(revoke_token))
        .routes(routes!(list_own_tokens, create_own_token))
        .routes(routes!(revoke_own_token))
}

fn page_of(service: &Service, paging: Paging, only: Option<&Text>) -> Result<Json<Page<TokenRecord>>, Problem> {
    let (state, now) = (service.engine.state(), service.engine.now());
    let records =
        state.tokens.iter().filter(|(_, token)| only.is_none() || token.user() == only).map(|(hash, token)| {
            let Token { name, created_at, expires_at, revoked_at, .. } = token.clone();
            let (role, user, valid) = (token.role(), token.user().cloned(), token.is_valid(now));
            (
                (name.clone(), created_at, *hash),
                TokenRecord { name, role, user, valid, created_at, expires_at, revoked_at },
            )
        });
    Ok(Json(Window::new(paging)?.page_of_all(state.seq, records.collect::<BTreeMap<_, _>>())))
}

async fn issue(
    service: &Arc<Service>,
    author: Author,
    name: Label,
    holder: Holder,
    expires_at: Option<Instant>,
) -> Result<Json<IssuedToken>, Problem> {
    let token = access::new_secret();
    let hash = access::hash_of(&token);
    let mut issued = IssuedToken { seq: 0, token, name: name.clone(), role: None, user: None, expires_at };
    let command = match holder {
        Holder::Program(role) => Command::CreateToken { name, role: *issued.role.insert(role), hash, expires_at },
        Holder::Person { user, with_roles } => {
            let expires_at = *issued.expires_at.get_or_insert(usual_expiry(service));
            Command::CreatePersonalToken { name, user: issued.user.insert(user).clone(), with_roles, hash, expires_at }
        }
    };
    Ok(Json(IssuedToken { seq: author.command(service, command).await?.0.seq, ..issued }))
}

fn usual_expiry(service: &Service) -> Instant {
    service.engine.now().plus_seconds(USUAL_PERSONAL_SECONDS)
}

fn login_of(caller: &Caller) -> Result<Text, Problem> {
    caller.user.clone().ok_or_else(|| Problem::internal("a route for people has no person"))
}

/// Every token ever issued, in order of name.
#[utoipa::path(get, path = "/v1/tokens", tag = "tokens", params(Paging), responses((status = OK, body = Page<TokenRecord>)))]
async fn list_tokens(
    State(service): Shared,
    Query((paging,)): Query<(Paging,)>,
) -> Result<Json<Page<TokenRecord>>, Problem> {
    page_of(&service, paging, None)
}

/// Issues a token. Only its hash is kept, so a repeat of the request is refused, never answered with the token.
#[utoipa::path(post, path = "/v1/tokens", tag = "tokens", request_body = NewToken, responses((status = OK, body = IssuedToken)))]
async fn create_token(
    State(service): Shared,
    author: Author,
    Body(NewToken { name, role, user, expires_at }): Body<NewToken>,
) -> Result<Json<IssuedToken>, Problem> {
    let holder = match (role, user) {
        (Some(role), None) => Holder::Program(role),
        (None, Some(user)) => Holder::Person { user, with_roles: true },
        _ => return Err(Problem::field("role", "give either a role or a user")),
    };
    issue(&service, author, name, holder, expires_at).await
}

/// Revokes a token, at once.
#[utoipa::path(delete, path = "/v1/tokens/{name}", tag = "tokens", params(("name" = Label, Path), Whose), responses((status = OK, body = Recorded)))]
async fn revoke_token(
    State(service): Shared,
    Segment(name): Segment<Label>,
    Query((Whose { user },)): Query<(Whose,)>,
    author: Author,
) -> Result<Json<Recorded>, Problem> {
    Ok(Json(author.command(&service, Command::RevokeToken { name, user }).await?.0))
}

/// The caller's personal tokens, in order of name.
#[utoipa::path(get, path = "/v1/me/tokens", tag = "tokens", params(Paging), responses((status = OK, body = Page<TokenRecord>)))]
async fn list_own_tokens(
    State(service): Shared,
    Admitted(caller): Admitted,
    Query((paging,)): Query<(Paging,)>,
) -> Result<Json<Page<TokenRecord>>, Problem> {
    page_of(&service, paging, Some(&login_of(&caller)?))
}

/// Issues the caller a personal token. One that is made with a token lasts no longer than that does.
#[utoipa::path(post, path = "/v1/me/tokens", tag = "tokens", request_body = NewPersonalToken, responses((status = OK, body = IssuedToken)))]
async fn create_own_token(
    State(service): Shared,
    Admitted(caller): Admitted,
    author: Author,
    Body(NewPersonalToken { name, expires_at }): Body<NewPersonalToken>,
) -> Result<Json<IssuedToken>, Problem> {
    let holder = Holder::Person { user: login_of(&caller)?, with_roles: caller.with_roles };
    let expires_at = caller.until.into_iter().chain([expires_at.unwrap_or(usual_expiry(&service))]).min();
    issue(&service, author, name, holder, expires_at).await
}

/// Revokes one of the caller's personal tokens, at once.
#[utoipa::path(delete, path = "/v1/me/tokens/{name}", tag = "tokens", params(("name" = Label, Path)), responses((status = OK, body = Recorded)))]
async fn revoke_own_token(
    State(service): Shared,
    Admitted(caller): Admitted,
    Segment(name): Segment<Label>,
    author: Author,
) -> Result<Json<Recorded>, Problem> {
    Ok(Json(author.command(&service, Command::RevokeToken { name, user: Some(login_of(&caller)?) }).await?.0))
}
