//! The versions of the rules. Each entry is decided by the version of its time, and an upgrade restates no earlier day.

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_types::Offsets;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The newest version of the rules that this program knows.
pub const NEWEST: u8 = 2;

/// What a ledger goes by from its first entry, or from an upgrade.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct Rules {
    pub version: u8,
    /// Of the ledger's zone.
    pub offsets: Offsets,
}
