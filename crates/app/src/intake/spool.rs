//! Rows that wait in a nameless file, already parsed, to be booked later or in a better order.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Write},
    ops::Range,
    os::unix::fs::FileExt,
    path::Path,
};

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_slurm::{Rejected, Row};
use hourbook_types::{DAY_SECONDS, RunRecord};

use crate::{Error, Result};

const BUFFER_BYTES: usize = 16 << 10;
/// The views keep the pages of so many runs in memory, in whatever order they come.
const ROWS_IN_ANY_ORDER: u64 = 20_000;
/// A dump in order of job id or of end has few runs that were submitted so long before its latest.
const DAYS_BEHIND: i64 = 31;

#[derive(Default)]
struct Heap {
    spooled: Vec<Range<u64>>,
    latest: Vec<u8>,
}

/// Gives rows back heap by heap, each in the order they came.
pub(super) struct Spool {
    file: File,
    bytes: u64,
    heaps: BTreeMap<i64, Heap>,
    pub rows: u64,
}

fn failed(cause: io::Error) -> Error {
    Error::internal(format!("the import's rows could not be kept in the ledger's scratch folder: {cause}"))
}

impl Spool {
    pub fn new(folder: &Path) -> Result<Self> {
        Ok(Self { file: tempfile::tempfile_in(folder).map_err(failed)?, bytes: 0, heaps: BTreeMap::new(), rows: 0 })
    }

    pub fn push(&mut self, heap: i64, line: u64, row: &Row) -> Result<()> {
        let Heap { spooled, latest } = self.heaps.entry(heap).or_default();
        match row {
            Row::Report(report) => (line, true, report).serialize(latest),
            Row::Rejected(Rejected { cause, bytes }) => (line, false, cause, bytes).serialize(latest),
            Row::NotARun => return Ok(()),
        }
        .map_err(failed)?;
        self.rows += 1;
        if latest.len() >= BUFFER_BYTES {
            self.file.write_all(latest).map_err(failed)?;
            spooled.push(self.bytes..self.bytes + latest.len() as u64);
            self.bytes += std::mem::take(latest).len() as u64;
        }
        Ok(())
    }

    pub fn drain(self, mut each: impl FnMut(u64, Row) -> Result<()>) -> Result<()> {
        let mut take = |mut bytes: &[u8]| {
            while !bytes.is_empty() {
                let (line, row) = decode(&mut bytes).map_err(failed)?;
                each(line, row)?;
            }
            Ok(())
        };
        let mut bytes = Vec::new();
        self.heaps.into_values().try_for_each(|Heap { spooled, latest }| {
            for part in spooled {
                bytes.resize((part.end - part.start) as usize, 0);
                self.file.read_exact_at(&mut bytes, part.start).map_err(failed)?;
                take(&bytes)?;
            }
            take(&latest)
        })
    }
}

fn decode(bytes: &mut &[u8]) -> io::Result<(u64, Row)> {
    let (line, is_report) = BorshDeserialize::deserialize(bytes)?;
    if is_report {
        return Ok((line, Row::Report(RunRecord::deserialize(bytes)?)));
    }
    let (cause, bytes) = BorshDeserialize::deserialize(bytes)?;
    Ok((line, Row::Rejected(Rejected { cause, bytes })))
}

/// Holds back the runs that come far out of their time, as in a dump that is sorted by user. Each would otherwise have
/// a page of the views read and written again. Two rows of one run keep their order.
pub(super) struct Sorter {
    pub held_back: Spool,
    rows: u64,
    latest_day: i64,
    is_out_of_order: bool,
}

impl Sorter {
    pub fn new(folder: &Path) -> Result<Self> {
        Ok(Self { held_back: Spool::new(folder)?, rows: 0, latest_day: 0, is_out_of_order: false })
    }

    /// Whether it has kept the row.
    pub fn holds_back(&mut self, line: u64, row: &Row) -> Result<bool> {
        let Row::Report(report) = row else { return Ok(false) };
        let day = report.submit.epoch_seconds() / DAY_SECONDS;
        (self.rows, self.latest_day) = (self.rows + 1, self.latest_day.max(day));
        self.is_out_of_order |= self.held_back.rows > self.rows / 4;
        let is_held = self.is_out_of_order || self.rows > ROWS_IN_ANY_ORDER && day < self.latest_day - DAYS_BEHIND;
        if is_held { self.held_back.push(day, line, row).map(|()| true) } else { Ok(false) }
    }
}
