//! Reads the lines of one segment, in whichever form it has. An open file stays readable when a seal removes it.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::{
    Error, FRAME_ENTRIES, Hash,
    layout::{self, Span, first_of_frame, frame_of},
    line_buffer::LineBuffer,
    sealed::SealedFile,
};

const PLAIN_CHUNK_BYTES: u64 = 64 << 10;
/// Far more than a usual frame, whose checksum is therefore checked before any of its lines is handed out.
const SEALED_CHUNK_BYTES: u64 = 4 << 20;

/// Where an entry begins in a plain segment.
#[derive(Clone, Copy)]
pub struct Position {
    pub seq: u64,
    pub offset: u64,
}

impl Position {
    pub fn after(self, line: &[u8]) -> Position {
        Position { seq: self.seq + 1, offset: self.offset + line.len() as u64 + 1 }
    }
}

pub struct SegmentLines {
    path: PathBuf,
    span: Span,
    sealed: Option<SealedFile>,
    buffer: LineBuffer,
    /// The offset has a meaning only in a plain segment.
    next: Position,
}

impl SegmentLines {
    pub fn open(dir: &Path, span: Span) -> Result<SegmentLines, Error> {
        Self::open_at(dir, span, span.first, Position { seq: span.first, offset: 0 })
    }

    /// Opens so that `seq` is read next. `known` is a position at or before it.
    pub fn open_at(dir: &Path, span: Span, seq: u64, known: Position) -> Result<SegmentLines, Error> {
        // Plain first: it wins where both exist, and a seal removes it only once the other is in place.
        let (plain, sealed) = (layout::plain(dir, span.first), layout::sealed(dir, span.first));
        let mut lines = if let Some(mut file) = open_if_present(&plain)? {
            file.seek(SeekFrom::Start(known.offset)).map_err(Error::io("read", &plain))?;
            let buffer = LineBuffer::new(file, PLAIN_CHUNK_BYTES);
            SegmentLines { path: plain, span, sealed: None, buffer, next: known }
        } else if let Some(file) = open_if_present(&sealed)? {
            Self::sealed(sealed, file, span, frame_of(seq))?
        } else {
            return Err(Error::Missing { file: plain, entries: span.entries() });
        };
        while lines.next.seq < seq {
            lines.next_line()?;
        }
        Ok(lines)
    }

    /// Opens a sealed file that does not have its final name yet.
    pub fn open_draft(path: &Path, span: Span) -> Result<SegmentLines, Error> {
        let file = File::open(path).map_err(Error::io("open", path))?;
        Self::sealed(path.into(), file, span, frame_of(span.first))
    }

    fn sealed(path: PathBuf, file: File, span: Span, frame: usize) -> Result<SegmentLines, Error> {
        let sealed = Some(SealedFile::new(file).map_err(|error| read_error(&path, span.entries(), error))?);
        let next = Position { seq: first_of_frame(frame), offset: 0 };
        Ok(SegmentLines { path, span, sealed, buffer: LineBuffer::new(io::empty(), SEALED_CHUNK_BYTES), next })
    }

    /// Passes over the frames before that of `seq` without reading them, if this is a sealed segment that has it.
    pub fn skip_to_frame_of(&mut self, seq: u64) {
        if self.sealed.is_some() && (self.next.seq..=self.span.last).contains(&seq) {
            self.next = Position { seq: first_of_frame(frame_of(seq)).max(self.next.seq), offset: 0 };
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn position(&self) -> Position {
        self.next
    }

    pub fn is_finished(&self) -> bool {
        self.next.seq > self.span.last
    }

    /// How many entries the file says it has, if it is sealed.
    pub fn sealed_entries(&self) -> Option<u64> {
        self.sealed.as_ref().map(SealedFile::entries)
    }

    /// Whether the file is sealed, and unchanged since it was sealed with these frame hashes.
    pub fn is_sealed_with(&self, hashes: &[Hash]) -> Result<bool, Error> {
        let Some(sealed) = &self.sealed else { return Ok(false) };
        sealed.matches(self.span, hashes).map_err(|error| read_error(&self.path, self.span.entries(), error))
    }

    /// Whether bytes follow the last line read.
    pub fn has_more(&mut self) -> Result<bool, Error> {
        Ok(!self.buffer.at_end().map_err(Error::io("read", &self.path))?)
    }

    /// The line that [`Self::next_line`] gave last.
    pub fn line(&self) -> &[u8] {
        self.buffer.line()
    }

    /// The next line of the span, which must not be finished.
    pub fn next_line(&mut self) -> Result<&[u8], Error> {
        let seq = self.next.seq;
        if let Some(after) = self.sealed_entries().map(|entries| self.span.first + entries).filter(|&end| end <= seq) {
            // The file is whole, so the entries after it were in a segment of their own.
            let dir = self.path.parent().unwrap_or(&self.path);
            return Err(Error::Missing { file: layout::plain(dir, after), entries: after..=self.span.last });
        }
        let found = if self.sealed.is_some() { self.advance_sealed().map(|()| true) } else { self.buffer.advance() };
        if !found.map_err(|error| read_error(&self.path, self.span.frame_around(seq), error))? {
            return Err(self.too_short());
        }
        self.next = self.next.after(self.line());
        Ok(self.line())
    }

    fn advance_sealed(&mut self) -> io::Result<()> {
        let seq = self.next.seq;
        if let Some(sealed) = self.sealed.as_ref().filter(|_| seq % FRAME_ENTRIES == 1) {
            self.buffer.restart(sealed.frame(frame_of(seq) - frame_of(self.span.first))?);
        }
        if !self.buffer.advance()? || (seq.is_multiple_of(FRAME_ENTRIES) && !self.buffer.at_end()?) {
            return Err(io::Error::other(format!("a frame does not hold {FRAME_ENTRIES} lines")));
        }
        Ok(())
    }

    fn too_short(&self) -> Error {
        let (seq, span) = (self.next.seq, self.span);
        let mut cause = format!("the file holds {} whole lines instead of {}", seq - span.first, span.count());
        if seq > span.first && seq % FRAME_ENTRIES == 1 {
            cause += ", or the segment after it is missing";
        }
        // A line lost anywhere in this frame shows only here, at the end.
        Error::damaged(&self.path, *span.frame_around(seq).start()..=span.last, cause)
    }
}

/// Notes where each complete frame of a plain segment ends, so that an entry is reached without reading the whole.
#[derive(Clone)]
pub struct SegmentIndex {
    pub first: u64,
    pub frame_ends: Vec<u64>,
}

impl SegmentIndex {
    pub fn new(first: u64) -> SegmentIndex {
        SegmentIndex { first, frame_ends: Vec::new() }
    }

    /// To be called with the position after each line.
    pub fn note(&mut self, next: Position) {
        if next.seq % FRAME_ENTRIES == 1 {
            self.frame_ends.push(next.offset);
        }
    }

    /// The nearest known position at or before `seq`.
    pub fn before(&self, seq: u64) -> Position {
        let frames = (frame_of(seq) - frame_of(self.first)).min(self.frame_ends.len());
        let offset = self.frame_ends[..frames].last().copied().unwrap_or(0);
        Position { seq: self.first + frames as u64 * FRAME_ENTRIES, offset }
    }
}

fn open_if_present(path: &Path) -> Result<Option<File>, Error> {
    match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some).map_err(Error::io("open", path)),
    }
}

/// Tells the system's failures from the complaints of a decoder.
fn read_error(path: &Path, entries: RangeInclusive<u64>, error: io::Error) -> Error {
    match error.raw_os_error() {
        Some(_) => Error::io("read", path)(error),
        None => Error::damaged(path, entries, error.to_string()),
    }
}
