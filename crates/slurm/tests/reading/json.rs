use hourbook_slurm::{Options, Row};

use crate::{check, check_with, options, rows};

const JOB: &str = r#"{"job_id":7,"name":"SECRET \"}]","cluster":"skua","account":"kelp","nodes":"n1",
    "state":{"current":["COMPLETED"]},"array":{"job_id":0,"task_id":{"set":false,"number":0}},
    "time":{"submission":1749542405,"start":1749542410,"end":1749542510,"elapsed":100,"limit":60},
    "tres":{"allocated":[{"type":"cpu","name":"","count":4},{"type":"energy","count":-2},
    {"type":"gres","name":"gpu:a100","count":2}]}}"#;
const RUN: &str = "job=7 cluster=skua elapsed_seconds=100 cpus=4 gpus=2";

fn document(from: &str, to: &str) -> String {
    assert!(JOB.contains(from));
    format!(r#"{{"meta":{{}},"jobs":[{}],"errors":[]}}"#, JOB.replace(from, to))
}

#[test]
fn shapes_of_values() {
    for (from, to, expected) in [
        (r#"["COMPLETED"]"#, r#""TIMEOUT""#, "state=TIMEOUT limit_seconds=3600 shown=-"),
        ("COMPLETED", r#"PENDING","REQUEUED"#, "state=REQUEUED"),
        ("COMPLETED", r#"RUNNING","RESIZING"#, "state=RESIZING elapsed_seconds=100"),
        ("COMPLETED", "RUNNING", "end=- elapsed_seconds=0"),
        (":60", r#":{"set":false,"infinite":true,"number":0}"#, "limit_seconds=-"),
        (r#"0,"task_id":{"set":false"#, r#"5,"task_id":{"set":true"#, "job=7 shown=5_0"),
        (":100", r#":"100.0""#, RUN),
        ("1749542410", "0", "no run"),
        ("1749542410", "null", "no run"),
        ("1749542410", "4294967294", "no run"),
        ("1749542510", "0", "rejected end"),
        (":100", ":-7", "rejected time.elapsed"),
        (r#"{"current":["COMPLETED"]}"#, r#""SECRET""#, "rejected wrong type"),
    ] {
        check(document(from, to), &[expected]);
    }
}

#[test]
fn shapes_of_files() {
    let plain = document("", "");
    check(format!("$ sacct --json\n{plain}\n{plain}\n$ "), &[&format!("@2 {RUN}"), "@7 job=7"]);
    for input in [format!("[{plain},{plain}]"), format!("[{JOB},{JOB},]"), format!("{JOB}\n{JOB}")] {
        check(input, &[RUN, RUN]);
    }
    check(format!(r#"{{"jobs":[{{"job_id":}},5,{JOB}]}}"#), &["rejected valid", "rejected object", RUN]);
    check(r#"{"jobs":[]}"#, &[]);
    check(r#"{"errors":[{"description":"no database"}],"jobs":[]}"#, &["warning error"]);
    check(r#"{"meta":{},"nodes":[]}"#, &["refused no jobs"]);
    check(r#"{"jobs":[{"job_id":7,"job_state":"RUNNING"}]}"#, &["refused squeue"]);
    check(r#"{"name":"left-pad"}"#, &["refused neither"]);
    check_with(&Options { cluster: None, ..options() }, document("skua", ""), &["refused --cluster"]);
}

#[test]
fn a_cut_file_gives_its_whole_jobs_and_one_rejection() {
    let whole = format!(r#"{{"jobs":[{JOB},{JOB}],"errors":[]}}"#);
    for length in 8..whole.len() {
        let jobs = whole[..length].matches(JOB).count();
        check(&whole[..length], &[vec![RUN; jobs], vec!["rejected cut"]].concat());
    }
}

#[test]
fn deep_nesting_needs_no_stack() {
    let nest = |open: &str, close: &str| format!("{}1{}", open.repeat(100_000), close.repeat(100_000));
    check(document(r#""n1""#, &format!(r#""n1","steps":{}"#, nest("[", "]"))), &[RUN]);
    check(document(":100", &format!(":{}", nest(r#"{"number":"#, "}"))), &["rejected"]);
}

#[test]
fn a_rejected_job_can_be_retried_alone() {
    let early = Options { now: "2020-01-01T00:00:00Z".parse().unwrap(), ..options() };
    let [Row::Rejected(rejected)] = &rows(document("", "").as_bytes(), &early).unwrap()[..] else { panic!() };
    check(&rejected.bytes, &[RUN]);
}
