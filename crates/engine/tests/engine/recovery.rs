//! Starting from files that are not as they were left.

use std::{fs, path::Path};

use hourbook_engine::{Engine, Error, Folder};
use hourbook_rules::Decision;
use uuid::Uuid;

use crate::ledger::{DAY, Ledger, begin, copy_folder, grant, hour, keyed, open, reject, report, the};

/// Its last entry is the same whatever `cpus` is.
fn busy(id: Uuid, cpus: u32) -> Ledger {
    let ledger = Ledger::with(id, 100);
    ledger.take([open("lab", "2026-01-30"), keyed("k", grant("lab", "5"))]);
    ledger.take((0..40).map(|job| report(hour(job * 50, i64::from(job) * DAY, cpus))));
    ledger.take([reject("{")]);
    ledger
}

/// After `meddle` has been at the views, every answer is the same and nothing is taken twice.
#[track_caller]
fn check(meddle: impl FnOnce(&Path)) {
    let mut ledger = busy(Uuid::nil(), 1);
    let (answers, head) = (ledger.answers(), ledger.engine.head());
    ledger.restart(|ledger| meddle(&ledger.path("data/views")));
    ledger.take([report(hour(50, DAY, 1)), keyed("k", grant("lab", "5")), reject("{")]);
    assert_eq!((ledger.answers(), ledger.engine.head()), (answers, head));
}

fn edit(file: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(file).unwrap();
    change(&mut bytes);
    fs::write(file, bytes).unwrap();
}

#[test]
fn missing_views_are_rebuilt() {
    check(|views| fs::remove_dir_all(views).unwrap());
    check(|views| fs::remove_file(views.join("db")).unwrap());
    check(|views| fs::remove_file(views.join("conf")).unwrap());
    check(|views| fs::remove_dir_all(views).and_then(|()| fs::write(views, "not a folder")).unwrap());
}

#[test]
fn damaged_views_are_rebuilt() {
    check(|views| edit(&views.join("conf"), |bytes| bytes.fill(b'x')));
    check(|views| edit(&views.join("db"), |bytes| bytes.truncate(bytes.len() / 2)));
    check(|views| edit(&views.join("db"), |bytes| bytes.fill(0xff)));
    for first in [0, 100, 1_000, 5_000] {
        check(|views| {
            edit(&views.join("db"), |bytes| bytes.iter_mut().skip(first).step_by(997).for_each(|byte| *byte ^= 1))
        });
    }
}

/// Changes each page behind sled's back, and leaves the snapshot sound.
pub fn spoil_pages(views: &Path, spoil: fn(&sled::Db, &[u8])) {
    let spoilt = views.with_extension("spoilt");
    copy_folder(views, &spoilt);
    let db = sled::Config::new().path(&spoilt).segment_size(16 << 10).open().unwrap();
    db.iter().keys().map(Result::unwrap).filter(|key| key != b"\0root").for_each(|key| spoil(&db, &key));
    db.flush().unwrap();
    copy_folder(&spoilt, views);
}

#[test]
fn a_lost_or_wrong_page_is_noticed_by_the_write_or_query_that_needs_it() {
    check(|views| spoil_pages(views, |db, key| drop(db.remove(key))));
    check(|views| spoil_pages(views, |db, key| drop(db.insert(key, "other"))));

    let mut ledger = busy(Uuid::nil(), 1);
    let answers = ledger.answers();
    ledger.restart(|ledger| spoil_pages(&ledger.path("data/views"), |db, key| drop(db.remove(key))));
    assert_eq!(ledger.answers(), answers);
}

#[test]
fn a_dry_run_has_damaged_views_rebuilt_too() {
    let mut ledger = busy(Uuid::nil(), 1);
    ledger.restart(|ledger| spoil_pages(&ledger.path("data/views"), |db, key| drop(db.remove(key))));
    let outcomes = ledger.engine.rehearse().unwrap().submit(&[report(hour(50, DAY, 1))]).unwrap();
    assert_eq!(outcomes, [Ok(Decision::Nothing)]);
}

#[test]
fn the_views_of_another_journal_are_not_believed_even_if_its_last_line_is_the_same() {
    for other in [busy(Uuid::max(), 2), busy(Uuid::nil(), 2)] {
        other.engine.close().unwrap();
        check(|views| copy_folder(&other.path("data/views"), views));
    }
}

#[test]
fn a_journal_restored_from_an_older_copy_takes_its_lost_runs_again() {
    let mut ledger = busy(Uuid::nil(), 1);
    let older = ledger.answers();
    ledger.restart(|ledger| copy_folder(&ledger.path("data/journal"), &ledger.path("backup")));
    ledger.take([report(hour(7, 50 * DAY, 100))]);
    let newer = ledger.answers();
    ledger.restart(|ledger| copy_folder(&ledger.path("backup"), &ledger.path("data/journal")));
    assert_eq!(ledger.answers(), older);
    ledger.take([report(hour(7, 50 * DAY, 100))]);
    assert_eq!(ledger.answers(), newer);
}

#[test]
fn what_was_answered_is_in_the_files_before_any_stop() {
    let ledger = busy(Uuid::nil(), 1);
    fs::create_dir(ledger.path("crashed")).unwrap();
    copy_folder(&ledger.path("data/journal"), &ledger.path("crashed/journal"));
    let recovered = Engine::open(&Folder::new(ledger.path("crashed")), ledger.options.clone()).unwrap();
    assert_eq!(recovered.state(), ledger.engine.state());
}

#[test]
fn one_folder_has_one_writer_and_one_beginning() {
    let ledger = Ledger::new();
    let (folder, options) = (ledger.engine.folder(), &ledger.options);
    assert!(matches!(Engine::open(folder, options.clone()), Err(Error::InUse(_))));
    assert!(matches!(folder.init(&begin(Uuid::max()), options), Err(Error::AlreadyBegun(_))));
    assert!(matches!(ledger.engine.command(begin(Uuid::max())), Err(Error::Refused(_))));
    ledger.take([open("lab", "2026-01-30")]);
    ledger.engine.close().unwrap();
    assert!(matches!(ledger.engine.command(grant("lab", "1")), Err(Error::Stopped)));
    assert!(Engine::open(folder, options.clone()).unwrap().state().account(&the("lab")).is_ok());
}

#[test]
fn neither_a_refused_beginning_nor_an_open_makes_a_folder() {
    let ledger = Ledger::new();
    let nowhere = Folder::new(ledger.path("nowhere"));
    assert!(matches!(nowhere.init(&grant("lab", "1"), &ledger.options), Err(Error::Refused(_))));
    assert!(matches!(Engine::open(&nowhere, ledger.options.clone()), Err(Error::NoLedger(_))));
    assert!(!nowhere.path().exists());
}
