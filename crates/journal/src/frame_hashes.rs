//! `HASHES`: the tree hash of every complete frame, in records of fixed size.
//!
//! They spare a start from hashing sealed segments, and show which frame changed. They are derived from the lines, so
//! appends do not sync them and no failure here is fatal.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use tracing::warn;

use crate::{Error, Hash, disk::Output, layout};

/// A hash, then a CRC that tells a damaged record from a damaged frame.
const RECORD_BYTES: usize = 32 + 4;

fn crc(frame: usize, hash: &Hash) -> [u8; 4] {
    let mut crc = crc32fast::Hasher::new();
    crc.update(&(frame as u64).to_le_bytes());
    crc.update(&hash.0);
    crc.finalize().to_le_bytes()
}

/// The records of at most `frames` frames; `None` for one that is damaged.
pub fn read(dir: &Path, frames: usize) -> Vec<Option<Hash>> {
    let mut bytes = Vec::new();
    let limit = (frames * RECORD_BYTES) as u64;
    // What cannot be read is computed again.
    let _ = File::open(layout::frame_hashes(dir)).and_then(|file| file.take(limit).read_to_end(&mut bytes));
    let decode = |(frame, record): (usize, &[u8])| {
        let (hash, stored_crc) = record.split_first_chunk()?;
        Some(Hash(*hash)).filter(|hash| crc(frame, hash) == stored_crc)
    };
    bytes.chunks_exact(RECORD_BYTES).enumerate().map(decode).collect()
}

/// Stores the hashes from index `from` on, and drops any records after them.
pub fn store(dir: &Path, hashes: &[Hash], from: usize) {
    if let Err(error) = try_store(dir, hashes, from) {
        warn!(%error, "frame hashes were not stored; the next start computes them again");
    }
}

fn try_store(dir: &Path, hashes: &[Hash], from: usize) -> Result<(), Error> {
    let mut bytes = Vec::new();
    for (frame, hash) in hashes.iter().enumerate().skip(from) {
        bytes.extend(hash.0);
        bytes.extend(crc(frame, hash));
    }
    let output = Output::open_or_create(&layout::frame_hashes(dir))?;
    output.write_at((from * RECORD_BYTES) as u64, &bytes)?;
    output.truncate((hashes.len() * RECORD_BYTES) as u64)
}
