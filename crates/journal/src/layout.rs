//! The names of a journal's files, and which entries each segment holds.

use std::collections::BTreeMap;
use std::fs;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use crate::{Error, FRAME_ENTRIES};

/// Segments are named after their first entry, padded to this width so that the names sort.
const NAME_DIGITS: usize = 12;
pub const MAX_ENTRIES: u64 = 10u64.pow(NAME_DIGITS as u32) - 1;

pub fn head(dir: &Path) -> PathBuf {
    dir.join("HEAD")
}

pub fn frame_hashes(dir: &Path) -> PathBuf {
    dir.join("HASHES")
}

pub fn set_aside(dir: &Path) -> PathBuf {
    dir.join("set-aside")
}

pub fn plain(dir: &Path, first: u64) -> PathBuf {
    numbered(dir, first, "jsonl")
}

pub fn sealed(dir: &Path, first: u64) -> PathBuf {
    numbered(dir, first, "jsonl.zst")
}

/// A seal under way. `*.jsonl*` does not match it.
pub fn sealing(dir: &Path, first: u64) -> PathBuf {
    numbered(dir, first, "sealing")
}

pub fn numbered(dir: &Path, seq: u64, extension: &str) -> PathBuf {
    dir.join(format!("{seq:0NAME_DIGITS$}.{extension}"))
}

/// The entries that a segment must hold: from the one in its name to the one before the next segment's, or to the
/// head. Never empty, and `first` begins a frame.
#[derive(Clone, Copy)]
pub struct Span {
    pub first: u64,
    pub last: u64,
}

impl Span {
    pub fn entries(self) -> RangeInclusive<u64> {
        self.first..=self.last
    }

    pub fn count(self) -> u64 {
        self.last - self.first + 1
    }

    /// The indices, counted over the whole journal, of its complete frames.
    pub fn frames(self) -> Range<usize> {
        frame_of(self.first)..frame_of(self.last + 1)
    }

    /// Its entries that share a frame with `seq`.
    pub fn frame_around(self, seq: u64) -> RangeInclusive<u64> {
        let first = first_of_frame(frame_of(seq));
        first..=self.last.min(first + FRAME_ENTRIES - 1)
    }
}

pub fn frame_of(seq: u64) -> usize {
    ((seq - 1) / FRAME_ENTRIES) as usize
}

pub fn first_of_frame(frame: usize) -> u64 {
    frame as u64 * FRAME_ENTRIES + 1
}

/// The forms in which a segment was found.
#[derive(Clone, Copy, Default)]
pub struct Forms {
    pub plain: bool,
    pub sealed: bool,
}

/// The segments in a folder, by first entry.
pub struct Listing(pub BTreeMap<u64, Forms>);

impl Listing {
    pub fn read(dir: &Path) -> Result<Listing, Error> {
        let mut segments = BTreeMap::<u64, Forms>::new();
        // A pass that runs beside a seal can miss both names of that segment. The next pass then finds the new one.
        for _ in 0..2 {
            for entry in fs::read_dir(dir).map_err(Error::io("list", dir))? {
                let name = entry.map_err(Error::io("list", dir))?.file_name();
                match name.to_str().and_then(parse_name) {
                    Some((first, "jsonl")) => segments.entry(first).or_default().plain = true,
                    Some((first, "jsonl.zst")) => segments.entry(first).or_default().sealed = true,
                    _ => {}
                }
            }
        }
        Ok(Listing(segments))
    }

    /// Divides entries 1 to `size` among the segments. The first span begins at 1 even if its file is lost, so that
    /// the loss shows when it is read.
    pub fn spans(&self, size: u64) -> Vec<Span> {
        let later = self.0.range(2..).map(|(&first, _)| first);
        let firsts: Vec<u64> = [1].into_iter().chain(later).take_while(|&first| first <= size).collect();
        let lasts = firsts.iter().skip(1).map(|next| next - 1).chain([size]);
        firsts.iter().zip(lasts).map(|(&first, last)| Span { first, last }).collect()
    }

    pub fn forms(&self, first: u64) -> Forms {
        self.0.get(&first).copied().unwrap_or_default()
    }
}

fn parse_name(name: &str) -> Option<(u64, &str)> {
    let (digits, extension) = name.split_once('.')?;
    let first: u64 = digits.parse().ok()?;
    let is_ours = digits.len() == NAME_DIGITS && !digits.starts_with('+') && first % FRAME_ENTRIES == 1;
    is_ours.then_some((first, extension))
}
