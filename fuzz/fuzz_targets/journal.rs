//! A journal's folder with damage to HEAD, HASHES, a sealed segment and a plain one. It is refused, or reads as written.

#![no_main]

use std::{ffi::OsString, fs, sync::LazyLock};

use hourbook_fuzz::{Edit, damage};
use hourbook_journal::{Error, Journal, Options, Reader};
use tempfile::TempDir;

/// A sealed segment of two frames, and the beginning of a plain one.
const ENTRIES: u64 = 2 * 256 + 20;

fn options() -> Options {
    Options { segment_entries: 2 * 256, reserve_bytes: 0 }
}

fn line(seq: u64) -> String {
    format!(r#"{{"seq":{}}}"#, seq % 23)
}

static FILES: LazyLock<Vec<(OsString, Vec<u8>)>> = LazyLock::new(|| {
    let folder = TempDir::new().unwrap();
    let mut journal = Journal::create(folder.path(), options()).unwrap();
    journal.append((1..=ENTRIES).map(|seq| line(seq) + "\n").collect::<String>().as_bytes()).unwrap();
    journal.close().unwrap();
    let files = fs::read_dir(folder.path()).unwrap().map(Result::unwrap);
    let mut files: Vec<_> = files.map(|file| (file.file_name(), fs::read(file.path()).unwrap())).collect();
    files.sort();
    assert_eq!(files.len(), 4);
    files
});

fn assert_is_as_written(reader: &Reader) {
    let mut lines = reader.lines(1..=u64::MAX);
    for seq in 1..=ENTRIES {
        assert_eq!(lines.next_line().unwrap(), Some(line(seq).as_bytes()));
    }
    assert_eq!(lines.next_line().unwrap(), None);
}

fn assert_is_damage(error: &Error) {
    assert!(error.is_damage(), "damage passes for trouble with the machine: {error}");
}

libfuzzer_sys::fuzz_target!(|edits: Vec<(u8, Edit)>| {
    let (folder, mut files) = (TempDir::new().unwrap(), FILES.clone());
    for (file, edit) in &edits {
        damage(&mut files[usize::from(*file) % FILES.len()].1, edit);
    }
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());

    if let Ok(reader) = Reader::open(folder.path()).inspect_err(assert_is_damage) {
        _ = [257, 512, ENTRIES].map(|seq| reader.get(seq).inspect_err(assert_is_damage));
        if reader.find_damage().unwrap().is_none() {
            assert_is_as_written(&reader);
        }
    }
    if let Ok(journal) = Journal::open(folder.path(), options()).inspect_err(assert_is_damage) {
        assert_is_as_written(&journal.reader());
    }
});
