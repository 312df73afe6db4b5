//! Who may call the service: tokens, and people's roles.

use hourbook_types::{Appointment, CREDIT, Instant, Label, RENEWAL, Role, Text};

use super::{Draft, projects::check_login};
use crate::{entry::EntryKind, refusal::Refusal, state::State};

pub(super) fn create_token(
    state: &State,
    name: &Label,
    user: Option<&Text>,
    expires_at: Option<Instant>,
    now: Instant,
) -> Result<Draft, Refusal> {
    if state.tokens.values().any(|token| token.is_called(name, user) && token.is_valid(now)) {
        return Err(Refusal::Conflict(format!("a token named {name} is in use; revoke it, or choose another name")));
    }
    if expires_at.is_some_and(|expiry| expiry <= now) {
        return Err(Refusal::field("expires", "give a time in the future"));
    }
    Ok(Draft::plain(EntryKind::Token))
}

pub(super) fn create_personal_token(
    state: &State,
    name: &Label,
    user: &Text,
    expires_at: Instant,
    now: Instant,
) -> Result<Draft, Refusal> {
    check_login(user, "user")?;
    create_token(state, name, Some(user), Some(expires_at), now)
}

pub(super) fn revoke_token(state: &State, name: &Label, user: Option<&Text>) -> Result<Option<Draft>, Refusal> {
    let ended = state.tokens_ended_with(name, user);
    if ended.is_empty() {
        return Err(Refusal::Unknown(format!("there is no token {name}; `hourbook token list` shows them")));
    }
    Ok(ended.iter().any(|hash| state.tokens[hash].revoked_at.is_none()).then(|| Draft::plain(EntryKind::Token)))
}

/// Whether anyone has the old login is the use case's to check, since it may be known from runs alone.
pub(super) fn rename_user(state: &State, from: &Text, to: &Text) -> Result<Option<Draft>, Refusal> {
    check_login(to, "to")?;
    let (old, new) = (state.person(from), state.person(to));
    if *old == *to {
        return Ok(None);
    }
    for (login, present) in [(from, &old), (to, &new)] {
        if !present.as_str().eq_ignore_ascii_case(login.as_str()) && (login == from || new != old) {
            return Err(Refusal::Conflict(format!("{login} is an old login of {present}; use that")));
        }
    }
    Ok(Some(Draft::plain(EntryKind::Login)))
}

pub(super) fn appoint(state: &State, user: &Text, role: &Appointment, now: Instant) -> Result<Option<Draft>, Refusal> {
    check_login(user, "user")?;
    match role {
        Appointment::Inspector(top) => _ = state.account(top)?,
        Appointment::Approver(subject) => {
            let policy = state.policies.on(state.today(now));
            let named = policy.projects.resources.keys().chain(policy.qos_on_request()).map(Label::as_str);
            let subjects: Vec<_> = named.chain([CREDIT, RENEWAL]).collect();
            if !subjects.contains(&subject.as_str()) {
                let remedy =
                    format!("nobody can ask for {subject}; an approver decides one of {}", subjects.join(", "));
                return Err(Refusal::field("role", remedy));
            }
        }
        Appointment::Staff(Role::Agent) => return Err(Refusal::field("role", "agent is for a token, not a person")),
        Appointment::Staff(_) | Appointment::Owner => {}
    }
    Ok(state.roles_of(user).all(|held| held != role).then(|| Draft::plain(EntryKind::Role)))
}

pub(super) fn dismiss(state: &State, user: &Text, role: &Appointment) -> Result<Draft, Refusal> {
    if state.roles_of(user).all(|held| held != role) {
        return Err(Refusal::Unknown(format!(
            "{user} does not have the role {role}; `hourbook role list` shows who has"
        )));
    }
    Ok(Draft::plain(EntryKind::Role))
}
