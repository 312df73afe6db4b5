//! Bearer tokens.

use hourbook_types::{Instant, Label, Role, Text};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    answers::{Page, Recorded},
    operation::operations,
};

operations! {
    tag = "tokens";

    /// Every token ever issued, in order of name.
    ListTokens {} -> Page<TokenRecord> = get("/v1/tokens").paged();

    /// Issues a token, which lasts no longer than one that it is made with. Only its hash is kept, so a repeat is refused.
    CreateToken { body new: NewToken } -> IssuedToken = post("/v1/tokens").dry_run();

    /// Revokes a token at once, and all that were made with it.
    RevokeToken {
        path name: Label,
        /// For a personal token.
        param user: Option<Text>,
    } -> Revoked = delete("/v1/tokens/{name}").dry_run().errors(&[NotFound]);

    /// The caller's personal tokens, in order of name.
    ListOwnTokens {} -> Page<TokenRecord> = get("/v1/me/tokens").paged();

    /// Issues the caller a personal token. One that is made with a token lasts no longer than that does.
    CreateOwnToken { body new: NewPersonalToken } -> IssuedToken = post("/v1/me/tokens").dry_run();

    /// Revokes one of the caller's personal tokens, at once.
    RevokeOwnToken { path name: Label } -> Revoked = delete("/v1/me/tokens/{name}").dry_run().errors(&[NotFound]);

    /// Turns on the tokens of a restored backup. Only an admin at the ledger's folder may.
    ConfirmTokens {} -> TokensConfirmed = post("/v1/confirmations/tokens").dry_run();
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Revoked {
    #[serde(flatten)]
    pub recorded: Recorded,
    /// Those that were made with it, and ended with it.
    #[serde(default)]
    pub also: Vec<TokenRecord>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct TokensConfirmed {
    /// The last entry that the answer reflects.
    pub seq: u64,
    pub dry_run: bool,
    /// Those that work again.
    pub items: Vec<TokenRecord>,
}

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

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct IssuedToken {
    /// The last entry that the answer reflects.
    pub seq: u64,
    /// Send it as `Authorization: Bearer`. It is shown only this once, and is empty after a dry run.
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
