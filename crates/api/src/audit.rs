//! Checkpoints, their keys, proofs against them, and the auditor's report.

use hourbook_types::{calendar::Day, digest::Digest, name::Text};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TreeSize {
    /// How many entries the checkpoint covers; all, if left out.
    #[param(minimum = 1)]
    pub size: Option<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SignedCheckpoint {
    /// How many entries it covers.
    pub size: u64,
    /// Their RFC 6962 Merkle root.
    pub root: Digest,
    /// A C2SP signed note. Only this is evidence; the other fields repeat it.
    pub note: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct KeptCheckpoint {
    pub size: u64,
    /// Null if the file is damaged.
    pub root: Option<Digest>,
    pub note: String,
    /// Whether the journal still gives that root. If not, it was restored from an older copy, or rewritten.
    pub matches: bool,
    /// If its last entry closed months: the first day left open.
    pub closed_before: Option<Day>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct VerifierKey {
    /// As C2SP's signed notes spell it: NAME+ID+KEY.
    pub key: String,
    /// The entry from which it signed.
    pub since: u64,
    pub current: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rotation {
    pub reason: Text,
}

/// Shows that a line is in the journal, and shows no other line.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct InclusionProof {
    pub entry: u64,
    /// The entry as it is stored, without its newline.
    pub line: String,
    /// The audit path of RFC 6962, from the leaf up.
    pub hashes: Vec<Digest>,
    /// The signed note that it leads to.
    pub checkpoint: String,
}

/// Shows that a later journal begins with an earlier one.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ConsistencyProof {
    pub old_size: u64,
    /// The consistency proof of RFC 6962.
    pub hashes: Vec<Digest>,
    /// The signed note of the later journal.
    pub checkpoint: String,
}

/// An entry is in the period if it was recorded in it, or counts from a day in it.
#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ReportPeriod {
    /// The first day.
    pub from: Option<Day>,
    /// The day after the last.
    pub to: Option<Day>,
}
