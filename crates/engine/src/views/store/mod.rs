//! Compressed pages, each checked against a manifest, since sled can lose data without a word.
//!
//! A clone of a store goes on reading what it held then, whatever is committed later.

mod cache;
mod medium;

use std::{
    path::Path,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering},
    },
};

use borsh::{BorshDeserialize, BorshSerialize};
use foldhash::HashMap;

pub(crate) use self::cache::{Cache, Weighed};
use self::medium::Medium;
use crate::Error;

/// Before every page's, so that sled never rewrites this large value along with pages that change.
const ROOT_KEY: &[u8] = b"\0root";
const PAGE_CACHE_BYTES: usize = 32 << 20;
const SUMMARY_CACHE_BYTES: usize = 32 << 20;
/// A scratch store is read back little, and there may be several at once.
const SCRATCH_CACHE_BYTES: usize = 32 << 20;
/// A larger value is decoded as a stream, which is slower, so that it is not in memory twice.
const MAX_WHOLE_BYTES: u64 = 8 << 20;
const ZSTD_LEVEL: i32 = 1;
/// A scratch store is soon deleted, so its time counts for more than its size.
const SCRATCH_ZSTD_LEVEL: i32 = -5;

/// Names one writing of one page, among all that this process has opened.
pub(crate) type Serial = u64;

#[derive(Clone, Copy)]
struct Stamp {
    serial: Serial,
    crc: u32,
}

#[derive(Clone)]
pub(crate) struct Store {
    disk: Arc<Disk>,
    manifest: Arc<HashMap<Vec<u8>, Stamp>>,
    later: Arc<Later>,
    /// What a dry run's store reads through to.
    base: Option<Arc<Store>>,
}

struct Disk {
    medium: Medium,
    zstd_level: i32,
    cache_percent: u16,
    pages: Cache<Serial>,
    summaries: Cache<(Vec<Serial>, String)>,
}

/// The next commit, once there is one: the values that it overwrote, and what came after it.
#[derive(Default)]
struct Later(OnceLock<(HashMap<Serial, sled::IVec>, Arc<Later>)>);

impl Store {
    pub fn open(path: &Path, cache_percent: u16) -> Result<Self, Error> {
        Ok(Self::on(Medium::sled(path)?, ZSTD_LEVEL, PAGE_CACHE_BYTES, cache_percent))
    }

    /// A store in a nameless file below `parent`, which is made only if anything is committed.
    pub fn scratch(parent: &Path, cache_percent: u16) -> Self {
        Self::on(Medium::scratch(parent), SCRATCH_ZSTD_LEVEL, SCRATCH_CACHE_BYTES, cache_percent)
    }

    /// A scratch store that has this one's pages, and keeps its commits to itself.
    pub fn overlay(&self, parent: &Path) -> Self {
        Self { base: Some(Arc::new(self.clone())), ..Self::scratch(parent, self.disk.cache_percent) }
    }

    fn on(medium: Medium, zstd_level: i32, cache_bytes: usize, cache_percent: u16) -> Self {
        let share = |bytes: usize| bytes * usize::from(cache_percent) / 100;
        let (pages, summaries) = (Cache::new(share(cache_bytes)), Cache::new(share(SUMMARY_CACHE_BYTES)));
        let disk = Arc::new(Disk { medium, zstd_level, cache_percent, pages, summaries });
        Self { disk, manifest: Arc::default(), later: Arc::default(), base: None }
    }

    /// Whether neither was rebuilt since the other was taken.
    pub fn shares_disk_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.disk, &other.disk)
    }

    /// What the last commit was given, if there was one.
    pub fn load_root<T: BorshDeserialize>(&mut self) -> Result<Option<T>, Error> {
        let Some(stored) = self.disk.medium.get(ROOT_KEY, 0)? else {
            return if self.disk.medium.is_empty()? { Ok(None) } else { Err(Error::views("they have no snapshot")) };
        };
        let (bytes, crc) = stored.split_last_chunk().ok_or_else(|| Error::views("the snapshot is cut short"))?;
        let (root, crcs): (T, Vec<(Vec<u8>, u32)>) = decode(bytes, u32::from_le_bytes(*crc))?;
        self.manifest = Arc::new(crcs.into_iter().map(|(key, crc)| (key, Stamp::new(crc))).collect());
        Ok(Some(root))
    }

    /// So much of a usual size in memory.
    pub fn cache_share(&self, usual: usize) -> usize {
        usual * usize::from(self.disk.cache_percent) / 100
    }

    /// For what is worked out from the pages with these serials, and is named by the text.
    pub fn summaries(&self) -> &Cache<(Vec<Serial>, String)> {
        &self.disk.summaries
    }

    /// `None` if the page was never committed.
    pub fn serial_of(&self, key: &[u8]) -> Option<Serial> {
        self.manifest.get(key).map(|stamp| stamp.serial).or_else(|| self.base.as_ref()?.serial_of(key))
    }

    pub fn get<T: BorshDeserialize + Weighed>(&self, key: &[u8]) -> Result<Option<Arc<T>>, Error> {
        let Some(Stamp { serial, crc }) = self.manifest.get(key).copied() else {
            return self.base.as_ref().map_or(Ok(None), |base| base.get(key));
        };
        let load = || {
            // In this order, since a commit notes what it overwrites before it does so.
            let present = self.disk.medium.get(key, serial)?;
            let mut commits = std::iter::successors(self.later.0.get(), |(_, next)| next.0.get());
            let overwritten = commits.find_map(|(overwritten, _)| overwritten.get(&serial).cloned());
            decode(&overwritten.or(present).ok_or_else(|| Error::views("a page is missing"))?, crc)
        };
        self.disk.pages.get_or_make(serial, load).map(Some)
    }

    pub fn staging(&self) -> Result<Staged, Error> {
        let compressor = zstd::bulk::Compressor::new(self.disk.zstd_level).map_err(Error::views)?;
        Ok(Staged { store: self.clone(), compressor, plain: Vec::new(), values: Vec::new() })
    }

    /// Writes what is staged and `root` in one atomic batch. Only the store of the last commit may make the next.
    pub fn commit(&mut self, mut staged: Staged, root: Option<&impl BorshSerialize>) -> Result<(), Error> {
        let (mut overwritten, mut values) = (HashMap::default(), std::mem::take(&mut staged.values));
        let Disk { medium, pages, .. } = &*self.disk;
        // Or the manifest would be copied for a clone that only the staging holds.
        staged.store.manifest = Arc::default();
        let manifest = Arc::make_mut(&mut self.manifest);
        for (key, stamp, _) in &values {
            let Some(Stamp { serial, .. }) = manifest.insert(key.clone(), *stamp) else { continue };
            pages.forget(&serial);
            if medium.overwrites() {
                overwritten.extend(medium.get(key, serial)?.map(|bytes| (serial, bytes)));
            }
        }
        if let Some(root) = root {
            let crcs = Vec::from_iter(manifest.iter().map(|(key, stamp)| (key, stamp.crc)));
            let mut bytes = staged.encode_streaming(&(root, crcs))?;
            bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
            values.push((ROOT_KEY.into(), Stamp::new(0), bytes));
        }
        let earlier = std::mem::take(&mut self.later);
        earlier.0.set((overwritten, self.later.clone())).map_err(|_| Error::views("they were saved twice"))?;
        medium.put_all(values.into_iter().map(|(key, stamp, bytes)| (key, stamp.serial, bytes)))
    }
}

impl Stamp {
    fn new(crc: u32) -> Self {
        static SERIALS: AtomicU64 = AtomicU64::new(1);
        Self { serial: SERIALS.fetch_add(1, Ordering::Relaxed), crc }
    }
}

/// Pages for the next commit.
pub(crate) struct Staged {
    store: Store,
    compressor: zstd::bulk::Compressor<'static>,
    plain: Vec<u8>,
    values: Vec<(Vec<u8>, Stamp, Vec<u8>)>,
}

impl Staged {
    /// One that `is_large` stays in memory.
    pub fn push<T: BorshSerialize + Weighed>(
        &mut self,
        key: Vec<u8>,
        page: &Arc<T>,
        is_large: bool,
    ) -> Result<(), Error> {
        let mut bytes = if is_large { self.encode_streaming(&**page)? } else { self.encode(&**page)? };
        // It may have room for all of the plain bytes.
        bytes.shrink_to_fit();
        let stamp = Stamp::new(crc32fast::hash(&bytes));
        if is_large {
            self.store.disk.pages.keep(stamp.serial, page.clone());
        }
        self.values.push((key, stamp, bytes));
        Ok(())
    }

    fn encode(&mut self, value: &impl BorshSerialize) -> Result<Vec<u8>, Error> {
        self.plain.clear();
        value.serialize(&mut self.plain).and_then(|()| self.compressor.compress(&self.plain)).map_err(Error::views)
    }

    /// For what is too large to hold twice.
    fn encode_streaming(&self, value: &impl BorshSerialize) -> Result<Vec<u8>, Error> {
        let encode = || {
            let encoder = zstd::Encoder::new(Vec::new(), self.store.disk.zstd_level)?;
            let mut buffered = std::io::BufWriter::with_capacity(128 << 10, encoder);
            value.serialize(&mut buffered)?;
            buffered.into_inner()?.finish()
        };
        encode().map_err(Error::views)
    }
}

fn decode<T: BorshDeserialize>(bytes: &[u8], crc: u32) -> Result<T, Error> {
    if crc32fast::hash(bytes) != crc {
        return Err(Error::views("a page is not the one that was written"));
    }
    let decoded = match zstd::zstd_safe::get_frame_content_size(bytes) {
        Ok(Some(size)) if size <= MAX_WHOLE_BYTES => {
            zstd::bulk::decompress(bytes, size as usize).and_then(|plain| borsh::from_slice(&plain))
        }
        _ => zstd::Decoder::with_buffer(bytes).and_then(|it| borsh::from_reader(&mut std::io::BufReader::new(it))),
    };
    decoded.map_err(Error::views)
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Weighed for u32 {
        fn bytes(&self) -> usize {
            4
        }
    }

    fn put(store: &mut Store, key: &[u8], value: u32) {
        let mut staged = store.staging().unwrap();
        staged.push(key.into(), &Arc::new(value), false).unwrap();
        store.commit(staged, Some(&())).unwrap();
    }

    #[test]
    fn a_clone_reads_what_it_held_whatever_is_committed_later() {
        let home = tempfile::tempdir().unwrap();
        let (mut store, mut clones) = (Store::open(home.path(), 0).unwrap(), Vec::new());
        for value in 0..4 {
            put(&mut store, if value == 2 { b"other" } else { b"page" }, value);
            clones.push(store.clone());
        }
        let mut overlay = clones[0].overlay(home.path());
        put(&mut overlay, b"other", 9);
        clones.push(overlay);
        let read = |key: &[u8]| Vec::from_iter(clones.iter().map(|it| it.get::<u32>(key).unwrap().map(|value| *value)));
        assert_eq!(read(b"page"), [0, 1, 1, 3, 0].map(Some));
        assert_eq!(read(b"other"), [None, None, Some(2), Some(2), Some(9)]);
    }
}
