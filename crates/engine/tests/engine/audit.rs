//! The audit names the first entry that the rules would not have given.

use std::fs;

use hourbook_engine::audit::{Audit, Failure, verify_folder};

use crate::ledger::{DAY, Ledger, grant, hour, keyed, open, report};

/// Entry 2 opens the lab, 3 is its grant, 4 to 6 charge 11, 22 and 33 SU, and 7 and 8 are grants by hand.
fn ledger() -> Ledger {
    let ledger = Ledger::new();
    ledger.take([open("lab", "2026-01-30")]);
    ledger.take((1..=3).map(|job| report(hour(job, 40 * DAY, 11 * job))));
    ledger.take([keyed("a", grant("lab", "5")), keyed("b", grant("lab", "5"))]);
    ledger
}

/// After `tamper`, which finds entry N at N - 1, an export fails at `seq` with these words.
#[track_caller]
fn check(tamper: impl FnOnce(&mut Vec<String>), seq: u64, words: &str) {
    let ledger = ledger();
    let mut lines = ledger.lines();
    tamper(&mut lines);
    fs::write(ledger.path("export"), lines.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    let failure = Audit::default().file(&ledger.path("export")).unwrap().failure.expect("the audit fails");
    assert!(failure.seq == Some(seq) && failure.cause.contains(words), "{failure:?}");
}

fn replace(line: &mut String, old: &str, new: &str) {
    assert!(line.contains(old), "{line}");
    *line = line.replace(old, new);
}

#[test]
fn an_export_has_the_root_of_its_ledger() {
    let ledger = ledger();
    fs::write(ledger.path("export"), ledger.lines().join("\n")).unwrap();
    let verdict = Audit::default().file(&ledger.path("export")).unwrap();
    assert!(verdict.failure.is_none());
    assert_eq!(verdict.head, ledger.engine.head());
}

#[test]
fn a_changed_price_is_named() {
    check(|lines| replace(&mut lines[4], "22\"", "21\""), 5, r#"amount should be "22", and is "21""#);
    check(|lines| replace(&mut lines[4], "\"-22\"", "\"-21\""), 5, "its postings sum to 1");
    check(|lines| replace(&mut lines[4], "\"cpus\":22", "\"cpus\":2"), 5, r#"should be "2""#);
    check(|lines| replace(&mut lines[4], "account:lab", "account:other"), 5, "postings[0].book");
    check(|lines| replace(&mut lines[0], "\"core\":\"1\"", "\"core\":\"2\""), 4, r#"should be "22""#);
    check(|lines| replace(&mut lines[2], "100000", "200000"), 3, r#"should be "100000""#);
}

#[test]
fn a_dropped_repeated_or_reordered_line_is_named() {
    check(|lines| drop(lines.remove(4)), 5, "entry 6 stands in its place");
    check(|lines| lines.insert(5, lines[4].clone()), 6, "entry 5 stands in its place");
    check(|lines| lines.swap(3, 4), 4, "entry 5 stands in its place");
    check(|lines| lines.clear(), 1, "empty");
    check(|lines| lines[7].truncate(50), 8, "EOF");
}

#[test]
fn a_repeat_is_found_under_a_new_number_too() {
    check(|lines| lines.push(lines[4].replace("\"seq\":5", "\"seq\":9")), 9, "repeats what the journal already holds");
    check(|lines| lines.push(lines[6].replace("\"seq\":7", "\"seq\":9")), 9, "repeats what the journal already holds");
    check(|lines| lines.push(lines[1].replace("\"seq\":2", "\"seq\":9")), 9, "open already");
}

#[test]
fn the_first_of_two_faults_is_the_one_named() {
    let both = |lines: &mut Vec<String>| {
        replace(&mut lines[3], "11\"", "12\"");
        lines[5] = "not JSON".into();
    };
    check(both, 4, "should be");
}

#[test]
fn a_change_that_the_rules_allow_still_breaks_the_folders_root() {
    let ledger = ledger();
    ledger.engine.close().unwrap();
    let files = ledger.path("data/journal").read_dir().unwrap().map(|file| file.unwrap().path());
    for segment in files.filter(|file| file.extension().is_some_and(|extension| extension == "jsonl")) {
        fs::write(&segment, fs::read_to_string(&segment).unwrap().replace("\"actor\":\"ada\"", "\"actor\":\"eve\""))
            .unwrap();
    }
    let Failure { cause, .. } = verify_folder(ledger.engine.folder()).unwrap().failure.expect("the audit fails");
    assert!(cause.contains("damaged"), "{cause}");
}
