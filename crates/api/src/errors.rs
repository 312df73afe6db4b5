//! What a refused or failed request is answered with.

use hourbook_types::words;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

words! {
    /// The kind of an error, for programs to act on. Later releases may add to these, and change none.
    ErrorCode {
        BadRequest = "bad_request",
        Unauthenticated = "unauthenticated",
        Forbidden = "forbidden",
        UnknownAccount = "unknown_account",
        NotFound = "not_found",
        WrongMethod = "wrong_method",
        /// The request is sound, but the ledger's state forbids it.
        Conflict = "conflict",
        IdempotencyKeyReused = "idempotency_key_reused",
        /// This is a follower, a restored copy or a writer that was replaced.
        ReadOnly = "read_only",
        TooLarge = "too_large",
        WrongMediaType = "wrong_media_type",
        /// `field` names it.
        InvalidField = "invalid_field",
        InvalidPolicy = "invalid_policy",
        /// A file, a run or a body cannot be taken.
        InvalidInput = "invalid_input",
        TooManyRequests = "too_many_requests",
        DiskFull = "disk_full",
        Unavailable = "unavailable",
        Internal = "internal",
    }
}

impl ErrorCode {
    pub fn status(self) -> u16 {
        match self {
            Self::BadRequest => 400,
            Self::Unauthenticated => 401,
            Self::Forbidden => 403,
            Self::UnknownAccount | Self::NotFound => 404,
            Self::WrongMethod => 405,
            Self::Conflict | Self::IdempotencyKeyReused | Self::ReadOnly => 409,
            Self::TooLarge => 413,
            Self::WrongMediaType => 415,
            Self::InvalidField | Self::InvalidPolicy | Self::InvalidInput => 422,
            Self::TooManyRequests => 429,
            Self::Internal => 500,
            Self::Unavailable => 503,
            Self::DiskFull => 507,
        }
    }
}

/// An error, after RFC 9457.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    #[serde(rename = "type")]
    pub kind: String,
    pub title: String,
    pub status: u16,
    // Text, so that a client can show the detail of a code that it does not know.
    #[serde(default)]
    #[schema(value_type = ErrorCode, required)]
    pub code: String,
    /// What was wrong, where, and what to do. Its wording may change.
    pub detail: String,
    /// The field or parameter at fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
}
