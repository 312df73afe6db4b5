//! The form of a sealed segment: seekable zstd, with one zstd frame for each frame of entries.
//!
//! Between the last of those and the seek table lies a skippable frame with a CRC. It covers every other byte of the
//! file, the segment's first entry number and its frame hashes. So a match ties the file to its place in the tree,
//! at the cost of reading it and not of decompressing and hashing it.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use zeekstd::{SEEK_TABLE_INTEGRITY_SIZE, SeekTable};

use crate::{Error, FRAME_ENTRIES, Hash, disk::Output, layout::Span};

/// Chosen by measuring; see `docs/journal-files.md`.
const ZSTD_LEVEL: i32 = 1;

/// The magic number of a skippable frame, then its length: the four bytes of the CRC.
const CRC_FRAME_HEADER: [u8; 8] = [0x50, 0x2a, 0x4d, 0x18, 4, 0, 0, 0];
const CRC_FRAME_BYTES: u32 = 12;
const SEEK_RECORD_BYTES: u64 = 8;
const READ_BYTES: usize = 128 << 10;

fn finish_crc(mut crc: crc32fast::Hasher, first: u64, hashes: &[Hash]) -> [u8; 4] {
    crc.update(&first.to_le_bytes());
    for hash in hashes {
        crc.update(&hash.0);
    }
    crc.finalize().to_le_bytes()
}

pub struct SealedWriter {
    path: PathBuf,
    output: Output,
    compressor: zstd::bulk::Compressor<'static>,
    table: SeekTable,
    crc: crc32fast::Hasher,
}

impl SealedWriter {
    pub fn create(path: &Path) -> Result<SealedWriter, Error> {
        let mut compressor = zstd::bulk::Compressor::new(ZSTD_LEVEL).map_err(Error::io("compress into", path))?;
        compressor.include_checksum(true).map_err(Error::io("compress into", path))?;
        let output = Output::create(path)?;
        Ok(SealedWriter { path: path.into(), output, compressor, table: SeekTable::new(), crc: Default::default() })
    }

    /// `lines` must be within the format's limit of [`zeekstd::SEEKABLE_MAX_FRAME_SIZE`].
    pub fn write_frame(&mut self, lines: &[u8]) -> Result<(), Error> {
        let compressed = self.compressor.compress(lines).map_err(Error::io("compress into", &self.path))?;
        self.output.write_at(self.table.size_comp(), &compressed)?;
        self.crc.update(&compressed);
        self.log_frame(compressed.len() as u32, lines.len() as u32)
    }

    /// Writes the CRC and the seek table, and syncs.
    pub fn finish(mut self, first: u64, hashes: &[Hash]) -> Result<(), Error> {
        let offset = self.table.size_comp();
        self.log_frame(CRC_FRAME_BYTES, 0)?;
        let mut table = Vec::new();
        self.table.into_serializer().read_to_end(&mut table).map_err(Error::io("write", &self.path))?;
        self.crc.update(&CRC_FRAME_HEADER);
        self.crc.update(&table);
        let crc = finish_crc(self.crc, first, hashes);
        self.output.write_at(offset, &[&CRC_FRAME_HEADER[..], &crc, &table].concat())?;
        self.output.sync()
    }

    fn log_frame(&mut self, compressed_bytes: u32, plain_bytes: u32) -> Result<(), Error> {
        let logged = self.table.log_frame(compressed_bytes, plain_bytes);
        logged.map_err(io::Error::other).map_err(Error::io("index", &self.path))
    }
}

pub struct SealedFile {
    file: Arc<File>,
    length: u64,
    /// Where each frame of entries begins, and then where the CRC's frame does.
    starts: Vec<u64>,
}

impl SealedFile {
    /// Reads the seek table. An error that does not come from the system means that the file is damaged.
    pub fn new(mut file: File) -> io::Result<SealedFile> {
        let broken = || io::Error::other("its seek table is missing or broken");
        let length = file.metadata()?.len();
        let footer = length.checked_sub(SEEK_TABLE_INTEGRITY_SIZE as u64).ok_or_else(broken)?;
        let mut count = [0; 4];
        file.read_exact_at(&mut count, footer)?;
        let count = u32::from_le_bytes(count);
        // The parser allocates for as many frames as the footer claims.
        if count < 2 || u64::from(count) * SEEK_RECORD_BYTES > length {
            return Err(broken());
        }
        let table = SeekTable::from_seekable(&mut file).map_err(|_| broken())?;
        if table.size_comp() > length || table.frame_size_comp(count - 1).ok() != Some(CRC_FRAME_BYTES.into()) {
            return Err(broken());
        }
        let starts = (0..count).map(|frame| table.frame_start_comp(frame).map_err(|_| broken()));
        Ok(SealedFile { file: Arc::new(file), length, starts: starts.collect::<Result<_, _>>()? })
    }

    fn frames(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn entries(&self) -> u64 {
        self.frames() as u64 * FRAME_ENTRIES
    }

    /// The lines of one frame, which must exist. Its checksum is checked on reading to the end.
    ///
    /// `zeekstd`'s own decoder is not used: it may stop short of the checksum, and never returns from a frame that
    /// claims more bytes than the file has.
    pub fn frame(&self, frame: usize) -> io::Result<impl Read + Send + use<>> {
        let (start, end) = (self.starts[frame], self.starts[frame + 1]);
        let mut file = Arc::clone(&self.file);
        file.seek(SeekFrom::Start(start))?;
        zstd::Decoder::with_buffer(BufReader::with_capacity(READ_BYTES, file.take(end - start)))
    }

    /// Whether this is, byte for byte, the file that was sealed for `span` with these frame hashes.
    pub fn matches(&self, span: Span, hashes: &[Hash]) -> io::Result<bool> {
        if self.entries() != span.count() {
            return Ok(false);
        }
        let crc_offset = self.starts[self.frames()] + CRC_FRAME_HEADER.len() as u64;
        let mut stored = [0; 4];
        self.file.read_exact_at(&mut stored, crc_offset)?;
        let mut crc = crc32fast::Hasher::new();
        self.feed(&mut crc, 0..crc_offset)?;
        self.feed(&mut crc, crc_offset + stored.len() as u64..self.length)?;
        Ok(finish_crc(crc, span.first, hashes) == stored)
    }

    fn feed(&self, crc: &mut crc32fast::Hasher, bytes: Range<u64>) -> io::Result<()> {
        let mut buffer = vec![0; READ_BYTES];
        for offset in bytes.clone().step_by(READ_BYTES) {
            let chunk = &mut buffer[..(bytes.end - offset).min(READ_BYTES as u64) as usize];
            self.file.read_exact_at(chunk, offset)?;
            crc.update(chunk);
        }
        Ok(())
    }
}
