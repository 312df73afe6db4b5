//! A journal whose entry `seq` is always [`line`]`(seq)`, so that any state can be checked from its size alone.

use std::collections::BTreeMap;
use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use hourbook_journal::{Error, Frontier, Head, Journal, Options, Reader, leaf_hash};
use tempfile::TempDir;

pub const HEAD_COPY_BYTES: usize = 4096;

/// Segments begin at entries 1, 513, 1025 and so on.
pub fn options() -> Options {
    Options { segment_entries: 512, reserve_bytes: 0 }
}

pub fn line(seq: u64) -> Vec<u8> {
    format!(r#"{{"seq":{seq},"pad":"{}"}}"#, "x".repeat((seq * 7 % 23) as usize)).into_bytes()
}

pub fn batch(seqs: RangeInclusive<u64>) -> Vec<u8> {
    seqs.flat_map(|seq| [line(seq), vec![b'\n']]).flatten().collect()
}

pub fn head(size: u64) -> Head {
    let mut tree = Frontier::default();
    (1..=size).for_each(|seq| tree.push(leaf_hash(&line(seq))));
    Head { size, root: tree.root() }
}

pub fn plain(first: u64) -> String {
    format!("{first:012}.jsonl")
}

pub fn sealed(first: u64) -> String {
    format!("{first:012}.jsonl.zst")
}

pub fn read(reader: &Reader, seqs: RangeInclusive<u64>) -> Result<Vec<u8>, Error> {
    let (mut lines, mut bytes) = (reader.lines(seqs), Vec::new());
    while let Some(line) = lines.next_line()? {
        bytes.extend(line);
        bytes.push(b'\n');
    }
    Ok(bytes)
}

pub struct Folder(TempDir);

impl Folder {
    pub fn empty() -> Folder {
        Folder(TempDir::new().unwrap())
    }

    /// A closed journal, with its full segments sealed.
    pub fn with_entries(size: u64) -> Folder {
        let folder = Folder::empty();
        Journal::create(folder.dir(), options()).unwrap().append(&batch(1..=size)).unwrap();
        folder
    }

    pub fn dir(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir().join(name)
    }

    pub fn open(&self) -> Result<Journal, Error> {
        Journal::open(self.dir(), options())
    }

    pub fn reader(&self) -> Reader {
        Reader::open(self.dir()).unwrap()
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn edit(&self, name: &str, edit: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = self.read(name);
        edit(&mut bytes);
        self.write(name, bytes);
    }

    pub fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).unwrap();
    }

    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        files_in(self.dir())
    }

    pub fn names(&self) -> Vec<String> {
        self.files().into_keys().collect()
    }

    /// All that was set aside, in the order of the names.
    pub fn set_aside(&self) -> Vec<u8> {
        files_in(&self.path("set-aside")).into_values().flatten().collect()
    }

    /// Checks that a reader and a writer find exactly `size` entries, and that the journal can go on from there.
    #[track_caller]
    pub fn check_recovers_to(&self, size: u64) {
        let mut journal = self.open().unwrap();
        assert_eq!(journal.head(), head(size));
        assert_eq!(self.reader().head(), head(size));
        assert_eq!(journal.append(&batch(size + 1..=size + 3)).unwrap(), head(size + 3));
        journal.close().unwrap();
        let reader = self.reader();
        assert!(read(&reader, 1..=u64::MAX).unwrap() == batch(1..=size + 3));
        assert_eq!(reader.find_damage().unwrap().map(|damage| damage.to_string()), None);
    }
}

fn files_in(dir: &Path) -> BTreeMap<String, Vec<u8>> {
    let entries = fs::read_dir(dir).into_iter().flatten().map(Result::unwrap).filter(|entry| entry.path().is_file());
    entries.map(|entry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap())).collect()
}
