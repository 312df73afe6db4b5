//! The journal here has two sealed segments, then a plain one with a whole frame and part of another.

use std::ops::RangeInclusive;

use hourbook_journal::{Error, Reader};

use crate::fixture::{Folder, HEAD_COPY_BYTES, batch, head, plain, read, sealed};

const SIZE: u64 = 1300;

/// The writer's error, having checked that an auditor is told the same and that neither changed anything.
#[track_caller]
fn refusal(folder: &Folder) -> Error {
    let before = folder.files();
    let error = folder.open().unwrap_err();
    let audited = Reader::open(folder.dir()).map_or_else(Some, |reader| reader.find_damage().unwrap());
    assert_eq!(audited.map(|error| error.to_string()), Some(error.to_string()));
    assert!(folder.files() == before);
    error
}

#[track_caller]
fn place(folder: &Folder) -> (String, RangeInclusive<u64>) {
    match refusal(folder) {
        Error::Damaged { file, entries, .. } | Error::Missing { file, entries } => {
            (file.strip_prefix(folder.dir()).unwrap().to_str().unwrap().to_owned(), entries)
        }
        other => panic!("names no entries: {other}"),
    }
}

#[test]
fn a_changed_byte_in_a_plain_segment_is_placed_in_its_frame() {
    let folder = Folder::with_entries(SIZE);
    for (seq, frame) in [(1025, 1025..=1280), (1280, 1025..=1280), (1281, 1281..=SIZE), (SIZE, 1281..=SIZE)] {
        let newline = batch(1025..=seq).len() - 1;
        for (offset, byte) in [(newline - 3, b'!'), (newline - 3, b'\n'), (newline, b' ')] {
            folder.write(&plain(1025), batch(1025..=SIZE));
            folder.edit(&plain(1025), |bytes| bytes[offset] = byte);
            assert_eq!(place(&folder), (plain(1025), frame.clone()), "entry {seq}");
        }
    }
}

#[test]
fn any_changed_byte_in_a_sealed_segment_is_found_and_never_read_as_an_entry() {
    let folder = Folder::with_entries(512);
    let whole = folder.read(&sealed(1));
    let (entries, trailer) = (batch(1..=512), whole.len() - 80);
    for offset in (0..12).chain((12..trailer).step_by(17)).chain(trailer..whole.len()) {
        folder.write(&sealed(1), &whole);
        folder.edit(&sealed(1), |bytes| bytes[offset] ^= 1 << (offset % 8));
        assert_eq!(place(&folder).0, sealed(1), "byte {offset}");
        assert!(read(&folder.reader(), 1..=300).ok().is_none_or(|read| entries.starts_with(&read)), "byte {offset}");
    }
}

#[test]
fn damage_in_a_sealed_segment_is_placed_in_its_frame_and_spares_the_others() {
    let folder = Folder::with_entries(SIZE);
    folder.edit(&sealed(513), |bytes| {
        let in_second_frame = bytes.len() - 100;
        bytes[in_second_frame] ^= 0xff;
    });
    assert_eq!(place(&folder), (sealed(513), 769..=1024));
    let reader = folder.reader();
    assert!(reader.get(768).is_ok() && reader.get(769).is_err() && reader.get(1025).is_ok());
}

#[test]
fn a_missing_segment_is_named_and_is_an_error_to_readers() {
    let cases = [
        (sealed(1), plain(1), 1..=512),
        (sealed(513), plain(513), 513..=1024),
        (plain(1025), plain(1025), 1025..=SIZE),
    ];
    for (removed, named, entries) in cases {
        let folder = Folder::with_entries(SIZE);
        folder.remove(&removed);
        assert_eq!(place(&folder), (named, entries.clone()));
        let mut lines = folder.reader().lines(*entries.start()..=SIZE);
        for _ in 0..2 {
            assert!(matches!(lines.next_line(), Err(Error::Missing { .. })));
        }
    }
}

#[test]
fn a_short_segment_is_named_and_is_an_error_to_readers() {
    let cases = [
        (plain(1025), 0, 1025..=SIZE),
        (plain(1025), batch(1025..=1290).len(), 1281..=SIZE),
        (plain(1025), batch(1025..=SIZE).len() - 1, 1281..=SIZE),
        (sealed(513), 0, 513..=1024),
        (sealed(513), 300, 513..=1024),
    ];
    for (name, length, entries) in cases {
        let folder = Folder::with_entries(SIZE);
        folder.edit(&name, |bytes| bytes.truncate(length));
        assert_eq!(place(&folder), (name, entries));
        assert!(read(&folder.reader(), 1..=SIZE).is_err());
    }
}

#[test]
fn a_sealed_segment_in_the_wrong_place_is_found() {
    let folder = Folder::with_entries(SIZE);
    folder.write(&sealed(513), folder.read(&sealed(1)));
    assert_eq!(place(&folder), (sealed(513), 513..=768));
    folder.remove("HASHES");
    assert_eq!(place(&folder), (sealed(513), 513..=1024));
}

#[test]
fn a_line_slipped_in_between_segments_is_found() {
    let folder = Folder::with_entries(SIZE);
    folder.write(&plain(1), batch(1..=513));
    assert_eq!(place(&folder), (plain(1), 512..=512));
}

#[test]
fn a_change_made_while_the_writer_runs_is_not_sealed_in() {
    let folder = Folder::with_entries(500);
    let mut journal = folder.open().unwrap();
    folder.edit(&plain(1), |bytes| bytes[3] = b'!');
    journal.append(&batch(501..=600)).unwrap();
    journal.close().unwrap();
    assert_eq!(place(&folder), (plain(1), 1..=256));
}

#[test]
fn lost_damaged_or_foreign_hashes_are_rebuilt() {
    let foreign = Folder::with_entries(0);
    foreign.open().unwrap().append(&b"{}\n".repeat(2000)).unwrap();
    let folder = Folder::with_entries(SIZE);
    let whole = folder.read("HASHES");
    let flipped = (0..whole.len()).step_by(11).map(|offset| {
        let mut bytes = whole.clone();
        bytes[offset] ^= 1;
        Some(bytes)
    });
    let others = [None, Some(whole[..50].to_vec()), Some(vec![0; 999]), Some(foreign.read("HASHES"))];
    for bytes in flipped.chain(others) {
        bytes.map_or_else(|| folder.remove("HASHES"), |bytes| folder.write("HASHES", bytes));
        assert!(folder.reader().find_damage().unwrap().is_none());
        assert_eq!(folder.open().unwrap().head().size, SIZE);
        assert_eq!(folder.read("HASHES"), whole);
    }
}

#[test]
fn without_hashes_damage_is_still_placed_in_its_segment() {
    let folder = Folder::with_entries(SIZE);
    folder.remove("HASHES");
    folder.edit(&plain(1025), |bytes| bytes[3] = b'!');
    assert_eq!(place(&folder), (plain(1025), 1025..=SIZE));
}

#[test]
fn a_changed_byte_in_the_head_never_rolls_back() {
    let folder = Folder::with_entries(5);
    folder.open().unwrap().append(&batch(6..=9)).unwrap();
    let whole = folder.read("HEAD");
    for offset in (0..125).chain([HEAD_COPY_BYTES - 1]).flat_map(|offset| [offset, offset + HEAD_COPY_BYTES]) {
        folder.edit("HEAD", |bytes| bytes[offset] ^= 1);
        assert_eq!(folder.reader().head(), head(9));
        assert_eq!(folder.open().unwrap().head(), head(9));
        assert!(folder.read("HEAD") == whole);
    }
}

#[test]
fn a_lost_or_unreadable_head_stops_the_journal() {
    let folder = Folder::with_entries(SIZE);
    folder.edit("HEAD", |bytes| bytes.chunks_mut(HEAD_COPY_BYTES).for_each(|copy| copy[20] ^= 1));
    assert!(matches!(refusal(&folder), Error::DamagedHead { .. }));
    folder.write("HEAD", "");
    assert!(matches!(refusal(&folder), Error::DamagedHead { .. }));
    folder.remove("HEAD");
    assert!(matches!(refusal(&folder), Error::MissingHead { .. }));
}

#[test]
fn a_head_from_before_the_last_seal_stops_the_journal() {
    let folder = Folder::with_entries(SIZE);
    for size in [0, 100, 512, 768, 1023] {
        folder.write("HEAD", Folder::with_entries(size).read("HEAD"));
        assert!(matches!(refusal(&folder), Error::DamagedHead { .. }), "{size}");
    }
}
