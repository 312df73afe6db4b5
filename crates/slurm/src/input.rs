//! A window on the input that never holds more than one row's limit.

use std::{
    borrow::Cow,
    io::{self, Read},
};

use crate::{KEPT_BYTES, MAX_ROW_BYTES};

const CHUNK_BYTES: usize = 128 << 10;

/// Slurm passes on whatever bytes a user typed.
pub(crate) fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode_without_bom_handling(bytes).0
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    Whole,
    /// The input ended first, so the text may be cut.
    Open,
    /// Only the beginning was kept.
    TooLong,
}

/// A line without its line end, or a JSON value.
#[derive(Clone, Copy)]
pub(crate) struct Piece<'a> {
    pub line: u64,
    pub bytes: &'a [u8],
    pub ending: Ending,
}

pub(crate) struct Input<'a> {
    reader: &'a mut dyn Read,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    exhausted: bool,
    line: u64,
    /// The beginning of a piece that was too long.
    kept: Vec<u8>,
}

impl<'a> Input<'a> {
    pub fn new(reader: &'a mut dyn Read) -> Self {
        Self { reader, buffer: Vec::new(), start: 0, end: 0, exhausted: false, line: 1, kept: Vec::new() }
    }

    pub fn line_number(&self) -> u64 {
        self.line
    }

    /// The next `count` bytes, or all that are left.
    pub fn peek(&mut self, count: usize) -> io::Result<&[u8]> {
        while self.end - self.start < count && self.fill()? {}
        Ok(&self.buffer[self.start..self.end.min(self.start + count)])
    }

    /// Passes over the bytes that match, and shows the one after them.
    pub fn skip_while(&mut self, matches: impl Fn(u8) -> bool) -> io::Result<Option<u8>> {
        while let Some(&byte) = self.peek(1)?.first() {
            if !matches(byte) {
                return Ok(Some(byte));
            }
            self.skip(1);
        }
        Ok(None)
    }

    /// Passes over bytes that were peeked at.
    pub fn skip(&mut self, count: usize) {
        self.line += memchr::memchr_iter(b'\n', &self.buffer[self.start..self.start + count]).count() as u64;
        self.start += count;
    }

    /// Lines end in LF, CRLF or CR.
    pub fn next_line(&mut self) -> io::Result<Option<Piece<'_>>> {
        if self.peek(1)?.is_empty() {
            return Ok(None);
        }
        let line = self.line;
        let (length, ending) = self.measure(|bytes| memchr::memchr2(b'\n', b'\r', bytes))?;
        let after = &self.peek(length + 2)?[length..];
        let line_end = if after == b"\r\n" { 2 } else { after.len().min(1) };
        let start = self.start;
        self.start += length + line_end;
        self.line += 1;
        Ok(Some(self.piece(line, start, length, ending)))
    }

    /// The bytes up to the place that `find_end` names. It is shown each byte once, a stretch at a time.
    pub fn take_until(&mut self, find_end: impl FnMut(&[u8]) -> Option<usize>) -> io::Result<Piece<'_>> {
        let line = self.line;
        let (length, ending) = self.measure(find_end)?;
        let start = self.start;
        self.skip(length);
        Ok(self.piece(line, start, length, ending))
    }

    fn piece(&self, line: u64, start: usize, length: usize, ending: Ending) -> Piece<'_> {
        let bytes = if ending == Ending::TooLong { &self.kept } else { &self.buffer[start..start + length] };
        Piece { line, bytes, ending }
    }

    /// How much of the next piece is in the buffer: all of it, unless it is too long.
    fn measure(&mut self, mut find_end: impl FnMut(&[u8]) -> Option<usize>) -> io::Result<(usize, Ending)> {
        let (mut length, mut too_long) = (0, false);
        loop {
            let found = find_end(&self.buffer[self.start + length..self.end]);
            length = found.map_or(self.end - self.start, |more| length + more);
            if length > MAX_ROW_BYTES && !too_long {
                self.kept = self.buffer[self.start..self.start + KEPT_BYTES].to_vec();
                too_long = true;
            }
            if too_long {
                self.skip(length);
                length = 0;
            }
            if found.is_some() || !self.fill()? {
                let ending = if found.is_some() { Ending::Whole } else { Ending::Open };
                return Ok((length, if too_long { Ending::TooLong } else { ending }));
            }
        }
    }

    /// False at the end of the input.
    fn fill(&mut self) -> io::Result<bool> {
        if self.end == self.buffer.len() && !self.exhausted {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
            self.buffer.resize(self.buffer.len().max(self.end + CHUNK_BYTES), 0);
        }
        while !self.exhausted {
            match self.reader.read(&mut self.buffer[self.end..]) {
                Ok(0) => self.exhausted = true,
                Ok(count) => {
                    self.end += count;
                    return Ok(true);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(false)
    }
}

/// Whether a line is what people leave around pasted data: a blank, rule, code fence, comment or shell prompt.
pub(crate) fn is_decoration(line: &str) -> bool {
    let line = line.trim();
    let is_prompt = line.split_once(['$', '#', '%']).is_some_and(|(before, after)| {
        (after.is_empty() || after.starts_with(' ')) && before.contains('@') && !before.contains(['|', '"', '\'', '='])
    });
    is_prompt
        || ["```", "//", "#", "$ ", "% "].iter().any(|mark| line.starts_with(mark))
        || !line.contains(|c: char| c.is_alphanumeric() || matches!(c, '{' | char::REPLACEMENT_CHARACTER))
}
