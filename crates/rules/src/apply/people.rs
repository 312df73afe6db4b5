//! Tokens, which stay in the state once they are revoked.

use std::sync::Arc;

use hourbook_types::{Digest, Holder, Instant, Label, Text, Token};

use crate::{entry::Entry, state::State};

pub(super) fn issue_token(
    state: &mut State,
    entry: &Entry,
    hash: &Digest,
    name: &Label,
    holder: Holder,
    (expires_at, made_with): (Option<Instant>, Option<Digest>),
) {
    // Version 1 names the token that another was made with only as the actor, and only if it stands for a role.
    let is_actor = |token: &Token| entry.actor.as_str().strip_prefix("token:") == Some(token.name.as_str());
    let mut valid =
        state.tokens.iter().filter(|(_, token)| token.role().is_some() && token.is_valid(entry.recorded_at));
    let made_with = made_with.or_else(|| valid.find(|(_, token)| is_actor(token)).map(|(hash, _)| *hash));
    let (seq, created_at) = (entry.seq, entry.recorded_at);
    let token = Token { name: name.clone(), holder, seq, made_with, created_at, expires_at, revoked_at: None };
    Arc::make_mut(&mut state.tokens).insert(*hash, token);
}

pub(super) fn revoke_token(state: &mut State, entry: &Entry, name: &Label, user: Option<&Text>) {
    for hash in state.tokens_ended_with(name, user) {
        Arc::make_mut(&mut state.tokens)
            .entry(hash)
            .and_modify(|token| _ = token.revoked_at.get_or_insert(entry.recorded_at));
    }
}
