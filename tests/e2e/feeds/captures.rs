//! Every known total, through `import` and `usage`.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::harness::{Ledger, capture, has, repository};

const BERLIN: &[&str] = &["--timezone", "Europe/Berlin"];
const MESSAGES: [&str; 2] = ["26.05-kafka/topic-lab-job-start.jsonl", "26.05-kafka/topic-lab.jsonl"];

fn imported(files: &[&str]) -> Ledger {
    let ledger = Ledger::new("");
    for file in files {
        ledger.import(&[&capture(file)], BERLIN).exits(0);
    }
    ledger
}

fn check_cases(folder: &Path, order: fn(&mut Vec<&str>)) {
    let cases: Vec<Value> = serde_json::from_slice(&fs::read(folder.join("cases.json")).unwrap()).unwrap();
    assert!(!cases.is_empty());
    for case in &cases {
        let words = |field: &str| case[field].as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect();
        let (mut files, arguments, ledger): (Vec<&str>, Vec<&str>, _) =
            (words("files"), words("args"), Ledger::new(""));
        order(&mut files);
        for file in files {
            let ran = ledger.import(&[folder.join(file).to_str().unwrap()], &arguments);
            assert!(case["exit"].as_array().unwrap().contains(&ran.code.into()), "{file}: {ran:#?}");
        }
        let total = &ledger.items("usage")[0];
        for field in ["runs", "cpu_seconds", "gpu_seconds"].into_iter().filter(|field| !case[field].is_null()) {
            assert_eq!(total[field], case[field], "{field} of {}", case["name"]);
        }
        ledger.assert_audit_passes();
    }
}

#[test]
fn every_case_gives_its_totals() {
    check_cases(&repository("tests/fixtures/slurm/cases"), |_| {});
}

#[test]
fn every_case_gives_its_totals_with_its_files_reversed() {
    check_cases(&repository("tests/fixtures/slurm/cases"), |files| files.reverse());
}

#[test]
#[ignore = "needs HOURBOOK_OUTSIDE_CASES: a folder of other projects' dumps, with a cases.json"]
fn outside_cases_give_their_totals() {
    check_cases(Path::new(&std::env::var("HOURBOOK_OUTSIDE_CASES").expect("HOURBOOK_OUTSIDE_CASES")), |_| {});
}

#[test]
fn every_sacct_spelling_of_26_05_gives_the_same_usage() {
    for file in [
        "sacct-X-D-by-jobid.txt",
        "sacct-X-D-parsable.txt",
        "sacct-X-D-parsable2.txt",
        "sacct-steps-D-parsable2.txt",
        "sacct-X-v0.0.42.json",
        "sacct.json",
    ] {
        let by_account = imported(&[&format!("26.05-kafka/{file}")]).items("usage --by account");
        assert_eq!(by_account.len(), 3, "{file}");
        has(&by_account[0], json!({ "account": "cfd", "runs": 15, "cpu_seconds": 457, "gpu_seconds": 41 }));
        has(&by_account[1], json!({ "account": "chem", "runs": 11, "cpu_seconds": 174, "gpu_seconds": 0 }));
        has(&by_account[2], json!({ "account": "physics", "runs": 22, "cpu_seconds": 340, "gpu_seconds": 5 }));
    }
}

#[test]
fn sacct_corrects_the_suspended_time_of_messages_in_any_order() {
    let (text, json) = ("26.05-kafka/sacct-X-D-parsable2.txt", "26.05-kafka/sacct.json");
    let ledger = imported(&MESSAGES);
    assert_eq!(ledger.totals(), [48, 1_031, 46]);
    let counts = ledger.import(&[&capture(text)], BERLIN).exits(0).json();
    has(&counts, json!({ "charged": 0, "adjusted": 1, "duplicates": 47, "rejected": 0 }));
    assert_eq!(ledger.totals(), [48, 971, 46]);

    for order in [[text, MESSAGES[1], MESSAGES[0], json], [MESSAGES[1], json, MESSAGES[1], MESSAGES[0]]] {
        let other = imported(&order);
        assert_eq!(other.items("usage --by account,user,gpu_type"), ledger.items("usage --by account,user,gpu_type"));
        assert_eq!(other.items("balance"), ledger.items("balance"));
        other.assert_audit_passes();
    }
}

#[test]
fn every_sacct_spelling_of_22_05_gives_the_same_usage() {
    for file in
        ["sacct-X-D-epoch-noconvert-0x1f.txt", "sacct-X-D-parsable2.txt", "sacct-steps-D-parsable2.txt", "sacct.json"]
    {
        let ledger = imported(&[&format!("22.05-script/{file}")]);
        assert_eq!(ledger.totals()[1..], [835, 39], "{file}");
        assert_eq!(cpu_seconds_of(&ledger, 45), 58, "{file}");
    }
}

#[test]
fn a_resized_job_is_cut_into_parts_by_its_messages_alone() {
    let (starts, ends) = ("26.05-kafka/edges-topic-lab-job-start.jsonl", "26.05-kafka/edges-topic-lab.jsonl");
    for files in [&[ends][..], &[starts, ends], &[ends, starts]] {
        assert_eq!(cpu_seconds_of(&imported(files), 47), 50, "{files:?}");
    }
}

#[test]
fn old_end_messages_beside_sacct_give_what_sacct_gives() {
    let (messages, sacct) = ("22.05-elasticsearch/posted.jsonl", "22.05-elasticsearch/sacct-X-D-by-jobid.txt");
    let usage = |files: &[&str]| imported(files).items("usage --by account,partition");
    assert_eq!(usage(&[messages, sacct]), usage(&[sacct]));
    assert_eq!(usage(&[sacct, messages]), usage(&[sacct]));
}

fn cpu_seconds_of(ledger: &Ledger, job: u32) -> u64 {
    let parts = ledger.items(&format!("jobs {job}"));
    parts.iter().map(|part| part["cpus"].as_u64().unwrap() * part["elapsed_seconds"].as_u64().unwrap()).sum()
}
