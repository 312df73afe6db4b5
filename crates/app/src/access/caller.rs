//! Who calls. It is worked out anew for each request, so a role or a seat that is taken away is gone at once.

use std::collections::BTreeSet;

use hourbook_api::Binding;
use hourbook_engine::sha256;
use hourbook_rules::State;
use hourbook_types::{Appointment, Digest, Holder, Instant, Role, Text, is_login};

use super::scope::Scope;

/// What a sign-in proved.
#[derive(Debug, Clone, PartialEq)]
pub enum Identity {
    /// This login, with all its roles.
    Person(Text),
    /// The identity provider vouched for the account that a login is bound to.
    Bound(Binding),
    /// MUNGE vouched for this login. Root on any node can have it vouch for anyone, so of a person's roles only `owner` counts.
    OnCluster(Text),
    /// By its hash.
    Token(Digest),
}

impl Identity {
    /// None for a token that is unknown, expired or revoked.
    pub(crate) fn caller(&self, state: &State, now: Instant) -> Option<Caller> {
        Some(match self {
            Self::Person(user) => Caller::person(state, user, true),
            Self::Bound(binding) => Caller::person(state, &binding.user, binding.confirmed),
            Self::OnCluster(user) => Caller::person(state, user, false),
            Self::Token(hash) => {
                let token = state.tokens.get(hash).filter(|token| token.is_valid(now))?;
                let caller = match &token.holder {
                    Holder::Program(role) => Caller::program(Text::fitted(&format!("token:{}", token.name)), *role),
                    Holder::Person { user, with_roles } => Caller::person(state, user, *with_roles),
                };
                Caller { token: Some(*hash), until: token.expires_at, ..caller }
            }
        })
    }
}

#[derive(Debug, Clone)]
pub struct Caller {
    /// As the journal names them.
    pub actor: Text,
    /// Their login. A token that stands for a role has none.
    pub user: Option<Text>,
    pub roles: BTreeSet<Appointment>,
    /// Whether all of a person's roles count, and so pass to a token that they make.
    pub with_roles: bool,
    /// Whether they came by the data folder, and not over the network.
    pub is_at_folder: bool,
    /// The hash of their token. One that they make with it ends with it.
    pub token: Option<Digest>,
    /// When their token expires. One that they make with it may last no longer.
    pub until: Option<Instant>,
    /// Their own, until an audience admits them by a role.
    pub scope: Scope,
}

impl Caller {
    pub(crate) fn program(actor: Text, role: Role) -> Self {
        let roles = [Appointment::Staff(role)].into();
        Self {
            actor,
            user: None,
            roles,
            with_roles: true,
            is_at_folder: false,
            token: None,
            until: None,
            scope: Scope::Everything,
        }
    }

    fn person(state: &State, user: &Text, with_roles: bool) -> Self {
        let user = &state.holder_of(user);
        let roles = state.roles_of(user).filter(|role| with_roles || **role == Appointment::Owner);
        let roles: BTreeSet<_> = roles.cloned().collect();
        let subtrees = roles.iter().filter_map(|role| match role {
            Appointment::Inspector(top) => Some(state.resolve(top).clone()),
            _ => None,
        });
        let scope = Scope::Own { user: user.clone(), subtrees: subtrees.collect() };
        Self {
            actor: user.clone(),
            user: Some(user.clone()),
            roles,
            with_roles,
            is_at_folder: false,
            token: None,
            until: None,
            scope,
        }
    }

    pub fn is(&self, role: Role) -> bool {
        self.roles.contains(&Appointment::Staff(role))
    }
}

pub fn login_name(user: u32) -> Text {
    let name = uzers::get_user_by_uid(user).map(|known| known.name().to_string_lossy().into_owned());
    Text::fitted(&name.unwrap_or_else(|| format!("uid:{user}")))
}

/// Whoever ran this process through `sudo`, if anyone did.
pub fn behind_sudo() -> Option<Text> {
    let is_another = std::env::var("SUDO_UID").map_or(true, |uid| uid != uzers::get_effective_uid().to_string());
    std::env::var("SUDO_USER").ok().filter(|login| is_another && is_login(login))?.parse().ok()
}

/// The person at a command that works on the folder itself.
pub fn operator() -> Text {
    behind_sudo().unwrap_or_else(|| login_name(uzers::get_effective_uid()))
}

/// 256 random bits, so a plain hash of it is safe to publish.
pub fn new_secret() -> String {
    format!("hb_{}", hex::encode(rand::random::<[u8; 32]>()))
}

pub fn hash_of(secret: &str) -> Digest {
    sha256(&[secret.as_bytes()])
}
