//! Who may call the service. The journal holds each token's hash, never the token.

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::JsonSchema;

use crate::{
    calendar::Instant,
    digest::Digest,
    name::{Label, Text},
    words,
};

words! {
    #[derive(JsonSchema, BorshSerialize, BorshDeserialize)]
    Role { Admin = "admin", Finance = "finance", Inspector = "inspector", Auditor = "auditor", Agent = "agent" }
}

#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub enum Holder {
    Program(Role),
    /// It may do what they may at the moment of each request.
    Person {
        user: Text,
        with_roles: bool,
    },
}

#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Token {
    pub name: Label,
    pub holder: Holder,
    /// The entry that issued it.
    pub seq: u64,
    /// The hash of the token that it was made with.
    pub made_with: Option<Digest>,
    pub created_at: Instant,
    pub expires_at: Option<Instant>,
    pub revoked_at: Option<Instant>,
}

impl Token {
    pub fn role(&self) -> Option<Role> {
        if let Holder::Program(role) = self.holder { Some(role) } else { None }
    }

    pub fn user(&self) -> Option<&Text> {
        if let Holder::Person { user, .. } = &self.holder { Some(user) } else { None }
    }

    /// Each person has names of their own.
    pub fn is_called(&self, name: &Label, user: Option<&Text>) -> bool {
        self.name == *name && self.user() == user
    }

    pub fn is_valid(&self, now: Instant) -> bool {
        self.revoked_at.is_none() && self.expires_at.is_none_or(|expiry| now < expiry)
    }
}
