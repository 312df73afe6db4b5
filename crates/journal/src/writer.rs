//! The single writer: opens a journal, appends batches, and hands full segments to the sealer.

use std::path::{Path, PathBuf};
use std::{fmt, thread};

use tracing::info;

use crate::{
    Error, Hash, HashedLines, Head, MAX_LINE_BYTES, Options, Reader,
    active::ActiveSegment,
    disk, frame_hashes,
    head::{HeadFile, StoredHead},
    layout::{self, Listing, Span},
    recovery,
    sealer::Sealer,
    segment::{Position, SegmentIndex},
    survey::{self, Depth, Survey},
    tree::FrameTree,
};

/// A smaller batch is hashed in about the time it takes to start a thread.
const PARALLEL_HASH_BYTES: usize = 128 << 10;

/// The writer of a journal. The caller holds the folder's lock, so that there is only one.
pub struct Journal {
    dir: PathBuf,
    options: Options,
    head_file: HeadFile,
    tree: FrameTree,
    /// `None` between a full segment and the next entry.
    active: Option<ActiveSegment>,
    reader: Reader,
    sealer: Sealer,
    /// After a failed write or sync, nobody knows what the disk holds until it is read again.
    stopped: bool,
}

/// What a batch did to the segments.
#[derive(Default)]
struct Written {
    touched: Vec<SegmentIndex>,
    filled: Vec<Span>,
}

impl Journal {
    /// Makes an empty journal, and the folder if need be. Refuses a folder that holds a journal with entries.
    pub fn create(dir: &Path, options: Options) -> Result<Journal, Error> {
        options.check()?;
        disk::create_dir(dir)?;
        match StoredHead::read_durable(dir) {
            Ok(stored) if stored.newer.size == 0 => {}
            Err(Error::MissingHead { .. }) if Listing::read(dir)?.0.is_empty() => HeadFile::create(dir)?,
            Ok(_) | Err(Error::MissingHead { .. }) => return Err(Error::Exists { dir: dir.to_owned() }),
            Err(error) => return Err(error),
        }
        Journal::open(dir, options)
    }

    /// Checks the journal up to its head, and sets aside whatever follows. A damaged journal is left untouched.
    pub fn open(dir: &Path, options: Options) -> Result<Journal, Error> {
        options.check()?;
        let stored = StoredHead::read_durable(dir)?;
        let head = stored.newer;
        let listing = Listing::read(dir)?;
        let Survey { tree, segments, stored_frames } = survey::survey(dir, &listing, head, Depth::Checksums)?;
        survey::check_head_is_current(dir, &listing)?;

        let head_file = HeadFile::recover(dir, &stored)?;
        recovery::set_aside_segments(dir, &listing, head.size)?;
        if stored_frames < tree.frames().len() {
            info!(frames = tree.frames().len() - stored_frames, "storing frame hashes again, computed from the lines");
        }
        frame_hashes::store(dir, tree.frames(), stored_frames);

        let indexes = segments.iter().map(|segment| segment.index.clone()).collect();
        let reader = Reader::new(dir, head, indexes, tree.frames());
        let sealer = Sealer::start(dir)?;
        let mut journal =
            Journal { dir: dir.to_owned(), options, head_file, tree, active: None, reader, sealer, stopped: false };
        for segment in segments {
            if let Some(bytes) = segment.plain_bytes {
                journal.resume_plain(&listing, segment.span, segment.index, bytes)?;
            }
        }
        Ok(journal)
    }

    /// Takes up a plain segment where the last writer left it: to be sealed, or to be appended to.
    fn resume_plain(&mut self, listing: &Listing, span: Span, index: SegmentIndex, bytes: u64) -> Result<(), Error> {
        let (dir, file) = (&self.dir, layout::plain(&self.dir, span.first));
        recovery::set_aside_tail(dir, &file, bytes, span.last)?;
        if span.last < self.head().size || self.options.room_after(span.count()) == 0 {
            self.seal(span);
            return Ok(());
        }
        if listing.forms(span.first).sealed {
            // It would pass for the whole segment while the plain file grows.
            recovery::set_aside_file(dir, &layout::sealed(dir, span.first), span.first, "jsonl.zst")?;
        }
        let next = Position { seq: span.last + 1, offset: bytes };
        self.active = Some(ActiveSegment::resume(&file, index, next)?);
        Ok(())
    }

    pub fn head(&self) -> Head {
        self.reader.head()
    }

    /// Appends whole lines, each ending in `\n`: all of them or none. Syncs the segment, then `HEAD`, and then
    /// publishes to readers.
    ///
    /// After any failure every further append is refused. Whether a batch that failed on the disk is in the journal
    /// shows at the next open.
    pub fn append(&mut self, lines: &[u8]) -> Result<Head, Error> {
        self.append_with(lines, None)
    }

    /// As [`Journal::append`].
    pub fn append_hashed(&mut self, lines: &HashedLines) -> Result<Head, Error> {
        self.append_with(&lines.bytes, Some(&lines.leaves))
    }

    fn append_with(&mut self, lines: &[u8], leaves: Option<&[Hash]>) -> Result<Head, Error> {
        if self.stopped {
            return Err(Error::Stopped { dir: self.dir.clone() });
        }
        self.stopped = true;
        let split = split_lines(lines)?;
        assert!(leaves.is_none_or(|leaves| leaves.len() == split.len()), "a line holds no newline");
        if !split.is_empty() {
            self.commit(lines, &split, leaves)?;
        }
        self.stopped = false;
        Ok(self.head())
    }

    fn commit(&mut self, bytes: &[u8], lines: &[&[u8]], leaves: Option<&[Hash]>) -> Result<(), Error> {
        let mut tree = std::mem::take(&mut self.tree);
        let frames_before = tree.frames().len();
        let mut hash = || match leaves {
            Some(leaves) => lines.iter().zip(leaves).for_each(|(line, leaf)| tree.push_hashed(line, *leaf)),
            None => lines.iter().for_each(|line| tree.push_line(line)),
        };
        let (written, hashed) = thread::scope(|scope| {
            let hashed =
                bytes.len() >= PARALLEL_HASH_BYTES && thread::Builder::new().spawn_scoped(scope, &mut hash).is_ok();
            (self.write_and_sync(bytes, lines), hashed)
        });
        if !hashed {
            hash();
        }
        self.tree = tree;

        let (written, head) = (written?, self.tree.head());
        self.head_file.write(head)?;
        self.reader.publish(head, written.touched, &self.tree.frames()[frames_before..]);
        if self.tree.frames().len() > frames_before {
            frame_hashes::store(&self.dir, self.tree.frames(), frames_before);
        }
        for span in written.filled {
            self.seal(span);
        }
        Ok(())
    }

    fn seal(&mut self, span: Span) {
        self.sealer.submit(span, &self.tree);
        // Dropping the sealer waits for it, so that a seed gives one order of steps.
        #[cfg(feature = "simulation")]
        if crate::simulation::disk_of(&self.dir).is_some() {
            self.sealer = Sealer::start(&self.dir).expect("a test can start a thread");
        }
    }

    fn write_and_sync(&mut self, mut bytes: &[u8], mut lines: &[&[u8]]) -> Result<Written, Error> {
        let mut written = Written::default();
        let mut seq = self.head().size + 1;
        while !lines.is_empty() {
            let mut segment = match self.active.take() {
                Some(segment) => segment,
                None => ActiveSegment::create(&self.dir, seq)?,
            };
            let first = segment.index.first;
            let room = self.options.room_after(seq - first);
            let fitting;
            (fitting, lines) = lines.split_at(room.min(lines.len() as u64) as usize);
            bytes = segment.write_and_sync(bytes, fitting)?;
            seq = segment.next.seq;
            written.touched.push(segment.index.clone());
            if fitting.len() as u64 == room {
                written.filled.push(Span { first, last: seq - 1 });
            } else {
                self.active = Some(segment);
            }
        }
        Ok(written)
    }

    /// Whether the free space is at least the reserve. [`Journal::append`] does not ask: the caller decides what may
    /// still be written.
    pub fn has_room(&self) -> Result<bool, Error> {
        Ok(disk::free_bytes(&self.dir)? >= self.options.reserve_bytes)
    }

    /// A reader that sees each batch once it is durable.
    pub fn reader(&self) -> Reader {
        self.reader.clone()
    }

    /// Waits for the seals under way, as dropping does. Every acknowledged entry is durable without it, so a failed
    /// seal is logged and is no error.
    pub fn close(self) -> Result<(), Error> {
        drop(self.sealer);
        Ok(())
    }
}

impl fmt::Debug for Journal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Journal").field("dir", &self.dir).field("head", &self.head()).finish()
    }
}

/// The lines of a batch, without their newlines.
fn split_lines(bytes: &[u8]) -> Result<Vec<&[u8]>, Error> {
    let mut lines = Vec::new();
    let mut start = 0;
    for newline in memchr::memchr_iter(b'\n', bytes) {
        if newline - start > MAX_LINE_BYTES {
            let cause = format!("has {} bytes, more than the limit of {MAX_LINE_BYTES}", newline - start);
            return Err(Error::InvalidBatch { line: lines.len() + 1, cause });
        }
        lines.push(&bytes[start..newline]);
        start = newline + 1;
    }
    if start < bytes.len() {
        return Err(Error::InvalidBatch { line: lines.len() + 1, cause: "does not end in a newline".into() });
    }
    Ok(lines)
}
