//! Issuing, listing and revoking tokens: anyone's by an admin, and one's own.

use std::collections::BTreeMap;

use hourbook_api::{self as api, IssuedToken, NewPersonalToken, NewToken, Page, Revoked, TokenRecord};
use hourbook_rules::Command;
use hourbook_types::{Holder, Instant, Label, Text, Token};

use crate::{
    ADMINS, Audience, Call, Committed, Error, Load, OVERSEERS, PEOPLE, Result, Service, UseCase,
    access::{hash_of, new_secret},
};

const USUAL_PERSONAL_SECONDS: i64 = 90 * 86_400;

impl UseCase for api::ListTokens {
    const AUDIENCE: Audience = OVERSEERS;
    const LOAD: Load = Load::Instant;

    fn run(self, call: &Call) -> Result<Self::Output> {
        page_of(call, None)
    }
}

impl UseCase for api::CreateToken {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let NewToken { name, role, user, expires_at } = self.new;
        let holder = match (role, user) {
            (Some(role), None) => Holder::Program(role),
            (None, Some(user)) => Holder::Person { user, with_roles: true },
            _ => return Err(Error::field("role", "give either a role or a user")),
        };
        issue(call, name, holder, expires_at)
    }
}

impl UseCase for api::RevokeToken {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        revoke(call, self.name, self.user)
    }
}

impl UseCase for api::ListOwnTokens {
    const AUDIENCE: Audience = PEOPLE;
    const LOAD: Load = Load::Instant;

    fn run(self, call: &Call) -> Result<Self::Output> {
        page_of(call, Some(&login_of(call)?))
    }
}

impl UseCase for api::CreateOwnToken {
    const AUDIENCE: Audience = PEOPLE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let NewPersonalToken { name, expires_at } = self.new;
        let holder = Holder::Person { user: login_of(call)?, with_roles: call.caller.with_roles };
        issue(call, name, holder, expires_at)
    }
}

impl UseCase for api::RevokeOwnToken {
    const AUDIENCE: Audience = PEOPLE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        revoke(call, self.name, Some(login_of(call)?))
    }
}

pub(crate) fn record(token: &Token, valid: bool) -> TokenRecord {
    let Token { name, created_at, expires_at, revoked_at, .. } = token.clone();
    TokenRecord { name, role: token.role(), user: token.user().cloned(), valid, created_at, expires_at, revoked_at }
}

fn revoke(call: &Call, name: Label, user: Option<Text>) -> Result<Revoked> {
    let before = call.state();
    let user = user.map(|login| before.person(&login).into_owned());
    let Committed { recorded, state, .. } =
        call.commit(Command::RevokeToken { name: name.clone(), user: user.clone() })?;
    let was_valid = |hash: &_| before.tokens.get(hash).is_none_or(|token| token.is_valid(call.engine.now()));
    let ended =
        state.tokens_ended_with(&name, user.as_ref()).into_iter().filter(was_valid).map(|hash| &state.tokens[&hash]);
    let mut also = Vec::from_iter(ended.filter(|token| !token.is_called(&name, user.as_ref())));
    also.sort_by_key(|token| token.seq);
    Ok(Revoked { recorded, also: also.into_iter().map(|token| record(token, false)).collect() })
}

fn page_of(call: &Call, only: Option<&Text>) -> Result<Page<TokenRecord>> {
    let state = call.state();
    let mut records = BTreeMap::new();
    for (hash, token) in state.tokens.iter().filter(|(_, token)| only.is_none() || token.user() == only) {
        let valid = token.is_valid(call.engine.now()) && !call.restored_tokens.is_off(token);
        records.insert((token.name.clone(), token.created_at, *hash), record(token, valid));
    }
    Ok(call.window()?.page_of_all(state.seq, records))
}

fn issue(call: &Call, name: Label, holder: Holder, expires_at: Option<Instant>) -> Result<IssuedToken> {
    let token = new_secret();
    let (hash, made_with) = (hash_of(&token), call.caller.token);
    let usual = matches!(holder, Holder::Person { .. }).then(|| usual_expiry(call));
    let expires_at = expires_at.or(usual).into_iter().chain(call.caller.until).min();
    let mut issued = IssuedToken { seq: 0, token, name: name.clone(), role: None, user: None, expires_at };
    let command = match holder {
        Holder::Program(role) => {
            Command::CreateToken { name, role: *issued.role.insert(role), hash, expires_at, made_with }
        }
        Holder::Person { user, with_roles } => {
            let expires_at = *issued.expires_at.get_or_insert(usual_expiry(call));
            Command::CreatePersonalToken {
                name,
                user: issued.user.insert(user).clone(),
                with_roles,
                hash,
                expires_at,
                made_with,
            }
        }
    };
    if call.options.dry_run {
        issued.token.clear();
    }
    Ok(IssuedToken { seq: call.commit(command)?.recorded.seq, ..issued })
}

fn usual_expiry(service: &Service) -> Instant {
    service.engine.now().plus_seconds(USUAL_PERSONAL_SECONDS)
}

fn login_of(call: &Call) -> Result<Text> {
    call.caller.user.clone().ok_or_else(|| Error::internal("an operation for people has no person"))
}
