//! Compressed values in sled, each checked against a manifest, since sled can lose data without a word.

use std::{panic::AssertUnwindSafe, path::Path};

use borsh::{BorshDeserialize, BorshSerialize};
use foldhash::HashMap;
use tempfile::TempDir;

use crate::{Error, folder::create_private};

/// Before every page's, so that sled never rewrites this large value along with pages that change.
const ROOT_KEY: &[u8] = b"\0root";
/// The pages have a cache of their own.
const SLED_CACHE_BYTES: u64 = 8 << 20;
/// sled evicts from one of its 256 shards only after so many accesses to it.
const SLED_ACCESSES_TO_EVICT: usize = 64;
/// The fewest keys in a leaf that sled has split.
const SLED_KEYS_A_LEAF: usize = 8;
const ZSTD_LEVEL: i32 = 1;
/// A scratch store is soon deleted, so its time counts for more than its size.
const SCRATCH_ZSTD_LEVEL: i32 = -3;

pub(crate) struct Store {
    db: sled::Db,
    /// The CRC of every value but the root, which holds this.
    manifest: HashMap<Vec<u8>, u32>,
    zstd_level: i32,
    cache_percent: u16,
    _scratch: Option<TempDir>,
}

impl Store {
    pub fn open(path: &Path, cache_percent: u16) -> Result<Self, Error> {
        create_private(path).map_err(Error::views)?;
        let config = sled::Config::new().path(path).cache_capacity(SLED_CACHE_BYTES).flush_every_ms(None);
        Ok(Self {
            db: guarded(|| config.open())?,
            manifest: HashMap::default(),
            zstd_level: ZSTD_LEVEL,
            cache_percent,
            _scratch: None,
        })
    }

    /// A store below `parent` that is deleted with it.
    pub fn scratch(parent: &Path, cache_percent: u16) -> Result<Self, Error> {
        let folder = tempfile::Builder::new().prefix("hourbook-").tempdir_in(parent).map_err(Error::at(parent))?;
        // A temporary folder is open to all.
        let store = Self::open(&folder.path().join("store"), cache_percent)?;
        Ok(Self { zstd_level: SCRATCH_ZSTD_LEVEL, _scratch: Some(folder), ..store })
    }

    /// What the last commit was given, if there was one.
    pub fn load_root<T: BorshDeserialize>(&mut self) -> Result<Option<T>, Error> {
        let Some(stored) = guarded(|| self.db.get(ROOT_KEY))? else {
            return if guarded(|| self.db.first())?.is_none() {
                Ok(None)
            } else {
                Err(Error::views("they have no snapshot"))
            };
        };
        let (bytes, crc) = stored.split_last_chunk().ok_or_else(|| Error::views("the snapshot is cut short"))?;
        let root;
        (root, self.manifest) = decode(bytes, u32::from_le_bytes(*crc))?;
        Ok(Some(root))
    }

    /// So much of a page cache's usual size.
    pub fn cache_share(&self, usual: usize) -> usize {
        usual * usize::from(self.cache_percent) / 100
    }

    pub fn get<T: BorshDeserialize>(&self, key: &[u8]) -> Result<Option<T>, Error> {
        let Some(crc) = self.manifest.get(key) else { return Ok(None) };
        let bytes = guarded(|| self.db.get(key))?.ok_or_else(|| Error::views("a page is missing"))?;
        decode(&bytes, *crc).map(Some)
    }

    pub fn staging(&self) -> Result<Staged, Error> {
        let compressor = zstd::bulk::Compressor::new(self.zstd_level).map_err(Error::views)?;
        Ok(Staged { compressor, plain: Vec::new(), values: Vec::new() })
    }

    /// Writes what is staged and `root` in one atomic batch.
    pub fn commit(
        &mut self,
        staged: impl IntoIterator<Item = Staged>,
        root: &impl BorshSerialize,
    ) -> Result<(), Error> {
        let (mut batch, mut keys) = (sled::Batch::default(), Vec::new());
        for (key, bytes) in staged.into_iter().flat_map(|staged| staged.values) {
            self.manifest.insert(key.clone(), crc32fast::hash(&bytes));
            batch.insert(key.as_slice(), bytes);
            keys.push(key);
        }
        let mut bytes = self.staging()?.encode(&(root, &self.manifest))?;
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        batch.insert(ROOT_KEY, bytes);
        guarded(|| self.db.apply_batch(batch).and_then(|()| self.db.flush().map(drop)))?;
        self.prompt_eviction(keys)
    }

    /// Left alone, sled would keep thousands of written pages in memory, whatever its cache's size.
    /// An import writes neighbouring keys, so this reaches nearly each of its leaves.
    fn prompt_eviction(&self, mut written: Vec<Vec<u8>>) -> Result<(), Error> {
        written.sort_unstable();
        let of_each_leaf = written.iter().step_by(SLED_KEYS_A_LEAF);
        let mut accesses = of_each_leaf.flat_map(|key| std::iter::repeat_n(key, SLED_ACCESSES_TO_EVICT));
        guarded(|| accesses.try_for_each(|key| self.db.contains_key(key).map(drop)))
    }
}

/// Values for the next commit, which must come before their keys are read.
pub(crate) struct Staged {
    compressor: zstd::bulk::Compressor<'static>,
    plain: Vec<u8>,
    values: Vec<(Vec<u8>, Vec<u8>)>,
}

impl Staged {
    pub fn push(&mut self, key: Vec<u8>, value: &impl BorshSerialize) -> Result<(), Error> {
        let bytes = self.encode(value)?;
        self.values.push((key, bytes));
        Ok(())
    }

    fn encode(&mut self, value: &impl BorshSerialize) -> Result<Vec<u8>, Error> {
        self.plain.clear();
        value.serialize(&mut self.plain).map_err(Error::views)?;
        let mut bytes = self.compressor.compress(&self.plain).map_err(Error::views)?;
        // It has room for all of `plain`.
        bytes.shrink_to_fit();
        Ok(bytes)
    }
}

fn decode<T: BorshDeserialize>(bytes: &[u8], crc: u32) -> Result<T, Error> {
    if crc32fast::hash(bytes) != crc {
        return Err(Error::views("a page is not the one that was written"));
    }
    zstd::decode_all(bytes).and_then(|plain| borsh::from_slice(&plain)).map_err(Error::views)
}

/// sled reports some kinds of damage by panicking.
fn guarded<T>(call: impl FnOnce() -> sled::Result<T>) -> Result<T, Error> {
    std::panic::catch_unwind(AssertUnwindSafe(call)).map_err(|_| Error::views("sled panicked"))?.map_err(Error::views)
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::PermissionsExt};

    use super::*;

    #[test]
    fn a_scratch_store_is_closed_to_other_users() {
        let store = Store::scratch(&std::env::temp_dir(), 100).unwrap();
        let inside = fs::read_dir(store._scratch.as_ref().unwrap()).unwrap();
        let modes = inside.map(|file| file.unwrap().metadata().unwrap().permissions().mode() & 0o777);
        assert_eq!(Vec::from_iter(modes), [0o700]);
    }
}
