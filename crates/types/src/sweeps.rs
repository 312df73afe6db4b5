//! How far the ledger has been held against a cluster's own accounting.

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::calendar::Instant;

/// Every run that sacct shows in this time has been reported to the ledger.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct Swept {
    pub from: Instant,
    pub through: Instant,
}

impl Swept {
    /// Both together. Where a gap lies between them, the other proves nothing about it and is left out.
    pub fn joined(self, other: Self) -> Self {
        let touches = other.from <= self.through && self.from <= other.through;
        if touches { Self { from: self.from.min(other.from), through: self.through.max(other.through) } } else { self }
    }
}
