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
    expires_at: Option<Instant>,
) {
    let token = Token { name: name.clone(), holder, created_at: entry.recorded_at, expires_at, revoked_at: None };
    Arc::make_mut(&mut state.tokens).insert(*hash, token);
}

pub(super) fn revoke_token(state: &mut State, entry: &Entry, name: &Label, user: Option<&Text>) {
    for token in Arc::make_mut(&mut state.tokens).values_mut().filter(|token| token.is_called(name, user)) {
        token.revoked_at.get_or_insert(entry.recorded_at);
    }
}
