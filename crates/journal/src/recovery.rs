//! Moves whatever follows the head into `set-aside/`. It was never acknowledged, yet it is never deleted.
//!
//! Each step can be interrupted and repeated; at worst the same bytes are set aside twice.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use tracing::warn;

use crate::{
    Error,
    disk::{self, Output},
    layout::{self, Listing},
};

const COPY_BYTES: usize = 1 << 20;

/// Sets aside the segments that an unfinished batch began.
pub fn set_aside_segments(dir: &Path, listing: &Listing, size: u64) -> Result<(), Error> {
    for (&first, forms) in listing.0.range(size + 1..) {
        if forms.sealed {
            set_aside_file(dir, &layout::sealed(dir, first), first, "jsonl.zst")?;
        }
        if forms.plain {
            set_aside_file(dir, &layout::plain(dir, first), first, "jsonl")?;
        }
    }
    // Also when there was none: a start that was killed may have moved one, which a power cut would bring back.
    disk::sync_dir(dir)
}

pub fn set_aside_file(dir: &Path, file: &Path, first: u64, extension: &str) -> Result<(), Error> {
    let kept_in = unused_name(dir, first, extension)?;
    disk::rename(file, &kept_in)?;
    disk::sync_dir(&layout::set_aside(dir))?;
    disk::sync_dir(dir)?;
    warn!(file = %file.display(), kept_in = %kept_in.display(), "set aside a file that is not part of the journal");
    Ok(())
}

/// Sets aside what follows the first `keep_bytes` of `file`, which end with entry `size`.
pub fn set_aside_tail(dir: &Path, file: &Path, keep_bytes: u64, size: u64) -> Result<(), Error> {
    let bytes = fs::metadata(file).map_err(Error::io("read", file))?.len().saturating_sub(keep_bytes);
    if bytes == 0 {
        return Ok(());
    }
    let kept_in = unused_name(dir, size + 1, "jsonl")?;
    let source = File::open(file).map_err(Error::io("open", file))?;
    let copy = Output::create(&kept_in)?;
    let mut buffer = vec![0; COPY_BYTES];
    for offset in (0..bytes).step_by(COPY_BYTES) {
        let chunk = &mut buffer[..(bytes - offset).min(COPY_BYTES as u64) as usize];
        source.read_exact_at(chunk, keep_bytes + offset).map_err(Error::io("read", file))?;
        copy.write_at(offset, chunk)?;
    }
    copy.sync()?;
    disk::sync_dir(&layout::set_aside(dir))?;

    let segment = Output::open(file)?;
    segment.truncate(keep_bytes)?;
    segment.sync()?;
    warn!(file = %file.display(), kept_in = %kept_in.display(), "set aside {bytes} bytes after the head, entry {size}");
    Ok(())
}

/// Batches may fail again and again at the same entry, so the names are counted.
fn unused_name(dir: &Path, first: u64, extension: &str) -> Result<PathBuf, Error> {
    let folder = layout::set_aside(dir);
    disk::create_dir(&folder)?;
    let mut count = 1u64;
    loop {
        let name = layout::numbered(&folder, first, &format!("{count}.{extension}"));
        if !name.try_exists().map_err(Error::io("look for", &name))? {
            return Ok(name);
        }
        count += 1;
    }
}
