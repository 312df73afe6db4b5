//! Reads durable entries, beside a writer or without one.

use std::fmt;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::RwLock;

use crate::{
    Error, FRAME_ENTRIES, Frontier, Hash, Head,
    head::StoredHead,
    layout::{Listing, Span},
    leaf_hash,
    segment::{SegmentIndex, SegmentLines},
    subtrees::Subtrees,
    survey::{self, Depth},
};

/// A cheap handle for reading. One from [`crate::Journal::reader`] follows the writer; one from [`Reader::open`]
/// stays at the head it found.
#[derive(Clone)]
pub struct Reader(Arc<Shared>);

struct Shared {
    dir: PathBuf,
    published: RwLock<Published>,
}

struct Published {
    head: Head,
    /// In order. Unless the journal is empty, the first begins at entry 1.
    segments: Vec<SegmentIndex>,
    /// Over the complete frames, where a writer has checked their hashes against the head.
    subtrees: Subtrees,
}

impl Reader {
    /// Changes nothing and takes no lock, so a writer may be at work in another process. The lines are not checked:
    /// an auditor hashes them and compares with [`Reader::head`].
    pub fn open(dir: &Path) -> Result<Reader, Error> {
        // The head first: every segment it covers exists by then.
        let head = StoredHead::read(dir)?.older;
        let listing = Listing::read(dir)?;
        let segments = listing.spans(head.size).into_iter().map(|span| {
            if listing.forms(span.first).plain { index_plain(dir, span) } else { SegmentIndex::new(span.first) }
        });
        Ok(Reader::new(dir, head, segments.collect(), &[]))
    }

    pub(crate) fn new(dir: &Path, head: Head, segments: Vec<SegmentIndex>, frames: &[Hash]) -> Reader {
        let mut subtrees = Subtrees::default();
        subtrees.extend(frames);
        Reader(Arc::new(Shared { dir: dir.to_owned(), published: RwLock::new(Published { head, segments, subtrees }) }))
    }

    /// Shows a durable batch to all clones. `touched` are the segments it went into, in order.
    pub(crate) fn publish(&self, head: Head, touched: Vec<SegmentIndex>, new_frames: &[Hash]) {
        let mut published = self.0.published.write();
        published.subtrees.extend(new_frames);
        for index in touched {
            published.segments.pop_if(|last| last.first == index.first);
            published.segments.push(index);
        }
        published.head = head;
    }

    pub fn head(&self) -> Head {
        self.0.published.read().head
    }

    /// Entry `seq`, counted from 1, without its newline. Reads one frame.
    pub fn get(&self, seq: u64) -> Result<Vec<u8>, Error> {
        Ok(self.open_segment_at(seq)?.next_line()?.to_vec())
    }

    /// Those of the entries `seqs` that exist now, in order.
    pub fn lines(&self, seqs: RangeInclusive<u64>) -> Lines {
        let last = if seqs.is_empty() { 0 } else { self.head().size.min(*seqs.end()) };
        Lines { reader: self.clone(), next: (*seqs.start()).max(1), last, segment: None }
    }

    /// The root of a tree over just these entries. Beside a writer, and from a frame's first entry, it reads only the
    /// lines after the last whole frame.
    pub fn root_over(&self, seqs: RangeInclusive<u64>) -> Result<Hash, Error> {
        let (first, last) = seqs.into_inner();
        let published = self.0.published.read();
        if first == 0 || last > published.head.size {
            return Err(Error::NoSuchEntry { seq: if first == 0 { 0 } else { last }, size: published.head.size });
        }
        let whole = (first / FRAME_ENTRIES) as usize..(last / FRAME_ENTRIES) as usize;
        let mut tree = published.subtrees.tree_over(if first % FRAME_ENTRIES == 1 { whole } else { 0..0 });
        drop(published);
        let mut rest = self.lines(first + tree.size()..=last);
        while let Some(line) = rest.next_line()? {
            tree.push(leaf_hash(line));
        }
        Ok(tree.root())
    }

    /// Hashes every line up to the head, and names the file and the narrowest range of entries that do not match what
    /// was stored. `None` if everything matches; `Err` if the files could not be read to find out.
    pub fn find_damage(&self) -> Result<Option<Error>, Error> {
        self.damage_at(Depth::EveryLine)
    }

    /// For a caller that has hashed the lines itself and found the head's root. Only the files around them are left to
    /// check, and a sealed one's CRC does that.
    pub fn find_damage_around_lines(&self) -> Result<Option<Error>, Error> {
        self.damage_at(Depth::Checksums)
    }

    fn damage_at(&self, depth: Depth) -> Result<Option<Error>, Error> {
        let (dir, head) = (&self.0.dir, self.head());
        let listing = Listing::read(dir)?;
        let surveyed = survey::survey(dir, &listing, head, depth);
        match surveyed.and_then(|_| survey::check_head_is_current(dir, &listing)) {
            Ok(()) => Ok(None),
            Err(error) if error.is_damage() => Ok(Some(error)),
            Err(error) => Err(error),
        }
    }

    fn open_segment_at(&self, seq: u64) -> Result<SegmentLines, Error> {
        let published = self.0.published.read();
        let (segments, size) = (&published.segments, published.head.size);
        if !(1..=size).contains(&seq) {
            return Err(Error::NoSuchEntry { seq, size });
        }
        let after = segments.partition_point(|segment| segment.first <= seq);
        let index = &segments[after - 1];
        let span = Span { first: index.first, last: segments.get(after).map_or(size, |next| next.first - 1) };
        let known = index.before(seq);
        // The writer must never wait for a reader's disk.
        drop(published);
        SegmentLines::open_at(&self.0.dir, span, seq, known)
    }

    /// The tree over the first `size` entries, to which later ones can be pushed.
    pub fn frontier(&self, size: u64) -> Result<Frontier, Error> {
        Frontier::resume(size, |entries| self.root_over(entries))
    }
}

/// Indexes as far as the file can be read. Whoever reads beyond that meets the error.
fn index_plain(dir: &Path, span: Span) -> SegmentIndex {
    let mut index = SegmentIndex::new(span.first);
    if let Ok(mut lines) = SegmentLines::open(dir, span) {
        while !lines.is_finished() && lines.next_line().is_ok() {
            index.note(lines.position());
        }
    }
    index
}

impl fmt::Debug for Reader {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Reader").field("dir", &self.0.dir).field("head", &self.head()).finish()
    }
}

/// A stream of entries that holds one open file, and the longest line plus a few MiB of memory at most.
pub struct Lines {
    reader: Reader,
    next: u64,
    last: u64,
    segment: Option<SegmentLines>,
}

impl Lines {
    /// Entry `seq`, without its newline. One that is further on in the same sealed segment, or close by, opens no file.
    pub fn line_at(&mut self, seq: u64) -> Result<&[u8], Error> {
        if let Some(segment) = &mut self.segment {
            segment.skip_to_frame_of(seq);
            self.next = segment.position().seq;
        }
        if !(self.next..self.next + FRAME_ENTRIES).contains(&seq) || self.segment.is_none() {
            (self.next, self.segment) = (seq, None);
        }
        while self.next < seq && self.next_line()?.is_some() {}
        let size = self.last;
        self.next_line()?.ok_or(Error::NoSuchEntry { seq, size })
    }

    /// The next entry, without its newline. `None` comes only after the last; one that is lost is an error.
    pub fn next_line(&mut self) -> Result<Option<&[u8]>, Error> {
        if self.next > self.last {
            return Ok(None);
        }
        // Taken out, so that a call after an error tries the same entry afresh and can never skip it.
        let mut segment = match self.segment.take() {
            Some(segment) if !segment.is_finished() => segment,
            _ => self.reader.open_segment_at(self.next)?,
        };
        segment.next_line()?;
        self.next += 1;
        Ok(Some(self.segment.insert(segment).line()))
    }
}
