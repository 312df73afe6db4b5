//! Real captures, and the cases whose totals need nothing that core does across rows.

use std::collections::BTreeSet;

use hourbook_slurm::{Options, Row};
use hourbook_types::RunRecord;
use serde_json::Value;

use crate::{fixture, options, rows};

fn reports(path: &str, options: &Options) -> Vec<RunRecord> {
    let reports = rows(&*fixture(path), options).unwrap().into_iter().filter_map(|row| match row {
        Row::Report(report) => Some(report),
        Row::NotARun => None,
        Row::Rejected(rejected) => panic!("{path}: {}", rejected.cause),
    });
    reports.collect()
}

/// Runs, CPU-seconds and GPU-seconds.
fn totals(reports: &[RunRecord]) -> [u64; 3] {
    let ended = || reports.iter().filter(|report| report.end.is_some());
    let seconds =
        |units: fn(&RunRecord) -> u32| ended().map(|run| u64::from(units(run)) * u64::from(run.elapsed_seconds)).sum();
    [ended().count() as u64, seconds(|run| run.cpus), seconds(RunRecord::gpu_count)]
}

#[test]
fn every_spelling_of_a_workload_gives_the_same_reports() {
    let read = |path: String| BTreeSet::from_iter(reports(&path, &options()));
    for (folder, others) in [
        (
            "26.05-kafka",
            &["-X-D-parsable.txt", "-X-D-by-jobid.txt", "-steps-D-parsable2.txt", ".json", "-X-v0.0.42.json"][..],
        ),
        ("22.05-script", &["-X-D-epoch-noconvert-0x1f.txt", "-steps-D-parsable2.txt", ".json"]),
        ("22.05-elasticsearch", &["-X-D-by-jobid.txt"]),
    ] {
        let plain = read(format!("captures/{folder}/sacct-X-D-parsable2.txt"));
        for other in others {
            let other_reports = read(format!("captures/{folder}/sacct{other}"));
            let differing: Vec<_> = plain.symmetric_difference(&other_reports).collect();
            assert!(differing.is_empty(), "{folder}/sacct{other}: {differing:#?}");
        }
    }
}

#[test]
fn messages_and_sacct_name_the_same_runs() {
    let [dump, ends, starts] = ["sacct.json", "topic-lab.jsonl", "topic-lab-job-start.jsonl"]
        .map(|file| reports(&format!("captures/26.05-kafka/{file}"), &options()));
    assert_eq!([totals(&dump), totals(&ends), totals(&starts)], [[48, 971, 46], [48, 1_031, 46], [0; 3]]);
    let keys = |reports: &[RunRecord]| {
        BTreeSet::from_iter(reports.iter().map(|run| (run.job, run.shown, run.submit, run.memory_mib, run.gpus)))
    };
    assert_eq!(keys(&dump), keys(&ends));
    assert_eq!(keys(&dump), keys(&starts));
}

#[test]
fn cases_have_their_totals() {
    let cases: Vec<Value> = serde_json::from_slice(&fixture("cases/cases.json")).unwrap();
    let needs_core = ["overlapping-windows", "arrays-and-components", "resized", "suspended"];
    for case in cases.iter().filter(|case| case["exit"] == serde_json::json!([0])) {
        let words = |key: &str| case[key].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
        let argument = |flag| words("args").skip_while(|word| *word != flag).nth(1);
        let options = Options {
            zone: argument("--timezone").unwrap_or("UTC").parse().unwrap(),
            cluster: argument("--cluster").map(|name| name.parse().unwrap()),
            columns: argument("--columns").map(|names| names.split(',').map(String::from).collect()),
            delimiter: argument("--delimiter").map(String::from),
            ..options()
        };
        let mut runs: Vec<_> = words("files").flat_map(|file| reports(&format!("cases/{file}"), &options)).collect();
        let mut seen = BTreeSet::new();
        runs.retain(|run| run.end.is_some() && seen.insert((run.cluster.clone(), run.job, run.start)));
        if !needs_core.iter().any(|name| case["name"] == *name) {
            let expected = ["runs", "cpu_seconds", "gpu_seconds"].map(|key| case[key].as_u64().unwrap());
            let name = &case["name"];
            // Where a local time in the repeated hour fits either way, core looks it up under both.
            let ambiguous = runs.iter().filter(|run| run.other_submit.is_some()).count();
            runs.retain(|run| run.other_submit.is_none());
            assert_eq!(totals(&runs), expected, "{name}");
            assert!(ambiguous <= 1, "{name}");
        }
    }
}
