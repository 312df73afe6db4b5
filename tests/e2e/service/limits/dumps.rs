//! What `import` reads.

use std::fs::File;

use serde_json::json;

use super::{MIB, check, numbered, run};
use crate::harness::{HEADER, Job, Ledger};

fn job() -> Job {
    Job::hour(1, "kelp", "2025-03-01", 1)
}

/// `allocated` follows its CPU.
fn json_job(allocated: &str) -> String {
    format!(
        r#"{{"jobs": [{{"job_id": 1, "cluster": "tern", "account": "kelp", "state": {{"current": "COMPLETED"}},
        "time": {{"submission": 1740000000, "start": 1740000000, "end": 1740000060}},
        "tres": {{"allocated": [{{"type": "cpu", "count": 1}}{allocated}]}}}}]}}"#
    )
}

#[test]
fn a_file_that_is_no_dump_is_refused_whole() {
    let ledger = Ledger::new("");
    let (before, row) = (ledger.journal(), job().row());
    let no_header = "has no header";
    for (options, content, words) in [
        (String::new(), format!("{}{HEADER}\n{row}\n", "a title\n".repeat(1_000)), no_header),
        (String::new(), format!("{}\n{HEADER}\n{row}\n", "a".repeat(MIB)), no_header),
        (String::new(), format!("{HEADER}{}\n{row}\n", "|x".repeat(1_024)), no_header),
        (String::new(), format!("{HEADER}\n{}", "tern|1|1\n".repeat(1_000)), "too many to record"),
        (String::new(), format!("{HEADER}\n{}{row}\n", "tern|1|1\n".repeat(10_001)), "too many to record"),
        (format!("--columns {}x", "x,".repeat(1_024)), row.clone(), "1,024 names"),
        (format!("--columns {}", "x".repeat((32 << 10) + 1)), row.clone(), "32 KiB"),
        (format!("--delimiter {}", "|".repeat(33)), row.clone(), "32 bytes"),
        (format!("--columns {}x", "x,".repeat(1_023)), format!("sep={}\n{row}\n", "|".repeat(MIB / 2)), "--columns"),
    ] {
        check(&ledger, &format!("import input {options}"), content, 1, words);
    }
    check(&ledger, "import input", [0x1f, 0x8b, 8, 0], 1, "cut off or damaged");
    run(&ledger, "import /dev/zero").exits(1).says("is a device");
    run(&ledger, &format!("import {}", "input ".repeat(5_001))).exits(1).says("5,000 files");
    File::create(ledger.path("sparse")).unwrap().set_len((16 << 30) + 1).unwrap();
    run(&ledger, "import sparse").exits(1).says("16 GiB");
    assert_eq!(ledger.journal(), before);
}

#[test]
fn a_row_past_a_limit_is_rejected_alone() {
    let ledger = Ledger::new("");
    let (row, good) = (job().row(), Job { id: 2, ..job() }.row());
    for (bad, words) in [
        ("a".repeat(32 * MIB + 1), "over 32 MiB"),
        (format!("{row}{}", "|x".repeat(4_096)), "more fields"),
        (Job { cpus: 100_000_001, ..job() }.row(), "over 10^8"),
        (
            Job { start: "2015-01-01T00:00:00Z".parse().unwrap(), seconds: 6 * 365 * 86_400, ..job() }.row(),
            "five years",
        ),
        (format!("{row}{}", numbered(65, |kind| format!(",gres/gpu:t{kind}=1"))), "64 GPU types"),
        (row.replace("kelp", &"k".repeat(129)), "128 bytes"),
        (row.replace("ines", &"i".repeat(4_097)), "4096 bytes"),
        (row.replace("|n1|", "|n[1-4294967295][1-9]|").replace(",node=1", ""), "over 10^8"),
    ] {
        check(&ledger, "import input", format!("{HEADER}\n{bad}\n{good}\n"), 3, words);
    }
    assert_eq!(ledger.totals(), [1, 3_600, 0]);
}

#[test]
fn json_is_bounded_in_depth_and_breadth() {
    let ledger = Ledger::new("");
    let deep = format!("{}1{}", r#"{"number":"#.repeat(100_000), "}".repeat(100_000));
    let message = job().end_message().to_string();
    check(&ledger, "import input", message.replace("7200", &deep), 3, "is not valid");
    check(
        &ledger,
        "import input",
        format!(r#"{},"unread":{deep}}}"#, message.strip_suffix('}').unwrap()),
        0,
        "Charged",
    );

    let resources = |count| json_job(&r#",{"type":""}"#.repeat(count));
    check(&ledger, "import input", resources(1_024), 3, "1,024 kinds of resource");
    check(&ledger, "import input", resources(1_023), 0, "Charged");

    let types = numbered(20_000, |kind| format!(r#""t{kind}":1,"#));
    let event = format!(r#"{{"feed":"sacct","elapsed_seconds":1,"gpu_types":{{{types}"t":1}}}}"#);
    check(&ledger, "import input", event, 3, "over 128 KiB");
}

#[test]
fn a_list_of_nodes_is_not_spelt_out_without_end() {
    let ledger = Ledger::new("--policy nyu");
    let mut message = job().end_message();
    message["nodes"] = json!(format!("{}[0-199999]", "n".repeat(4_000)));
    message["tres_alloc"] = json!("cpu=1,gres/gpu=1,node=1");
    check(&ledger, "import input", message.to_string(), 0, "Charged");
    assert_eq!(ledger.totals(), [1, 3_600, 3_600]);
    let nodes = message["nodes"].as_str().unwrap();
    let refund = format!("refund --from 2025-03-01 --to 2025-03-02 --reason outage --nodes {nodes}");
    run(&ledger, &refund).exits(1).says("write them as Slurm does");
}
