//! Who may call the service. The journal holds each token's hash, never the token.

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::JsonSchema;

use crate::{calendar::Instant, name::Label, words};

words! {
    #[derive(JsonSchema, BorshSerialize, BorshDeserialize)]
    Role { Admin = "admin", Finance = "finance", Inspector = "inspector", Auditor = "auditor", Agent = "agent" }
}

#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Token {
    pub name: Label,
    pub role: Role,
    pub created_at: Instant,
    pub expires_at: Option<Instant>,
    pub revoked_at: Option<Instant>,
}

impl Token {
    pub fn is_valid(&self, now: Instant) -> bool {
        self.revoked_at.is_none() && self.expires_at.is_none_or(|expiry| now < expiry)
    }
}
