//! Faults that do harm only together, too rarely for a few seeds to meet them. Each has a step that guards against it.

use hourbook_journal::{Journal, Options};

use super::{
    disk::{Fault, Machine, Trap},
    failure_of,
};

fn options(segment_entries: u64) -> Options {
    Options { segment_entries, reserve_bytes: 0 }
}

fn lines(text: &str, count: usize) -> Vec<u8> {
    format!("{text}\n").repeat(count).into()
}

/// `story` has the machine and the steps to skip. It must hold for every seed, and fail for some without `guard`.
fn check(guard: &'static [&'static str], story: impl Fn(&Machine, &'static [&'static str])) {
    (0..100).for_each(|seed| story(&Machine::new(seed), &[]));
    assert!((0..100).any(|seed| failure_of(|| story(&Machine::new(seed), guard)).is_some()), "{guard:?} is needless");
}

#[test]
fn a_head_that_only_the_cache_has_after_a_failed_sync_is_not_believed() {
    check(&["uncache HEAD"], |machine, skipped| {
        let dir = machine.path("journal");
        machine.disk().skipped = skipped;
        let mut journal = Journal::create(&dir, options(256)).unwrap();
        let mut shown = journal.head();
        for (spared, fault) in [(1, Fault::Fail), (0, Fault::PowerCut)] {
            shown = journal.head();
            machine.disk().traps.push(Trap { aim: "sync HEAD", spared, fault });
            journal.append(&lines("entry", 1)).unwrap_err();
            machine.restart();
            journal = Journal::open(&dir, options(256)).unwrap();
        }
        assert!(journal.head().size >= shown.size);
    });
}

#[test]
fn a_segment_that_a_killed_start_set_aside_does_not_come_back() {
    check(&["sync journal/"], |machine, skipped| {
        let dir = machine.path("journal");
        let mut journal = Journal::create(&dir, options(256)).unwrap();
        journal.append(&lines("acknowledged", 200)).unwrap();
        let kill = |aim, spared| Trap { aim, spared, fault: Fault::Kill };
        machine.disk().traps.extend([kill("sync segment", 1), kill("sync set-aside/", 0)]);
        journal.append(&lines("unanswered", 100)).unwrap_err();
        machine.restart();
        Journal::open(&dir, options(256)).unwrap_err();
        machine.restart();

        machine.disk().skipped = skipped;
        let head = Journal::open(&dir, options(512)).unwrap().append(&lines("in its place", 100)).unwrap();
        machine.cut_power();
        assert_eq!(Journal::open(&dir, options(512)).unwrap().head(), head);
    });
}
