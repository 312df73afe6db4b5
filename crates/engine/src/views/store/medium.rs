//! Where a store's bytes lie: in sled or, if they are soon thrown away, one after another in a file.

use std::{
    fs::File,
    io::Write,
    ops::Range,
    os::unix::fs::FileExt,
    panic::AssertUnwindSafe,
    path::{Path, PathBuf},
};

use foldhash::HashMap;
use parking_lot::Mutex;
use sled::IVec;

use super::Serial;
use crate::{Error, folder::create_private};

/// The least that sled allows, so that each of its 256 shards keeps one leaf. It would count a leaf in a file of its own
/// as a few bytes, and so keep them all. The pages have a cache of their own.
const SLED_CACHE_BYTES: u64 = 256;
/// sled's log stays up to half empty. With segments this small, nearly every leaf gets a file of its own instead.
const SLED_SEGMENT_BYTES: usize = 16 << 10;
/// sled evicts from a shard only after so many accesses to it.
const SLED_ACCESSES_TO_EVICT: usize = 64;
/// The fewest keys in a leaf that sled has split.
const SLED_KEYS_A_LEAF: usize = 8;

pub(super) enum Medium {
    Sled(sled::Db),
    Scratch { parent: PathBuf, spool: Mutex<Option<Spool>> },
}

pub(super) struct Spool {
    file: File,
    bytes: u64,
    places: HashMap<Serial, Range<u64>>,
}

impl Medium {
    pub fn sled(path: &Path) -> Result<Self, Error> {
        create_private(path).map_err(Error::views)?;
        let config = sled::Config::new().path(path).cache_capacity(SLED_CACHE_BYTES).flush_every_ms(None);
        let opened = guarded(|| match config.segment_size(SLED_SEGMENT_BYTES).open() {
            Err(sled::Error::Unsupported(_)) => Ok(None),
            opened => opened.map(Some),
        });
        opened?.map(Self::Sled).ok_or_else(|| Error::views("they belong to another release"))
    }

    pub fn scratch(parent: &Path) -> Self {
        Self::Scratch { parent: parent.into(), spool: Mutex::default() }
    }

    /// Whether a value takes the place of the last one with its key.
    pub fn overwrites(&self) -> bool {
        matches!(self, Self::Sled(_))
    }

    pub fn is_empty(&self) -> Result<bool, Error> {
        match self {
            Self::Sled(db) => Ok(guarded(|| db.first())?.is_none()),
            Self::Scratch { spool, .. } => Ok(spool.lock().is_none()),
        }
    }

    pub fn get(&self, key: &[u8], serial: Serial) -> Result<Option<IVec>, Error> {
        match self {
            Self::Sled(db) => guarded(|| db.get(key).and_then(|value| prompt_eviction(db, key).map(|()| value))),
            Self::Scratch { parent, spool } => {
                let spool = spool.lock();
                let Some((spool, place)) = spool.as_ref().and_then(|it| Some((it, it.places.get(&serial)?))) else {
                    return Ok(None);
                };
                let mut bytes = vec![0; (place.end - place.start) as usize];
                spool.file.read_exact_at(&mut bytes, place.start).map_err(Error::at(parent))?;
                Ok(Some(bytes.into()))
            }
        }
    }

    /// In sled, all of them or none.
    pub fn put_all(&self, values: impl Iterator<Item = (Vec<u8>, Serial, Vec<u8>)>) -> Result<(), Error> {
        match self {
            Self::Sled(db) => {
                let (mut batch, mut keys) = (sled::Batch::default(), Vec::new());
                for (key, _, bytes) in values {
                    batch.insert(key.as_slice(), bytes);
                    keys.push(key);
                }
                guarded(|| db.apply_batch(batch).and_then(|()| db.flush().map(drop)))?;
                // An import writes neighbouring keys, so this reaches nearly each of its leaves.
                keys.sort_unstable();
                guarded(|| keys.iter().step_by(SLED_KEYS_A_LEAF).try_for_each(|key| prompt_eviction(db, key)))
            }
            Self::Scratch { parent, spool } => {
                let mut spool = spool.lock();
                let spool = match &mut *spool {
                    Some(spool) => spool,
                    None => {
                        let file = tempfile::tempfile_in(parent).map_err(Error::at(parent))?;
                        spool.insert(Spool { file, bytes: 0, places: HashMap::default() })
                    }
                };
                for (_, serial, bytes) in values {
                    spool.file.write_all(&bytes).map_err(Error::at(parent))?;
                    spool.places.insert(serial, spool.bytes..spool.bytes + bytes.len() as u64);
                    spool.bytes += bytes.len() as u64;
                }
                Ok(())
            }
        }
    }
}

/// Left alone, sled would keep thousands of pages in memory, whatever its cache's size.
fn prompt_eviction(db: &sled::Db, key: &[u8]) -> sled::Result<()> {
    (0..SLED_ACCESSES_TO_EVICT).try_for_each(|_| db.contains_key(key).map(drop))
}

/// sled reports some kinds of damage by panicking.
fn guarded<T>(call: impl FnOnce() -> sled::Result<T>) -> Result<T, Error> {
    std::panic::catch_unwind(AssertUnwindSafe(call)).map_err(|_| Error::views("sled panicked"))?.map_err(Error::views)
}
