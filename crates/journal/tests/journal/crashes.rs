//! Lays out what a kill or a power cut leaves after each step of an append, a seal and a recovery.

use hourbook_journal::Journal;

use crate::fixture::{Folder, HEAD_COPY_BYTES, batch, head, options, plain, read, sealed};

/// 500 entries are acknowledged, and the next batch has reached the first segment and perhaps the second.
fn interrupted(first: &[u8], second: Option<&[u8]>) -> Folder {
    let folder = Folder::with_entries(500);
    folder.edit(&plain(1), |bytes| bytes.extend(first));
    second.inspect(|bytes| folder.write(&plain(513), bytes));
    folder
}

#[test]
fn a_batch_cut_off_before_the_head_is_set_aside_whole() {
    let (first, second) = (batch(501..=512), batch(513..=800));
    let windows: [(&[u8], Option<&[u8]>); 8] = [
        (&first[..1], None),
        (&batch(501..=503), None),
        (&first[..first.len() - 1], None),
        (&[0; 5000], None),
        (&first, None),
        (&first, Some(&[])),
        (&first, Some(&second[..100])),
        (&first, Some(&second)),
    ];
    for (first, second) in windows {
        let folder = interrupted(first, second);
        assert_eq!(read(&folder.reader(), 499..=800).unwrap(), batch(499..=500));
        assert!(folder.reader().find_damage().unwrap().is_none());
        folder.check_recovers_to(500);
        assert_eq!(folder.set_aside(), [first, second.unwrap_or_default()].concat());
    }
}

#[test]
fn a_batch_cut_off_in_the_head_is_all_or_nothing() {
    let (old, new) = (Folder::with_entries(500).read("HEAD"), Folder::with_entries(800).read("HEAD"));
    let torn = [&new[..40], &old[40..HEAD_COPY_BYTES]].concat();
    let (old, new, zeros) = (&old[..HEAD_COPY_BYTES], &new[..HEAD_COPY_BYTES], &[0; HEAD_COPY_BYTES][..]);
    let windows: [([&[u8]; 2], u64); 6] = [
        ([&torn, old], 500),
        ([zeros, old], 500),
        ([new, old], 800),
        ([new, &torn], 800),
        ([new, zeros], 800),
        ([new, new], 800),
    ];
    for (copies, size) in windows {
        let folder = interrupted(&batch(501..=512), Some(&batch(513..=800)));
        folder.write("HEAD", copies.concat());
        drop(folder.open().unwrap());
        assert_eq!(folder.read("HEAD"), if size == 500 { old } else { new }.repeat(2));
        folder.check_recovers_to(size);
        assert_eq!(folder.set_aside(), batch(size + 1..=800));
    }
}

#[test]
fn the_first_batch_of_a_segment_can_be_cut_off() {
    for size in [0, 512] {
        let folder = Folder::with_entries(size);
        folder.write(&plain(size + 1), "{\"seq\":");
        folder.check_recovers_to(size);
        assert_eq!(folder.set_aside(), b"{\"seq\":");
    }
}

#[test]
fn a_recovery_cut_off_is_repeated_and_overwrites_nothing() {
    let folder = interrupted(b"tail", None);
    std::fs::create_dir(folder.path("set-aside")).unwrap();
    folder.write("set-aside/000000000501.1.jsonl", "ta");
    folder.check_recovers_to(500);
    assert_eq!(folder.set_aside(), b"tatail");
}

#[test]
fn a_creation_cut_off_is_repeated() {
    let folder = Folder::empty();
    folder.write("HEAD.new", "{\"for");
    assert_eq!(Journal::create(folder.dir(), options()).unwrap().head(), head(0));
}

#[test]
fn a_seal_cut_off_is_finished_at_the_next_open() {
    for size in [512, 600] {
        let whole = Folder::with_entries(size).read(&sealed(1));
        let windows: [Option<(&str, &[u8])>; 6] = [
            None,
            Some(("000000000001.sealing", &[])),
            Some(("000000000001.sealing", &whole[..100])),
            Some(("000000000001.sealing", &whole)),
            Some((&sealed(1), &whole)),
            Some((&sealed(1), b"the plain copy wins")),
        ];
        for left_behind in windows {
            let folder = Folder::with_entries(size);
            let finished = folder.files();
            folder.remove(&sealed(1));
            folder.write(&plain(1), batch(1..=512));
            left_behind.inspect(|(name, bytes)| folder.write(name, bytes));
            assert_eq!(read(&folder.reader(), 1..=size).unwrap(), batch(1..=size));
            folder.open().unwrap().close().unwrap();
            assert!(folder.files() == finished);
        }
    }
}

#[test]
fn a_failed_seal_leaves_the_plain_file_and_is_tried_again() {
    let folder = Folder::with_entries(0);
    let obstacle = folder.path("000000000001.sealing");
    std::fs::create_dir(&obstacle).unwrap();
    let mut journal = folder.open().unwrap();
    journal.append(&batch(1..=1100)).unwrap();
    journal.close().unwrap();
    assert_eq!(folder.names()[..2], [plain(1), sealed(513)]);

    std::fs::remove_dir(&obstacle).unwrap();
    folder.check_recovers_to(1100);
    assert_eq!(folder.names()[..2], [sealed(1), sealed(513)]);
}

#[test]
fn a_sealed_copy_of_the_active_segment_is_set_aside() {
    let folder = Folder::with_entries(100);
    folder.write(&sealed(1), "stale");
    folder.check_recovers_to(100);
    assert_eq!(folder.set_aside(), b"stale");
}
