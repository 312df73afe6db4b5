use std::{io, path::PathBuf};

use hourbook_rules::Refusal;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "there is no ledger in {0}; name its folder with --data or its service with --server, or make one with `hourbook init`"
    )]
    NoLedger(PathBuf),
    #[error("{0} holds a ledger already, which was left as it is; choose another folder")]
    AlreadyBegun(PathBuf),
    #[error("another hourbook process is using {0}")]
    InUse(PathBuf),
    #[error("{path} cannot be restored: {cause}; nothing was made, so try another backup")]
    BadBackup { path: PathBuf, cause: String },
    #[error("{path}: {cause}")]
    Io { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Journal(#[from] hourbook_journal::Error),
    #[error("entry {seq} cannot be read: {cause}; run `hourbook audit verify`, or use the release that wrote it")]
    Unreadable { seq: u64, cause: String },
    #[error(
        "entry {seq} is of version {found} of the rules, and this release knows them only up to {known}; use the release \
         that wrote it, or a later one"
    )]
    NewerRules { seq: u64, found: u8, known: u8 },
    /// Mended by a rebuild from the journal, so callers see it only if that fails too.
    #[error("the views cannot be read or written: {0}")]
    Views(String),
    #[error("the disk is nearly full, so nothing was written; free some space and try again")]
    DiskFull,
    #[error("{0}")]
    Clock(crate::ClockDoubt),
    #[error("nothing was written, since the journal topic must have it first: {0}")]
    Unrelayed(String),
    #[error(
        "Kafka did not say whether the journal topic has it ({0}); send it again with the same idempotency key, or look \
         in `hourbook entries` first"
    )]
    InDoubt(String),
    #[error("nothing was written, since the batch before it failed")]
    ChainBroken,
    #[error("the ledger has stopped; its log says why")]
    Stopped,
    #[error(transparent)]
    Refused(#[from] Refusal),
}

impl Error {
    pub(crate) fn at(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Io { path: path.into(), cause }
    }

    pub(crate) fn views(cause: impl ToString) -> Self {
        Self::Views(cause.to_string())
    }
}
