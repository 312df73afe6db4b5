//! Signed checkpoints, and proofs against them. `docs/journal-format.md` describes both.
//!
//! Checking needs no ledger, and nothing here knows accounting. Entries count from 1, as everywhere in Hourbook.

mod checkpoint;
mod keys;
mod paths;

pub use hourbook_journal::{Hash, Head};

pub use self::{
    checkpoint::Checkpoint,
    keys::{SigningKey, TrustedKeys},
    paths::{check_consistency, check_inclusion, prove_consistency, prove_inclusion},
};

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("it is no verifier key; give the line that `hourbook audit key` prints")]
    NotAKey,
    #[error("it is no signing key")]
    NotASigningKey,
    #[error("it is no signed checkpoint; give all that `hourbook audit checkpoint` printed")]
    NotACheckpoint,
    #[error("it is signed by none of the keys given; `hourbook audit key --all` lists the ledger's earlier keys too")]
    UnknownSigner,
    #[error("its signature is wrong, so it was changed after it was signed")]
    WrongSignature,
    #[error("the proof does not lead from entry {seq} to the root {} of {} entries", head.root, head.size)]
    NotIncluded { seq: u64, head: Head },
    #[error(
        "the proof does not lead from the root {} of {} entries to the root {} of {}",
        old.root, old.size, new.root, new.size
    )]
    NotConsistent { old: Head, new: Head },
}
