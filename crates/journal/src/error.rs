//! What can go wrong, where, and what to do about it.

use std::io;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

/// A failure of the journal. Entries are counted from 1.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {}: {source}; check the disk, its free space and the permissions", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },

    /// `entries` is the narrowest range known to hold the first damage.
    #[error("the journal is damaged in {}, at {}: {cause}; restore it from a backup", file.display(), name(entries))]
    Damaged { file: PathBuf, entries: RangeInclusive<u64>, cause: String },

    #[error(
        "the journal lacks {}: neither {} nor its sealed form (.zst) exists; restore it from a backup",
        name(entries),
        file.display()
    )]
    Missing { file: PathBuf, entries: RangeInclusive<u64> },

    #[error("{} does not exist; check that this is a journal's folder, or restore it from a backup", file.display())]
    MissingHead { file: PathBuf },

    #[error("{} cannot be trusted: {cause}; restore the journal from a backup", file.display())]
    DamagedHead { file: PathBuf, cause: String },

    #[error("{} is of format {format}, which this version cannot read; use a newer version", file.display())]
    UnknownFormat { file: PathBuf, format: u32 },

    #[error("{} already holds a journal; open it, or choose an empty folder", dir.display())]
    Exists { dir: PathBuf },

    #[error("there is no entry {seq}: entries count from 1, and the journal holds {size}")]
    NoSuchEntry { seq: u64, size: u64 },

    #[error("line {line} of the batch {cause}; nothing of the batch was written")]
    InvalidBatch { line: usize, cause: String },

    #[error("a segment cannot hold {segment_entries} entries; choose a positive multiple of 256")]
    InvalidOptions { segment_entries: u64 },

    #[error("the journal in {} takes no more entries after a failed append; restart to recover it", dir.display())]
    Stopped { dir: PathBuf },
}

impl Error {
    /// For `map_err`: says what was being done to which file.
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
        move |source| Error::Io { action, path: path.to_owned(), source }
    }

    pub(crate) fn damaged(file: &Path, entries: RangeInclusive<u64>, cause: impl Into<String>) -> Error {
        Error::Damaged { file: file.to_owned(), entries, cause: cause.into() }
    }

    /// Whether the files are wrong, as opposed to out of reach or wrongly used.
    pub fn is_damage(&self) -> bool {
        matches!(
            self,
            Error::Damaged { .. } | Error::Missing { .. } | Error::MissingHead { .. } | Error::DamagedHead { .. }
        )
    }
}

fn name(entries: &RangeInclusive<u64>) -> String {
    match (entries.start(), entries.end()) {
        (first, last) if first == last => format!("entry {first}"),
        (first, last) => format!("entries {first} to {last}"),
    }
}
