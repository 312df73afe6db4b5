//! The plain segment that is being appended to.

use std::path::Path;

use crate::{
    Error,
    disk::{self, Output},
    layout,
    segment::{Position, SegmentIndex},
};

pub struct ActiveSegment {
    output: Output,
    pub index: SegmentIndex,
    pub next: Position,
}

impl ActiveSegment {
    pub fn create(dir: &Path, first: u64) -> Result<ActiveSegment, Error> {
        let output = Output::create(&layout::plain(dir, first))?;
        disk::sync_dir(dir)?;
        Ok(ActiveSegment { output, index: SegmentIndex::new(first), next: Position { seq: first, offset: 0 } })
    }

    pub fn resume(file: &Path, index: SegmentIndex, next: Position) -> Result<ActiveSegment, Error> {
        Ok(ActiveSegment { output: Output::open(file)?, index, next })
    }

    /// Writes `lines`, with which `bytes` begins, and returns the rest of `bytes`.
    pub fn write_and_sync<'a>(&mut self, bytes: &'a [u8], lines: &[&[u8]]) -> Result<&'a [u8], Error> {
        let start = self.next.offset;
        for line in lines {
            self.next = self.next.after(line);
            self.index.note(self.next);
        }
        let (own, rest) = bytes.split_at((self.next.offset - start) as usize);
        self.output.write_at(start, own)?;
        self.output.sync()?;
        Ok(rest)
    }
}
