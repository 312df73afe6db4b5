use std::io::Read;

use hourbook_journal::{Error, Journal, MAX_LINE_BYTES, Options};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::fixture::{Folder, batch, head, line, options, plain, read, sealed};

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16,
        rng_seed: RngSeed::Fixed(6962),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// Each step appends a batch, then perhaps reopens with segments of another number of frames.
    #[test]
    fn batches_restarts_and_segment_sizes_do_not_change_the_journal(
        steps in prop::collection::vec((prop_oneof![0..700u64, Just(256)], prop::option::of(1..4u64)), 1..7),
    ) {
        let folder = Folder::empty();
        let mut journal = Journal::create(folder.dir(), options()).unwrap();
        let mut size = 0;
        for (count, frames) in steps {
            prop_assert_eq!(journal.append(&batch(size + 1..=size + count)).unwrap(), head(size + count));
            size += count;
            if let Some(frames) = frames {
                drop(journal);
                journal = Journal::open(folder.dir(), Options { segment_entries: frames * 256, ..options() }).unwrap();
            }
            for seq in (1..=size).rev().step_by(101) {
                prop_assert_eq!(journal.reader().get(seq).unwrap(), line(seq));
            }
        }
        drop(journal);
        folder.check_recovers_to(size);
    }
}

#[test]
fn a_large_batch_spans_many_segments() {
    Folder::with_entries(6000).check_recovers_to(6000);
}

#[test]
fn full_segments_are_sealed_in_a_form_that_other_tools_read() {
    let folder = Folder::with_entries(1100);
    assert_eq!(folder.names(), [&sealed(1), &sealed(513), &plain(1025), "HASHES", "HEAD"]);
    assert_eq!(zstd::decode_all(&folder.read(&sealed(513))[..]).unwrap(), batch(513..=1024));

    let mut seekable = zeekstd::Decoder::new(std::fs::File::open(folder.path(&sealed(1))).unwrap()).unwrap();
    seekable.set_lower_frame(1).unwrap();
    let mut second_frame = Vec::new();
    seekable.read_to_end(&mut second_frame).unwrap();
    assert_eq!(second_frame, batch(257..=512));
}

#[test]
fn create_makes_the_folder_and_refuses_only_a_journal_with_entries() {
    let folder = Folder::empty();
    let dir = folder.path("data/journal");
    assert_eq!(Journal::create(&dir, options()).unwrap().head(), head(0));
    Journal::create(&dir, options()).unwrap().append(&batch(1..=1)).unwrap();
    assert!(matches!(Journal::create(&dir, options()), Err(Error::Exists { .. })));
    std::fs::remove_file(dir.join("HEAD")).unwrap();
    assert!(matches!(Journal::create(&dir, options()), Err(Error::Exists { .. })));
}

#[test]
fn segments_must_be_whole_frames() {
    for segment_entries in [0, 100, 257] {
        let refused = Journal::create(Folder::empty().dir(), Options { segment_entries, ..options() });
        assert!(matches!(refused, Err(Error::InvalidOptions { .. })));
    }
}

#[test]
fn an_invalid_batch_writes_nothing_and_stops_the_writer() {
    let too_long = [b"{}\n", &vec![b'x'; MAX_LINE_BYTES + 1][..], b"\n"].concat();
    for invalid in [&b"{}\n{}"[..], &too_long] {
        let folder = Folder::with_entries(5);
        let mut journal = folder.open().unwrap();
        assert!(matches!(journal.append(invalid), Err(Error::InvalidBatch { line: 2, .. })));
        assert!(matches!(journal.append(b"{}\n"), Err(Error::Stopped { .. })));
        assert_eq!(folder.read(&plain(1)), batch(1..=5));
    }
}

#[test]
fn a_batch_that_fails_half_way_is_never_seen() {
    let folder = Folder::with_entries(500);
    let mut journal = folder.open().unwrap();
    std::fs::create_dir(folder.path(&plain(513))).unwrap();
    assert!(matches!(journal.append(&batch(501..=520)), Err(Error::Io { .. })));
    std::fs::remove_dir(folder.path(&plain(513))).unwrap();
    assert!(matches!(journal.append(&batch(501..=520)), Err(Error::Stopped { .. })));
    assert_eq!(journal.head(), head(500));
    assert_eq!(read(&journal.reader(), 499..=520).unwrap(), batch(499..=500));
    drop(journal);
    folder.check_recovers_to(500);
    assert_eq!(folder.set_aside(), batch(501..=512));
}

#[test]
fn the_longest_line_is_read_back() {
    let folder = Folder::empty();
    let mut journal = Journal::create(folder.dir(), options()).unwrap();
    let longest = [&vec![b'x'; MAX_LINE_BYTES][..], b"\n"].concat();
    journal.append(&longest).unwrap();
    assert!(journal.reader().get(1).unwrap() == longest[..MAX_LINE_BYTES]);
}

#[test]
fn room_is_free_space_above_the_reserve() {
    let folder = Folder::with_entries(0);
    assert!(folder.open().unwrap().has_room().unwrap());
    let journal = Journal::open(folder.dir(), Options { reserve_bytes: u64::MAX, ..options() }).unwrap();
    assert!(!journal.has_room().unwrap());
}
