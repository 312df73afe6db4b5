//! Issuing, listing and revoking tokens: anyone's by an admin, and one's own.

use std::collections::BTreeMap;

use hourbook_api::{self as api, IssuedToken, NewPersonalToken, NewToken, Page, TokenRecord};
use hourbook_rules::Command;
use hourbook_types::{Holder, Instant, Label, Text, Token};

use crate::{
    ADMINS, Audience, Call, Error, Load, OVERSEERS, PEOPLE, Result, Service, UseCase,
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
        Ok(call.commit(Command::RevokeToken { name: self.name, user: self.user })?.recorded)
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
        let expires_at = call.caller.until.into_iter().chain([expires_at.unwrap_or(usual_expiry(call))]).min();
        issue(call, name, holder, expires_at)
    }
}

impl UseCase for api::RevokeOwnToken {
    const AUDIENCE: Audience = PEOPLE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        Ok(call.commit(Command::RevokeToken { name: self.name, user: Some(login_of(call)?) })?.recorded)
    }
}

fn page_of(call: &Call, only: Option<&Text>) -> Result<Page<TokenRecord>> {
    let state = call.state();
    let mut records = BTreeMap::new();
    for (hash, token) in state.tokens.iter().filter(|(_, token)| only.is_none() || token.user() == only) {
        let Token { name, created_at, expires_at, revoked_at, .. } = token.clone();
        let (role, user, valid) = (token.role(), token.user().cloned(), token.is_valid(call.engine.now()));
        let key = (name.clone(), created_at, *hash);
        records.insert(key, TokenRecord { name, role, user, valid, created_at, expires_at, revoked_at });
    }
    Ok(call.window()?.page_of_all(state.seq, records))
}

fn issue(call: &Call, name: Label, holder: Holder, expires_at: Option<Instant>) -> Result<IssuedToken> {
    let token = new_secret();
    let hash = hash_of(&token);
    let mut issued = IssuedToken { seq: 0, token, name: name.clone(), role: None, user: None, expires_at };
    let command = match holder {
        Holder::Program(role) => Command::CreateToken { name, role: *issued.role.insert(role), hash, expires_at },
        Holder::Person { user, with_roles } => {
            let expires_at = *issued.expires_at.get_or_insert(usual_expiry(call));
            Command::CreatePersonalToken { name, user: issued.user.insert(user).clone(), with_roles, hash, expires_at }
        }
    };
    Ok(IssuedToken { seq: call.commit(command)?.recorded.seq, ..issued })
}

fn usual_expiry(service: &Service) -> Instant {
    service.engine.now().plus_seconds(USUAL_PERSONAL_SECONDS)
}

fn login_of(call: &Call) -> Result<Text> {
    call.caller.user.clone().ok_or_else(|| Error::internal("an operation for people has no person"))
}
