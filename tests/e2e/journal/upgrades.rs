//! Data of each released format opens whole. The folders in `tests/fixtures/formats` are never made anew.

mod recorded;

use std::{collections::BTreeSet, fs, process::Command};

use hourbook_types::Su;
use serde_json::{Value, json};

use crate::harness::{Ledger, Ran, has, repository};

const KINDS_OF_FORMAT_1: usize = 36;

const FORMAT_1: [&str; 2] = ["1", "1-edge-cases"];

pub fn golden(folder: &str) -> Ledger {
    let ledger = Ledger::unmade();
    Ran::of(Command::new("cp").arg("-rT").arg(repository("tests/fixtures/formats").join(folder)).arg(ledger.path("")))
        .exits(0);
    ledger
}

/// A later release may add fields to an answer, and advice to a doubt.
fn differences(found: &Value, recorded: &Value, place: &str) -> Vec<String> {
    match (found, recorded) {
        (Value::Object(_), Value::Object(fields)) => fields
            .iter()
            .flat_map(|(name, field)| differences(&found[name], field, &format!("{place}.{name}")))
            .collect(),
        (Value::Array(found), Value::Array(items)) if found.len() == items.len() => {
            found.iter().zip(items).flat_map(|(found, item)| differences(found, item, place)).collect()
        }
        (Value::String(found), Value::String(doubt)) if place.ends_with(".overridden") && found.starts_with(doubt) => {
            vec![]
        }
        _ => Vec::from_iter((found != recorded).then(|| format!("{place} is {found}, and was {recorded}"))),
    }
}

#[track_caller]
fn assert_verifies(ledger: &Ledger, golden: &Ledger) {
    let [note, keys] = ["checkpoint.note", "keys.txt"].map(|name| golden.path(name).display().to_string());
    has(&ledger.json(&format!("audit verify --checkpoint {note} --key {keys}")), json!({ "ok": true }));
    assert_eq!(ledger.run("audit checkpoint").exits(0).stdout, fs::read_to_string(note).unwrap());
}

fn assert_is_whole(ledger: &Ledger, golden: &Ledger) {
    assert_verifies(ledger, golden);
    let answers: Value = serde_json::from_slice(&fs::read(golden.path("answers.json")).unwrap()).unwrap();
    assert!(answers.as_object().unwrap().len() >= 10);
    for (line, recorded) in answers.as_object().unwrap() {
        assert_eq!(differences(&ledger.json(line), recorded, line), [""; 0]);
    }
}

#[test]
fn a_folder_of_format_1_with_every_kind_of_entry_gives_its_answers_and_takes_more() {
    let ledger = golden("1");
    assert_is_whole(&ledger, &ledger);
    fs::remove_dir_all(ledger.data().join("views")).unwrap();
    assert_is_whole(&ledger, &ledger);

    let journal = ledger.journal();
    let kind_of = |line| serde_json::from_str::<Value>(line).unwrap()["kind"].to_string();
    assert_eq!(BTreeSet::from_iter(journal.lines().map(kind_of)).len(), KINDS_OF_FORMAT_1);
    ledger.json(&format!("confirm date {}", ledger.json("status")["today"].as_str().unwrap()));
    ledger.json("grant kelp 1");
    assert!(ledger.journal().strip_prefix(&journal).is_some_and(|added| !added.is_empty()));
    ledger.assert_audit_passes();
}

#[test]
fn a_backup_of_format_1_is_restored() {
    let (golden, restored) = (golden("1"), Ledger::unmade());
    restored.json(&format!("restore {}", golden.path("backup.tar.zst").display()));
    assert_is_whole(&restored, &golden);
}

#[test]
fn the_edge_cases_of_format_1_verify_in_their_folder_and_from_their_backup() {
    let (golden, restored) = (golden("1-edge-cases"), Ledger::unmade());
    restored.json(&format!("restore {}", golden.path("backup.tar.zst").display()));
    [&golden, &restored].into_iter().for_each(|ledger| assert_verifies(ledger, &golden));
}

#[test]
fn history_and_billed_use_leave_a_stored_overdraft_from_the_upgrades_day() {
    for folder in FORMAT_1 {
        let ledger = golden(folder);
        let today = ledger.json("status")["today"].as_str().unwrap().parse::<hourbook_types::Day>().unwrap();
        let past = |ledger: &Ledger| {
            (ledger.items("finance invoices"), ledger.items(&format!("balance --at {}", today.plus_days(-1))))
        };
        let (before, owed) = (past(&ledger), ledger.items("balance"));
        ledger.json(&format!("confirm date {today}"));
        ledger.json("reallocate");
        assert_eq!(past(&ledger), before);
        let su = |value: &Value| value.as_str().unwrap().parse::<Su>().unwrap();
        let overdraft = |balances: &[Value]| balances.iter().map(|balance| su(&balance["overdraft"])).sum::<Su>();
        let entries = ["billing", "history"].map(|kind| ledger.items(&format!("entries --kind {kind} --all"))).concat();
        let left: Su = entries.iter().map(|entry| su(&entry["postings"][0]["amount"])).sum();
        assert!(left > Su::ZERO && entries.iter().all(|entry| entry["v"] == 2), "{folder}");
        assert_eq!(overdraft(&owed) - left, overdraft(&ledger.items("balance")), "{folder}");
        ledger.assert_audit_passes();
    }
}
