//! What runs used of what they were allocated.

use serde_json::json;

use crate::harness::{HEADER, Job, Ledger, has};

/// A job of an hour and 4 GiB, with its batch step and a step of two tasks.
fn measured(job: &Job, cpu_time: &str, task_memory: &str) -> String {
    let step = |name| job.row().replacen(&format!("|{0}|{0}|", job.id), &format!("|{0}.{name}|{0}.{name}|", job.id), 1);
    format!("{}|{cpu_time}||\n{}|00:01|1024K|1\n{}|{cpu_time}|{task_memory}|2\n", job.row(), step("batch"), step("0"))
}

fn import(ledger: &Ledger, rows: &str) -> serde_json::Value {
    ledger.write("steps.txt", format!("{HEADER}|TotalCPU|MaxRSS|NTasks\n{rows}"));
    ledger.json("import steps.txt")
}

fn jobs() -> [Job; 2] {
    [Job::hour(1, "kelp", "2025-03-01", 16), Job { user: "omar".into(), ..Job::hour(2, "kelp", "2025-03-02", 4) }]
}

fn with_steps() -> String {
    measured(&jobs()[0], "02:00:00", "256M") + &measured(&jobs()[1], "03:48:00", "1.75G")
}

#[test]
fn it_is_told_by_job_user_and_account() {
    let ledger = Ledger::new("");
    has(&import(&ledger, &with_steps()), json!({ "charged": 2, "rejected": 0 }));
    let runs = ledger.items("efficiency --by job");
    has(&runs[0], json!({ "job": "1", "cpu_percent": 12.5, "memory_percent": 12.5, "idle": "14" }));
    has(&runs[0], json!({ "advice": "3 CPUs, not 16; --mem=640M, not 4G" }));
    has(&runs[1], json!({ "job": "2", "cpu_percent": 95.0, "memory_percent": 87.5, "idle": "0.2", "advice": null }));
    has(&ledger.items("efficiency --by user --sort idle")[0], json!({ "user": "omar", "idle": "0.2" }));
    let lab =
        json!({ "account": "kelp", "measured_runs": 2, "cpu_percent": 29.0, "memory_percent": 50.0, "idle": "14.2" });
    for days in ["", "--month 2025-03", "--from 2025-02-20 --to 2025-03-03"] {
        has(&ledger.items(&format!("efficiency --by account {days}"))[0], lab.clone());
    }
    ledger.run("explain 1").exits(0).says("3 CPUs, not 16");
}

#[test]
fn zeros_mean_not_measured_and_a_later_measure_changes_no_charge() {
    let ledger = Ledger::new("");
    let without_steps = String::from_iter(jobs().map(|job| job.row() + "|00:00:00||\n"));
    import(&ledger, &without_steps);
    has(&ledger.items("efficiency")[0], json!({ "measured_runs": 0, "cpu_percent": null, "idle": null }));
    let before = ledger.items("usage --by user,day");

    import(&ledger, &with_steps());
    let journal = ledger.journal();
    for again in [without_steps, with_steps()] {
        has(&import(&ledger, &again), json!({ "duplicates": 2 }));
    }
    assert_eq!(ledger.journal(), journal);
    has(&ledger.items("efficiency")[0], json!({ "measured_runs": 2, "idle": "14.2" }));
    assert_eq!(ledger.items("usage --by user,day"), before);
    ledger.assert_audit_passes();
}
