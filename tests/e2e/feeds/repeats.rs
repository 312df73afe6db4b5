//! One run that is reported under two ids, times, clusters, accounts or time limits.

use std::ops::RangeInclusive;

use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};

use crate::harness::{HEADER, Job, Ledger, has};

fn charged(ledger: &Ledger) -> Value {
    ledger.assert_audit_passes();
    ledger.items("usage")[0]["charged"].clone()
}

/// Ten SU each, all alike but for their ids.
fn with_one_id(ledger: &Ledger, column: &str, ids: &[&str]) -> Value {
    let row = Job::hour(0, "kelp", "2026-03-01", 10).row();
    let rows: String = ids.iter().map(|id| row.replace("|0|0|", &format!("|{id}|")) + "\n").collect();
    ledger.write("ids.txt", format!("{}\n{rows}", HEADER.replace("JobID|JobIDRaw", column)));
    ledger.json("import ids.txt")
}

#[test]
fn a_task_is_charged_once_whichever_of_its_ids_each_dump_has() {
    for (shown, raw, expected) in [
        (&["16_7"][..], &["23"][..], "10"),
        (&["16_1", "16_2", "16_3"], &["17", "18", "16"], "30"),
        (&["16_1", "16_2"], &["17", "18", "16"], "30"),
        (&["16_1", "17"], &["16", "17"], "20"),
        (&["16+0", "16+1"], &["16", "17"], "20"),
        (&["16_7"], &["15"], "20"),
    ] {
        for order in [[("JobID", shown), ("JobIDRaw", raw)], [("JobIDRaw", raw), ("JobID", shown)]] {
            let ledger = Ledger::new("");
            order.iter().chain(&order).for_each(|(column, ids)| _ = with_one_id(&ledger, column, ids));
            assert_eq!(charged(&ledger), expected, "{order:?}");
        }
    }
}

fn jobs(ids: RangeInclusive<u32>) -> impl Iterator<Item = Job> {
    ids.map(|id| Job::hour(id, "kelp", "2026-03-01", 1))
}

fn shifted(jobs: impl Iterator<Item = Job>) -> Vec<String> {
    jobs.map(|job| Job { start: job.start - 8.hours(), ..job }.row()).collect()
}

fn write_rows(ledger: &Ledger, rows: impl Iterator<Item = String>) {
    ledger.write("dump.txt", format!("{HEADER}\n{}", rows.map(|row| row + "\n").collect::<String>()));
}

#[test]
fn messages_correct_a_dump_from_the_wrong_zone_and_so_does_the_dump_read_rightly() {
    let ledger = Ledger::new("");
    ledger.import_rows(&shifted(jobs(1..=100)));
    ledger.json("refund 1 --reason test");
    let messages = jobs(1..=60).flat_map(|job| [job.start_message(), job.end_message()]);
    ledger.write("messages.jsonl", messages.map(|message| format!("{message}\n")).collect::<String>());
    has(&ledger.json("import messages.jsonl"), json!({ "charged": 0, "adjusted": 60 }));
    assert_eq!(charged(&ledger), "100");

    write_rows(&ledger, jobs(1..=100).map(|job| job.row()));
    ledger.run("import dump.txt").exits(1).says("8:00 hours later").says("--correct-times");
    has(&ledger.json("import dump.txt --correct-times"), json!({ "charged": 0, "adjusted": 40, "duplicates": 60 }));
    assert!(ledger.items("jobs").iter().all(|run| run["start"] == "2026-03-01T12:00:00Z"));
    has(&ledger.json("balance kelp"), json!({ "history": "100", "granted": "1" }));
    has(&ledger.import_rows(&shifted(jobs(7..=7))), json!({ "duplicates": 1 }));
    assert_eq!(charged(&ledger), "100");
}

#[test]
fn the_next_run_of_an_hourly_job_is_no_correction() {
    let ledger = Ledger::new("");
    let first = Job { seconds: 3_570, ..Job::hour(1, "kelp", "2026-03-01", 1) };
    ledger.import_rows(&[first.row()]);
    ledger.write("next.json", Job { start: first.start + 1.hour(), ..first }.end_message().to_string());
    has(&ledger.json("import next.json"), json!({ "charged": 1, "adjusted": 0 }));
}

fn on_gull(ids: RangeInclusive<u32>) -> impl Iterator<Item = String> {
    jobs(ids).map(|job| job.row().replace("tern|", "gull|"))
}

#[test]
fn the_same_jobs_under_a_second_name_are_refused_until_the_names_are_joined() {
    let ledger = Ledger::new("");
    ledger.import_rows(&Vec::from_iter(jobs(1..=100).map(|job| job.row())));
    write_rows(&ledger, on_gull(1..=110));
    ledger.run("import dump.txt").exits(1).says("100 jobs of gull").says("hourbook cluster join gull tern");
    ledger.json("cluster join gull tern --reason test");
    has(&ledger.json("import dump.txt"), json!({ "charged": 10, "duplicates": 100 }));
    has(&ledger.items("usage --by cluster")[0], json!({ "cluster": "tern", "charged": "110" }));
}

#[test]
fn joining_takes_back_what_both_names_were_charged() {
    let ledger = Ledger::new("");
    ledger.import_rows(&Vec::from_iter(jobs(1..=3).map(|job| job.row())));
    ledger.import_rows(&Vec::from_iter(on_gull(2..=5)));
    has(&ledger.json("cluster join gull tern --reason test --dry-run"), json!({ "duplicates": 2 }));
    assert_eq!(charged(&ledger), "7");
    has(&ledger.json("cluster join gull tern --reason test"), json!({ "duplicates": 2, "returned": "2" }));
    has(
        &ledger.import_rows(&Vec::from_iter(jobs(1..=5).map(|job| job.row()).chain(on_gull(1..=5)))),
        json!({ "duplicates": 10 }),
    );
    assert_eq!(charged(&ledger), "5");
}

#[test]
fn double_charges_that_a_ledger_holds_are_listed_and_corrected() {
    let ledger = Ledger::new("");
    with_one_id(&ledger, "JobID", &["116_7"]);
    let raw = Job::hour(123, "kelp", "2026-03-01", 10).row();
    write_rows(
        &ledger,
        jobs(1..=8).map(|job| job.row()).chain(shifted(jobs(1..=2))).chain(on_gull(3..=8)).chain([raw]),
    );
    ledger.json("import dump.txt --allow-shifted");
    ledger.json("refund 3 --cluster tern --reason test");
    assert_eq!(charged(&ledger), "36");

    let mut kinds =
        Vec::from_iter(ledger.items("duplicates list").iter().map(|it| it["differ_in"].as_str().unwrap().to_owned()));
    kinds.sort();
    assert_eq!(kinds, [&["cluster"; 6][..], &["id"], &["times"; 2]].concat());
    has(&ledger.json("duplicates correct --reason test --dry-run"), json!({ "runs": 9, "returned": "17" }));
    has(&ledger.json("duplicates correct --reason test"), json!({ "runs": 9, "returned": "17" }));
    has(&ledger.json("balance kelp"), json!({ "history": "18" }));
    assert_eq!((charged(&ledger), ledger.items("duplicates list").len()), (json!("18"), 0));
}

#[test]
fn a_hold_follows_the_latest_time_limit_either_way() {
    let ledger = Ledger::new("");
    let start = Timestamp::now().as_second() - 1_000;
    let running = |elapsed: u32, minutes: u32| {
        format!("tern|1|1|ines|kelp|cpu|normal|RUNNING|{start}|{start}|Unknown|{elapsed}|{minutes}|n1|cpu=100,node=1")
    };
    for (elapsed, minutes, held) in [
        (10, 14_400, "24000"),
        (50, 60, "100"),
        (10, 14_400, "100"),
        (30, 600, "100"),
        (70, 14_400, "24000"),
        (70, 120, "200"),
    ] {
        ledger.import_rows(&[running(elapsed, minutes)]);
        has(&ledger.json("balance kelp"), json!({ "held": held }));
    }
    let entries = ledger.json("status")["seq"].clone();
    has(&ledger.import_rows(&[running(900, 120)]), json!({ "seq": entries }));
    ledger.assert_audit_passes();
}

#[test]
fn a_run_under_two_accounts_goes_to_the_later_one_and_stays_there() {
    for [first, second] in [["kelp", "dune"], ["dune", "kelp"]] {
        let ledger = Ledger::new("");
        for account in [first, second, first] {
            ledger.import_rows(&[Job::hour(1, account, "2026-03-01", 10).row()]);
        }
        has(&ledger.items("jobs --flagged")[0], json!({ "account": second }));
        assert_eq!(charged(&ledger), "10");
    }
}

#[test]
fn rows_and_messages_that_lack_what_does_not_matter_are_booked() {
    let ledger = Ledger::new("");
    let empty = "tern|9|9|ines|kelp||normal|COMPLETED|1772344868|1772348649|1772348649|0||n[1-2]|gres/gpu=2";
    has(&ledger.import_rows(&[empty.into()]), json!({ "rejected": 0 }));
    let mut message = Job::hour(1, "kelp", "2026-03-01", 4).end_message();
    message["total_cpus"] = 4.into();
    message.as_object_mut().unwrap().remove("tres_alloc");
    ledger.write("end.json", message.to_string());
    ledger.json("import end.json");
    assert_eq!(charged(&ledger), "4");
    ledger.json("close 2026-03");

    write_rows(
        &ledger,
        ["tern|7|7|ines|kelp|cpu|normal|COMPLETED|03:33:40|03:33:41|03:35:41|120|40|n1|cpu=8".into()].into_iter(),
    );
    ledger.run("import dump.txt").exits(3).says("Submit \"03:33:40\"").says("SLURM_TIME_FORMAT");
}

#[test]
fn a_run_across_a_clock_change_is_corrected_like_any_other() {
    let ledger = Ledger::new("");
    let row = |id| {
        format!(
            "tern|{id}|{id}|ines|kelp|cpu|normal|COMPLETED|2026-10-24T20:00:00|2026-10-24T21:00:00|2026-10-25T07:00:00|36000|900|n1|cpu=1"
        )
    };
    write_rows(&ledger, (1..=6).map(row));
    ledger.json("import dump.txt --timezone Europe/Berlin");
    has(&ledger.json("import dump.txt --correct-times"), json!({ "charged": 0, "adjusted": 6 }));
    assert_eq!(charged(&ledger), "60");
}

#[test]
fn a_running_task_is_held_once_and_released_by_its_end_under_the_other_id() {
    let (ledger, start) = (Ledger::new(""), Timestamp::now().as_second() - 4_000);
    let end = (start + 3_600).to_string();
    for (column, id, state, end, held) in [
        ("JobID", "16_7", "RUNNING", "Unknown", "20"),
        ("JobIDRaw", "23", "RUNNING", "Unknown", "20"),
        ("JobIDRaw", "23", "COMPLETED", &end, "0"),
        ("JobID", "16_7", "RUNNING", "Unknown", "0"),
    ] {
        let row = format!("tern|{id}|ines|kelp|cpu|normal|{state}|{start}|{start}|{end}|3600|120|n1|cpu=10");
        ledger.write("ids.txt", format!("{}\n{row}\n", HEADER.replace("JobID|JobIDRaw", column)));
        ledger.json("import ids.txt");
        has(&ledger.json("balance kelp"), json!({ "held": held }));
    }
    assert_eq!(charged(&ledger), "10");
}

#[test]
fn a_second_name_is_noticed_in_another_zone_and_within_one_file() {
    let ledger = Ledger::new("");
    write_rows(&ledger, jobs(1..=9).map(|job| job.row()).chain(on_gull(1..=9)));
    ledger.run("import dump.txt").exits(1).says("hourbook cluster join gull tern");
    ledger.import_rows(&Vec::from_iter(jobs(1..=9).map(|job| job.row())));
    write_rows(&ledger, shifted(jobs(1..=9)).into_iter().map(|row| row.replace("tern|", "gull|")));
    ledger.run("import dump.txt").exits(1).says("hourbook cluster join gull tern");
    ledger.json("import dump.txt --allow-shifted");
    write_rows(&ledger, jobs(1..=9).map(|job| job.row().replace("tern|", "auk|")));
    ledger.json("import dump.txt --allow-shifted");
    assert_eq!(ledger.items("duplicates list").len(), 18);
    ledger.run("cluster join gull tren --reason test").exits(1).says("no cluster tren");
    has(&ledger.json("cluster join gull tern --reason test"), json!({ "duplicates": 9 }));
    has(&ledger.json("duplicates correct --reason test"), json!({ "runs": 9 }));
    assert_eq!(charged(&ledger), "9");
}
