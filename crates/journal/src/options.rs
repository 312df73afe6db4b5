//! What the writer can be told.

use crate::{Error, FRAME_ENTRIES};

/// Settings of the writer. They may differ from one open to the next.
#[derive(Clone, Debug)]
pub struct Options {
    /// Entries in a segment: a positive multiple of 256.
    pub segment_entries: u64,
    /// The free space below which [`crate::Journal::has_room`] says no.
    pub reserve_bytes: u64,
}

impl Default for Options {
    fn default() -> Options {
        Options { segment_entries: 16_384, reserve_bytes: 256 << 20 }
    }
}

impl Options {
    pub(crate) fn check(&self) -> Result<(), Error> {
        match self.segment_entries {
            entries if entries > 0 && entries.is_multiple_of(FRAME_ENTRIES) => Ok(()),
            segment_entries => Err(Error::InvalidOptions { segment_entries }),
        }
    }

    /// How many more entries fit a segment that holds `entries`. One begun under a larger limit ends with its frame.
    pub(crate) fn room_after(&self, entries: u64) -> u64 {
        self.segment_entries.max(entries.next_multiple_of(FRAME_ENTRIES)) - entries
    }
}
