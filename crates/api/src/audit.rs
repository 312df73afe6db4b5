//! Checkpoints, their keys, proofs against them, and the auditor's report.

use hourbook_reports::interventions::Intervention;
use hourbook_types::{Day, Digest, Text};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    answers::{Page, Stated},
    operation::operations,
};

operations! {
    tag = "audit";

    /// A signed checkpoint of the journal, as it is or at any earlier size.
    GetCheckpoint {
        /// How many entries the checkpoint covers; all, if left out.
        param size: Option<u64>,
    } -> SignedCheckpoint = get("/v1/audit/checkpoint").errors(&[Conflict]);

    /// The checkpoints that were kept, each hour and at each close and change of key. The newest come first.
    ListCheckpoints {} -> Page<KeptCheckpoint> = get("/v1/audit/checkpoints").paged();

    /// The public keys that verify checkpoints, the oldest first.
    ListKeys {} -> Page<VerifierKey> = get("/v1/audit/keys").paged().errors(&[Conflict]);

    /// Replaces the signing key. Each request makes a new one, so a repeat with the same idempotency key is refused.
    RotateKey { body rotation: Rotation } -> Stated<VerifierKey> = post("/v1/audit/keys").dry_run();

    /// Every manual, backdated or overriding entry and policy change, in order. It is read from the journal, not the views.
    ListInterventions {
        /// The first day. An entry is in the period if it was recorded in it, or counts from a day in it.
        param from: Option<Day>,
        /// The day after the last.
        param to: Option<Day>,
    } -> Page<Intervention> = get("/v1/audit/report").paged();

    /// An entry, with the proof that a checkpoint covers it. A researcher gets only those that concern nobody else.
    ProveInclusion {
        path seq: u64,
        /// How many entries the checkpoint covers; all, if left out.
        param size: Option<u64>,
    } -> InclusionProof = get("/v1/audit/inclusion/{seq}").errors(&[NotFound, Conflict]);

    /// The proof that the journal still begins with the `seq` entries of an earlier checkpoint.
    ProveConsistency {
        path seq: u64,
        /// How many entries the checkpoint covers; all, if left out.
        param size: Option<u64>,
    } -> ConsistencyProof = get("/v1/audit/consistency/{seq}").errors(&[NotFound, Conflict]);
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
