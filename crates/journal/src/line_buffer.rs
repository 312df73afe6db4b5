//! Splits a stream into lines, in bounded memory.

use std::io::{self, Read};
use std::ops::Range;

use crate::MAX_LINE_BYTES;

pub struct LineBuffer {
    source: Box<dyn Read + Send>,
    chunk_bytes: u64,
    bytes: Vec<u8>,
    line: Range<usize>,
    unread_from: usize,
}

impl LineBuffer {
    /// Reads ahead `chunk_bytes` at a time, or to the end of the source if that comes first.
    pub fn new(source: impl Read + Send + 'static, chunk_bytes: u64) -> LineBuffer {
        LineBuffer { source: Box::new(source), chunk_bytes, bytes: Vec::new(), line: 0..0, unread_from: 0 }
    }

    /// Goes on with another source, keeping the allocation.
    pub fn restart(&mut self, source: impl Read + Send + 'static) {
        self.source = Box::new(source);
        self.bytes.clear();
        (self.line, self.unread_from) = (0..0, 0);
    }

    /// Moves to the next line. False if no whole line is left.
    pub fn advance(&mut self) -> io::Result<bool> {
        let mut searched = self.unread_from;
        loop {
            let newline = memchr::memchr(b'\n', &self.bytes[searched..]).map(|found| searched + found);
            if newline.unwrap_or(self.bytes.len()) - self.unread_from > MAX_LINE_BYTES {
                return Err(io::Error::other(format!("a line is longer than {MAX_LINE_BYTES} bytes")));
            }
            if let Some(newline) = newline {
                (self.line, self.unread_from) = (self.unread_from..newline, newline + 1);
                return Ok(true);
            }
            self.bytes.drain(..self.unread_from);
            (self.line, self.unread_from) = (0..0, 0);
            searched = self.bytes.len();
            if self.source.by_ref().take(self.chunk_bytes).read_to_end(&mut self.bytes)? == 0 {
                return Ok(false);
            }
        }
    }

    /// The current line, without its newline.
    pub fn line(&self) -> &[u8] {
        &self.bytes[self.line.clone()]
    }

    /// Whether nothing follows the current line.
    pub fn at_end(&mut self) -> io::Result<bool> {
        Ok(self.unread_from == self.bytes.len() && self.source.by_ref().take(1).read_to_end(&mut self.bytes)? == 0)
    }
}
