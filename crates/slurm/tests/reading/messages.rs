use hourbook_slurm::{MAX_ROW_BYTES, Options, Row, read_message};
use serde_json::{Value, json};

use crate::{check, check_with, fixture, options};

const RUN: &str = "feed=message job=7 start=2025-06-10T08:00:10Z elapsed_seconds=100 cpus=4 gpus=0 limit_seconds=300";

/// An end message with some fields changed.
fn message(changes: Value) -> String {
    let mut message = json!({
        "jobid": 7, "cluster": "skua", "account": "KELP", "state": "COMPLETED", "script": "SECRET", "nodes": "n1",
        "@submit": "2025-06-10T08:00:05", "@start": "2025-06-10T08:00:10", "@end": "2025-06-10T08:01:50",
        "elapsed": 100, "time_limit": 300, "het_job_id": 0, "het_job_offset": 0, "tres_alloc": "cpu=4,mem=8G,node=1",
    });
    message.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    message.to_string()
}

#[test]
fn events() {
    for (changes, expected) in [
        (json!({}), "cluster=skua account=kelp shown=- state=COMPLETED"),
        (json!({"state": null, "@end": null, "elapsed": null}), "end=- state=- elapsed_seconds=0 limit_seconds=300"),
        (json!({"state": "PENDING"}), "state=REQUEUED elapsed_seconds=100"),
        (json!({"state": "RESIZING", "elapsed": -301}), "state=RESIZING elapsed_seconds=0"),
        (json!({"elapsed": 170}), "elapsed_seconds=170"),
        (json!({"array_job_id": 5, "array_task_id": 0}), "job=7 shown=5_0"),
        (json!({"het_job_id": 7}), "job=7 shown=7+0"),
        (
            json!({"cluster": null, "account": "", "time_limit": 257698037640_u64}),
            "cluster=tern account=- limit_seconds=-",
        ),
        (json!({"partition": "cheap,gpu"}), "partition=cheap,gpu"),
        (json!({"script": "SECRET\n".repeat(600_000)}), RUN),
        (json!({"tres_alloc": null, "nodes": null, "elapsed": 0}), "no run"),
        (json!({"tres_alloc": null, "total_cpus": 6}), "job=7 elapsed_seconds=100 cpus=6"),
        (json!({"tres_alloc": null, "tres_fmt_alloc_str": "cpu=4,node=1"}), RUN),
        (json!({"tres_alloc": null}), "rejected"),
        (json!({"@end": "Unknown"}), "rejected end"),
        (json!({"@start": "10/06/2025 08:00:10"}), "rejected @start ambiguous"),
        (json!({"@submit": null}), "rejected @submit"),
        (json!({"jobid": 1_u64 << 40}), "rejected jobid"),
    ] {
        check(message(changes), &[expected]);
    }
    check_with(&Options { cluster: None, ..options() }, message(json!({"cluster": null})), &["rejected --cluster"]);
}

#[test]
fn files() {
    let one = message(json!({}));
    let pretty = serde_json::to_string_pretty(&serde_json::from_str::<Value>(&one).unwrap()).unwrap();
    for input in [format!("{one}\0\r\n\r\n{one}\0"), format!("[{one},{one}]"), format!("{pretty}\n{pretty}\n")] {
        check(input, &[RUN, RUN]);
    }
    check(format!("{}\n{one}\n% Reached end of topic\n", &one[..90]), &["@1 rejected cut", "@2 job=7"]);
    check(format!("SECRET\n{one}\n[1]\n{{}}\n"), &["@1 rejected", RUN, "@3 rejected", "@4 rejected jobid"]);
    check(fixture("cases/raw-bytes-1.jsonl"), &["job=5901", "job=5902"]);
}

#[test]
fn payloads() {
    let read = |payload: &[u8]| read_message(payload, None, options().now);
    assert_eq!([read(b""), read(b"\0")], [Row::NotARun, Row::NotARun]);
    assert!(matches!(read(b"\xff"), Row::Rejected(rejected) if rejected.bytes == b"\xff"));
    let overlong = vec![b' '; MAX_ROW_BYTES + 1];
    assert!(matches!(read(&overlong), Row::Rejected(rejected) if rejected.bytes.len() == 64 << 10));
}
