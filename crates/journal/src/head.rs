//! `HEAD`: how many entries the journal holds, and their root.
//!
//! The file has two copies of that, each in its own disk block, overwritten and synced one after the other. A torn
//! write spoils at most one, and an acknowledged batch is in both. Alternating between two slots would save a sync,
//! but then damage to the newer one would look like a torn write, and silently drop an acknowledged batch.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};
use tracing::warn;

use crate::{
    Error, Frontier, Hash, Head,
    disk::{self, Output},
    layout,
};

const FORMAT: u32 = 1;
const COPY_BYTES: usize = 4096;
const READ_ATTEMPTS: usize = 3;

#[derive(Serialize, Deserialize)]
struct Record {
    format: u32,
    size: u64,
    root: Hash,
    crc32: u32,
}

fn encode(format: u32, Head { size, root }: Head) -> Vec<u8> {
    let crc32 = crc32fast::hash(format!("{format} {size} {root}").as_bytes());
    let mut bytes = serde_json::to_vec(&Record { format, size, root, crc32 }).expect("numbers and hex serialise");
    bytes.resize(COPY_BYTES - 1, b' ');
    bytes.push(b'\n');
    bytes
}

fn decode(bytes: &[u8]) -> Option<(u32, Head)> {
    let Record { format, size, root, .. } = serde_json::from_slice(bytes).ok()?;
    let head = Head { size, root };
    (size <= layout::MAX_ENTRIES && encode(format, head) == bytes).then_some((format, head))
}

/// What `HEAD` held when it was read.
pub(crate) struct StoredHead {
    copies: [Option<Head>; 2],
    /// Certainly durable, even while a writer is between its two syncs.
    pub older: Head,
    /// Covers every acknowledged batch. Its lines were synced before it was written.
    pub newer: Head,
}

impl StoredHead {
    pub fn read(dir: &Path) -> Result<StoredHead, Error> {
        let file = layout::head(dir);
        // A slow read beside a writer could catch each copy half written.
        for _ in 0..READ_ATTEMPTS {
            let copies = read_copies(&file)?;
            let intact = copies.into_iter().flatten();
            let older = intact.clone().min_by_key(|head| head.size);
            if let Some((older, newer)) = older.zip(intact.max_by_key(|head| head.size)) {
                return Ok(StoredHead { copies, older, newer });
            }
        }
        Err(Error::DamagedHead { file, cause: "neither of its two copies is intact".into() })
    }

    /// For the writer. After a kill or a failed sync, the page cache may show a head that the disk does not have.
    pub fn read_durable(dir: &Path) -> Result<StoredHead, Error> {
        let file = layout::head(dir);
        if file.is_file() {
            let output = Output::open(&file)?;
            output.sync()?;
            output.uncache()?;
        }
        StoredHead::read(dir)
    }
}

fn read_copies(file: &Path) -> Result<[Option<Head>; 2], Error> {
    let mut bytes = Vec::with_capacity(2 * COPY_BYTES);
    match File::open(file).and_then(|opened| opened.take(2 * COPY_BYTES as u64).read_to_end(&mut bytes)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(Error::MissingHead { file: file.into() }),
        result => result.map_err(Error::io("read", file))?,
    };
    let mut copies = [None; 2];
    for (copy, bytes) in copies.iter_mut().zip(bytes.chunks(COPY_BYTES)) {
        *copy = match decode(bytes) {
            Some((FORMAT, head)) => Some(head),
            Some((format, _)) => return Err(Error::UnknownFormat { file: file.into(), format }),
            None => None,
        };
    }
    Ok(copies)
}

/// `HEAD`, open for writing.
pub(crate) struct HeadFile(Output);

impl HeadFile {
    /// Writes the head of an empty journal. The file appears whole or not at all.
    pub fn create(dir: &Path) -> Result<(), Error> {
        let file = layout::head(dir);
        let draft = file.with_extension("new");
        disk::remove(&draft)?;
        HeadFile(Output::create(&draft)?).write(Head { size: 0, root: Frontier::default().root() })?;
        disk::rename(&draft, &file)?;
        disk::sync_dir(dir)
    }

    /// Leaves both copies durable and equal to the newer, never touching the one it relies on. `stored` must be durable.
    pub fn recover(dir: &Path, stored: &StoredHead) -> Result<HeadFile, Error> {
        let file = layout::head(dir);
        let head_file = HeadFile(Output::open(&file)?);
        for (index, copy) in stored.copies.iter().enumerate() {
            if copy.is_none() {
                warn!(file = %file.display(), "one copy of the head is torn or damaged; restoring it from the other");
            }
            if *copy != Some(stored.newer) {
                head_file.write_copy(index, stored.newer)?;
            }
        }
        Ok(head_file)
    }

    pub fn write(&self, head: Head) -> Result<(), Error> {
        self.write_copy(0, head)?;
        self.write_copy(1, head)
    }

    fn write_copy(&self, index: usize, head: Head) -> Result<(), Error> {
        self.0.write_at((index * COPY_BYTES) as u64, &encode(FORMAT, head))?;
        self.0.sync()
    }
}
