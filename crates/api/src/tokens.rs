//! Bearer tokens.

use hourbook_types::{
    calendar::Instant,
    name::{Label, Text},
    tokens::Role,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

/// Give `role` or `user`.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    pub name: Label,
    pub role: Option<Role>,
    /// Makes it this person's, with whatever they may do at the time of each request.
    pub user: Option<Text>,
    /// If left out, never for a role and in 90 days for a person.
    pub expires_at: Option<Instant>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPersonalToken {
    pub name: Label,
    /// In 90 days if left out, and in 366 at most.
    pub expires_at: Option<Instant>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Whose {
    /// For a personal token.
    pub user: Option<Text>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct IssuedToken {
    /// The last entry that the answer reflects.
    pub seq: u64,
    /// Send it as `Authorization: Bearer`. It is shown only this once.
    pub token: String,
    pub name: Label,
    pub role: Option<Role>,
    pub user: Option<Text>,
    pub expires_at: Option<Instant>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct TokenRecord {
    pub name: Label,
    /// Null for a personal token.
    pub role: Option<Role>,
    pub user: Option<Text>,
    pub valid: bool,
    pub created_at: Instant,
    pub expires_at: Option<Instant>,
    pub revoked_at: Option<Instant>,
}
