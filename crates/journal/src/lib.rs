//! Append-only files of lines under an RFC 6962 Merkle root.
//!
//! One [`Journal`] appends batches; any number of [`Reader`]s, in this process or another, read what is durable. The
//! crate knows bytes, not accounting. `docs/journal-files.md` describes the files.
//!
//! Invariants:
//! - `HEAD` alone says what the journal holds. A batch exists once `HEAD` covers it, and not before.
//! - A line that `HEAD` covers never changes, and is at every moment in a synced file.
//! - Only the `disk` module changes files.

mod active;
pub mod disk;
mod error;
mod frame_hashes;
mod hashed_lines;
mod head;
mod layout;
mod line_buffer;
mod options;
mod reader;
mod recovery;
mod sealed;
mod sealer;
mod segment;
mod subtrees;
mod survey;
mod tree;
mod writer;

#[cfg(feature = "simulation")]
pub use disk::simulation;
pub use error::Error;
pub use hashed_lines::HashedLines;
pub use options::Options;
pub use reader::{Lines, Reader};
pub use tree::{Frontier, Hash, Head, leaf_hash};
pub use writer::Journal;

/// The longest line, without its newline.
pub const MAX_LINE_BYTES: usize = 64 << 20;

/// Entries in a frame, the unit of compression and of stored hashes. A power of two, so that each frame is a complete
/// subtree of the Merkle tree.
pub const FRAME_ENTRIES: u64 = 256;

/// Lowers the priority of this thread, and of those that it starts, below that of the threads that answer requests.
///
/// Each such thread gets the same, so that none falls behind the others. It cannot be undone, so it is not for a pool's.
pub fn give_way() {
    _ = rustix::process::nice(5);
}
