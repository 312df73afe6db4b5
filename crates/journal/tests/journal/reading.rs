use std::ops::RangeInclusive;
use std::thread;

use hourbook_journal::{Error, Journal, Lines, Options, Reader};

use crate::fixture::{Folder, batch, head, line, options, read};

#[test]
fn handles_can_cross_threads() {
    fn sent<T: Send + 'static>() {}
    fn shared<T: Clone + Send + Sync>() {}
    sent::<Journal>();
    sent::<Lines>();
    shared::<Reader>();
}

#[test]
fn entries_are_reached_in_either_form_and_ranges_are_clamped() {
    let folder = Folder::with_entries(900);
    for reader in [folder.reader(), folder.open().unwrap().reader()] {
        for seq in [1, 2, 256, 257, 512, 513, 768, 769, 900] {
            assert_eq!(reader.get(seq).unwrap(), line(seq));
            assert_eq!(read(&reader, seq..=u64::MAX).unwrap(), batch(seq..=900));
            assert_eq!(read(&reader, 0..=seq).unwrap(), batch(1..=seq));
        }
        for seq in [0, 901, u64::MAX] {
            assert!(matches!(reader.get(seq), Err(Error::NoSuchEntry { size: 900, .. })));
            assert_eq!(read(&reader, seq..=seq).unwrap(), b"");
        }
        assert_eq!(read(&reader, RangeInclusive::new(7, 6)).unwrap(), b"");
    }
}

#[test]
fn one_stream_reaches_any_entry_from_any_other() {
    let folder = Folder::with_entries(1_400);
    let (reader, seqs) = (folder.reader(), [1, 2, 255, 256, 257, 258, 512, 513, 700, 769, 1_024, 1_025, 1_300, 1_400]);
    for first in seqs {
        let mut lines = reader.lines(1..=u64::MAX);
        for seq in seqs.into_iter().flat_map(|second| [first, second]) {
            assert_eq!(lines.line_at(seq).unwrap(), line(seq));
        }
        assert!(matches!(lines.line_at(1_401), Err(Error::NoSuchEntry { size: 1_400, .. })));
    }
}

#[test]
fn an_opened_reader_stays_at_its_head_while_its_segment_is_sealed() {
    let folder = Folder::with_entries(300);
    let reader = folder.reader();
    let mut under_way = reader.lines(1..=u64::MAX);
    assert_eq!(under_way.next_line().unwrap().unwrap(), line(1));

    folder.open().unwrap().append(&batch(301..=1100)).unwrap();
    for seq in 2..=300 {
        assert_eq!(under_way.next_line().unwrap().unwrap(), line(seq));
    }
    assert_eq!(under_way.next_line().unwrap(), None);
    assert_eq!(reader.head(), head(300));
    assert_eq!(read(&reader, 250..=400).unwrap(), batch(250..=300));
    assert!(reader.find_damage().unwrap().is_none());
}

#[test]
fn readers_see_whole_batches_while_the_writer_appends_and_seals() {
    const BATCH_ENTRIES: u64 = 100;
    let folder = Folder::empty();
    let mut journal = Journal::create(folder.dir(), Options { segment_entries: 256, ..options() }).unwrap();
    let following = journal.reader();
    let writer = thread::spawn(move || {
        for size in (0..60).map(|batches| batches * BATCH_ENTRIES) {
            journal.append(&batch(size + 1..=size + BATCH_ENTRIES)).unwrap();
        }
    });
    let check = |open: &dyn Fn() -> Reader| loop {
        let is_last = writer.is_finished();
        let reader = open();
        let size = reader.head().size;
        assert_eq!(size % BATCH_ENTRIES, 0);
        let recent = size.saturating_sub(400) + 1..=size;
        assert!(read(&reader, recent.clone()).unwrap() == batch(recent));
        assert_eq!(reader.find_damage().unwrap().map(|damage| damage.to_string()), None);
        if is_last {
            break assert_eq!(reader.head(), head(6000));
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| check(&|| following.clone()));
        // Shares nothing with the writer but the folder, like a reader in another process.
        check(&|| folder.reader());
    });
}
