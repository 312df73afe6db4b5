//! Bearer tokens.

use hourbook_core::{calendar::Instant, name::Label, tokens::Role};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    pub name: Label,
    pub role: Role,
    /// Never, if left out.
    pub expires_at: Option<Instant>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct IssuedToken {
    /// The last entry that the answer reflects.
    pub seq: u64,
    /// Send it as `Authorization: Bearer`. It is shown only this once.
    pub token: String,
    pub name: Label,
    pub role: Role,
    pub expires_at: Option<Instant>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct TokenRecord {
    pub name: Label,
    pub role: Role,
    pub valid: bool,
    pub created_at: Instant,
    pub expires_at: Option<Instant>,
    pub revoked_at: Option<Instant>,
}
