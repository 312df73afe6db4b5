//! Crashes, damaged files and several processes on one folder.

use std::{fs, io::Read, process::Stdio};

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{HEADER, Job, Ledger, Process, Ran, eventually, has, hourbook};

fn busy_ledger() -> Ledger {
    let ledger = Ledger::new("--policy hpc3");
    ledger.json("account open kelp --at 2025-01-30");
    ledger.import_rows(&(1..=20).map(|id| Job::hour(id, "kelp", "2025-03-01", id).row()).collect::<Vec<_>>());
    ledger
}

#[test]
fn an_import_that_is_killed_is_finished_by_running_it_again() {
    const RUNS: u32 = 20_000;
    let ledger = Ledger::new("");
    let rows: Vec<String> = (1..=RUNS).map(|id| Job::hour(id, "kelp", "2025-03-01", 2).row()).collect();
    ledger.write("many.txt", format!("{HEADER}\n{}\n", rows.join("\n")));
    let mut import = Process::start(&mut ledger.command(["import", "many.txt"]));
    let segment = ledger.data().join("journal/000000000001.jsonl");
    eventually("two batches", || (fs::metadata(&segment).unwrap().len() > 4_000_000).then_some(()));
    import.signal(Signal::KILL);

    let booked = ledger.totals()[0];
    assert!(booked > 0);
    has(&ledger.json("import many.txt"), json!({ "duplicates": booked, "charged": u64::from(RUNS) - booked }));
    has(&ledger.json("balance kelp"), json!({ "history": (2 * RUNS).to_string() }));
    ledger.assert_audit_passes();
}

#[test]
fn what_a_killed_service_acknowledged_is_kept() {
    let ledger = busy_ledger();
    let served = ledger.serve("");
    let available = ledger.json("purchase kelp 10000")["available"].clone();
    served.kill();
    has(&ledger.json("balance kelp"), json!({ "available": available, "purchased": "10000" }));
    ledger.serve("").stop();
}

#[test]
fn lost_or_damaged_views_are_rebuilt() {
    let ledger = busy_ledger();
    let answers = || ["usage --by day", "jobs", "entries", "balance", "fairshare"].map(|line| ledger.json(line));
    let (before, views) = (answers(), ledger.data().join("views"));
    fs::remove_dir_all(&views).unwrap();
    assert_eq!(answers(), before);
    for file in fs::read_dir(&views).unwrap().map(|file| file.unwrap().path()).filter(|path| path.is_file()) {
        fs::write(file, b"not what sled wrote").unwrap();
    }
    assert_eq!(answers(), before);
}

#[test]
fn a_changed_journal_stops_the_ledger_and_fails_the_audit() {
    let ledger = busy_ledger();
    let (journal, segment) = (ledger.journal(), ledger.data().join("journal/000000000001.jsonl"));
    assert_eq!(fs::read_to_string(&segment).unwrap(), journal);
    let seq = journal.lines().position(|line| line.contains(r#""amount":"-7""#)).unwrap() + 1;
    let cheaper = journal.replace(r#""amount":"-7""#, r#""amount":"-1""#).replace(r#""amount":"7""#, r#""amount":"1""#);

    ledger.write("copy.jsonl", &journal);
    let offline =
        |file| Ran::of(hourbook().args(["audit", "verify", "--output", "json", "--journal"]).arg(ledger.path(file)));
    has(&offline("copy.jsonl").exits(0).json(), json!({ "ok": true, "entries": journal.lines().count() }));
    ledger.write("cheaper.jsonl", &cheaper);
    has(&offline("cheaper.jsonl").exits(1).says("should be").json(), json!({ "ok": false, "failed_entry": seq }));

    // Nothing but the hash can show a change of actor.
    fs::write(&segment, journal.replacen("system:settling", "system:settlinG", 1)).unwrap();
    ledger.run("balance kelp").exits(1).says("the journal is damaged");
    has(&ledger.run("audit verify --output json").exits(1).json(), json!({ "ok": false }));
}

#[test]
fn commands_at_the_same_time_take_turns() {
    let ledger = Ledger::new("");
    ledger.json("account open kelp");
    std::thread::scope(|scope| (0..6).for_each(|_| _ = scope.spawn(|| ledger.json("grant kelp 10"))));
    has(&ledger.json("balance kelp"), json!({ "balance": "60" }));
}

#[test]
fn commands_reach_a_service_whose_folder_has_a_long_path() {
    let home = Ledger::unmade();
    let data = home.path(&"deep/".repeat(40));
    let run = |line: &str| Ran::of(hourbook().args(line.split(' ')).env("HOURBOOK_DATA", &data));
    run("init").exits(0);
    let mut service = Process::start(hourbook().args(["serve", "--listen", "127.0.0.1:0"]).env("HOURBOOK_DATA", &data));
    service.wait_for("listening on");
    run("account open kelp").exits(0);
    run("audit verify").exits(0).says("All 2 entries");
    run("serve --listen 127.0.0.1:0").exits(1).says("a service is running");
    assert!(service.signal(Signal::INT).success());
    assert!(!data.join("service.json").exists());
}

#[test]
fn a_command_that_waits_on_a_pipe_does_not_hold_the_folder() {
    let ledger = Ledger::new("");
    ledger.import_rows(&(1..=1_000).map(|id| Job::hour(id, "kelp", "2025-03-01", 1).row()).collect::<Vec<_>>());
    let mut reading = ledger.command(["import", "-"]).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let mut writing = ledger.command(["jobs", "--all", "--output", "json"]).stdout(Stdio::piped()).spawn().unwrap();
    // Its first byte shows that it has begun to print more than a pipe holds.
    writing.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    Process::start(&mut ledger.command(["status"])).wait_for("Runs charged");
    assert!(reading.wait().unwrap().success() && writing.wait_with_output().unwrap().status.success());
}
