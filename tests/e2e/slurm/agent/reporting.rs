//! Events and sweeps.

use std::{fs, os::unix::fs::PermissionsExt, time::Duration};

use hourbook_test_kafka::{Cluster, Settings};
use jiff::{Timestamp, ToSpan};
use rustix::process::Signal;
use serde_json::json;
use tempfile::NamedTempFile;

use super::Site;
use crate::{
    feeds::apache_kafka::{
        await_trouble,
        secured::{allow_as_documented, configure, rdkafka_conf},
    },
    harness::{HEADER, Job, Ledger, Process, Ran, eventually, has},
    lab::Lab,
};

/// One sweep as it starts, so that all later news must come as events.
const RARELY: &str = "--sweep-every 3600 --sync-every 3600";

/// Slurm's own plugin sends starts from 25.05 on. Before that, the agent reports them.
fn has_plugin() -> bool {
    Lab::version() >= (25, 5)
}

/// A cluster whose jobs reach the ledger through Kafka. The fields are dropped in order, so the brokers stop first.
struct KafkaSite {
    kafka: Cluster,
    site: Site,
    /// What `hourbook serve` is given.
    feed: String,
    /// For whichever of Slurm and the agent publishes.
    settings: NamedTempFile,
}

impl KafkaSite {
    fn start(mut kafka: Cluster) -> Self {
        let is_secured = kafka.brokers.len() > 1;
        let sign_in = |kafka: &Cluster, user| if is_secured { kafka.sign_in(user) } else { Settings::new() };
        let publisher = if has_plugin() { "slurm" } else { "hourbook-agent" };
        let settings = NamedTempFile::new().unwrap();
        fs::write(&settings, rdkafka_conf(&kafka, &sign_in(&kafka, publisher))).unwrap();
        fs::set_permissions(&settings, fs::Permissions::from_mode(0o644)).unwrap();
        let plugin = format!(
            "JobCompType=jobcomp/kafka\nJobCompLoc={}\nJobCompParams=enable_job_start,requeue_on_msg_timeout",
            settings.path().display()
        );
        let lab = Lab::start(&[("EXTRA_CONF", if has_plugin() { &plugin } else { "" })]);
        kafka.launcher = lab.launcher();
        kafka.start().unwrap();
        ["lab", "lab-job-start"].iter().for_each(|topic| kafka.create_topic(topic, 3).unwrap());
        if is_secured {
            [publisher, "hourbook"].iter().for_each(|user| allow_as_documented(&kafka, user, "lab"));
        }
        let ledger = Ledger::new("");
        configure(&ledger, &kafka, &sign_in(&kafka, "hourbook"));
        let feed = format!("--config {} --topic lab --topic lab-job-start", ledger.path("kafka.toml").display());
        let site = Site::start(lab, ledger, &feed);
        for account in ["physics", "chem", "cfd"] {
            site.ledger.run(&format!("grant {account} 1000")).exits(0);
        }
        Self { kafka, site, feed, settings }
    }

    fn run_agent(&self) -> Process {
        let publishing = format!("--poll-every 1 --kafka-settings {}", self.settings.path().display());
        self.site.run_agent(&format!("{RARELY} {}", if has_plugin() { "--poll-every 0" } else { &publishing }))
    }
}

/// Runs, CPU-seconds and GPU-seconds, once every job has ended.
fn by_sacct(lab: &Lab) -> [u64; 3] {
    let rows = eventually("every job to end", || {
        let is_idle = lab.run("squeue -h").exits(0).stdout.is_empty();
        let rows = lab.run("sacct -a -X -D -nP -S now-1hour -o End,ElapsedRaw,NodeList,AllocTRES").exits(0).stdout;
        (is_idle && !rows.contains("Unknown")).then_some(rows)
    });
    let started = rows.lines().map(|row| Vec::from_iter(row.split('|'))).filter(|row| row[2] != "None assigned");
    started.fold([0; 3], |[runs, cpus, gpus], row| {
        let seconds: u64 = row[1].parse().unwrap();
        let count = |name| row[3].split(',').find_map(|entry| entry.strip_prefix(name)?.parse().ok()).unwrap_or(0);
        [runs + 1, cpus + seconds * count("cpu="), gpus + seconds * count("gres/gpu=")]
    })
}

#[track_caller]
fn assert_equals_sacct(site: &Site, runs: u64) {
    // A run reaches sacct a moment after it has left the queue.
    let expected =
        eventually(&format!("{runs} runs in sacct"), || Some(by_sacct(&site.lab)).filter(|all| all[0] == runs));
    eventually(&format!("the ledger to reach {expected:?}"), || (site.ledger.totals() == expected).then_some(()));
    has(&site.ledger.json("status"), json!({ "running": 0, "charged_runs": runs, "open_rejections": 0 }));
    let charged: f64 = site.ledger.items("usage")[0]["charged"].as_str().unwrap().parse().unwrap();
    assert!((charged - (expected[1] + 32 * expected[2]) as f64 / 3_600.0).abs() < 1e-6 * runs as f64, "{charged}");
    // For some seconds, Slurm 22.05 shows a short job without its QOS. The agent then reports it again.
    eventually("the audit to find no difference from sacct", || {
        let columns = HEADER.replace('|', ",");
        let dump = site.lab.run(&format!("env TZ=UTC sacct -a -X -D -P -S now-1hour -o {columns}")).exits(0).stdout;
        site.ledger.write("sacct.txt", dump);
        let audit = site.ledger.run("audit verify --against sacct.txt --output json").json();
        (audit["ok"] == true && audit["against"]["compared"] == runs).then_some(())
    });
}

/// Every charge so far came by Kafka.
#[track_caller]
fn await_charges_by_kafka(site: &Site, runs: u64) {
    eventually(&format!("{runs} charges"), || (site.ledger.json("status")["charged_runs"] == runs).then_some(()));
    let journal = site.ledger.journal();
    let charges = Vec::from_iter(journal.lines().filter(|line| line.contains(r#""kind":"charge""#)));
    assert!(charges.len() as u64 == runs && charges.iter().all(|line| line.contains(r#""source":{"kafka""#)));
}

#[test]
#[ignore = "needs Slurm and Apache Kafka"]
fn jobs_are_held_then_charged_through_kafka_and_a_mixed_workload_equals_sacct() {
    let fed = KafkaSite::start(Cluster::plan(1).unwrap());
    let mut agent = fed.run_agent();
    let (site, lab) = (&fed.site, &fed.site.lab);
    let first = site.submit_lasting("alice", "-A physics -n 24 -t 5");
    site.wait_for_balance("physics", "held", |held| held == "2");
    lab.run("sleep 1");
    site.finish(&first);
    site.wait_for_balance("physics", "held", |held| held == "0");
    assert_equals_sacct(site, 1);

    lab.submit("bob", "-t 5 --array 1-3", "sleep 2");
    lab.submit("dave", "-t 5 -p gpu -G volta:2", "sleep 2");
    let [requeued, suspended, cancelled] =
        ["carol", "erin", "alice"].map(|user| site.submit_lasting(user, "-t 5 -n 2"));
    [&requeued, &suspended, &cancelled].iter().for_each(|job| lab.wait_until(job, "RUNNING"));
    let unstarted = lab.submit("bob", "-t 5 --hold", "true");
    for line in
        ["sleep 2", &format!("scontrol suspend {suspended}"), &format!("scontrol requeue {requeued}"), "sleep 3"]
    {
        lab.run(line).exits(0);
    }
    lab.run(&format!("scontrol resume {suspended}")).exits(0);
    lab.run(&format!("scancel {cancelled} {unstarted}")).exits(0);
    lab.wait_until(&requeued, "PENDING");
    lab.run(&format!("scontrol update job={requeued} starttime=now")).exits(0);
    [&requeued, &suspended].iter().for_each(|job| site.finish(job));
    await_charges_by_kafka(site, 9);
    eventually("every run in sacct", || (by_sacct(lab)[0] == 9).then_some(()));
    // The plugin's message counts suspended time, which the sweep takes out.
    let adjusted = u64::from(has_plugin());
    let swept = site.agent("sweep --output json").exits(0).json();
    has(&swept, json!({ "charged": 0, "adjusted": adjusted, "duplicates": 9 - adjusted }));
    assert_equals_sacct(site, 9);
    assert_eq!(agent.signal(Signal::TERM).code(), Some(0));
}

#[test]
#[ignore = "needs Slurm, Apache Kafka and the feature kafka-tls"]
fn jobs_run_with_the_ledger_one_secured_broker_and_all_three_killed_in_turn_and_none_is_lost_or_doubled() {
    let mut fed = KafkaSite::start(Cluster::plan_secured().unwrap());
    let mut agent = fed.run_agent();
    let spooled = |site: &Site| fs::read_dir(site.lab.path("agent/spool")).unwrap().count();
    let lasting = fed.site.submit_lasting("carol", "-t 60");

    fed.site.served.take().unwrap().kill();
    fed.site.assert_runs("alice", "-t 5");
    fed.site.served = Some(fed.site.lab.serve(&fed.site.ledger, &fed.feed));
    await_charges_by_kafka(&fed.site, 1);

    fed.kafka.brokers[0].kill();
    fed.site.assert_runs("bob", "-t 5 --array 1-3");
    let held = fed.site.submit_lasting("dave", "-t 60 -n 2");
    fed.site.wait_for_balance("cfd", "held", |held| held == "2");
    fed.site.finish(&held);
    await_charges_by_kafka(&fed.site, 5);

    fed.kafka.kill_all();
    let outage = std::thread::spawn(|| std::thread::sleep(Duration::from_secs(60)));
    fed.site.assert_runs("bob", "-t 5");
    eventually("the spool to fill", || (has_plugin() || spooled(&fed.site) > 0).then_some(()));
    agent.signal(Signal::KILL);
    fed.site.assert_runs("dave", "-t 5 -p gpu -G 1");
    fed.site.finish(&lasting);
    // A survey that began while the brokers were being killed names a partition instead, until the next is done.
    await_trouble(&fed.site.ledger, "kafka", "waiting for Kafka");
    outage.join().unwrap();

    fed.kafka.start().unwrap();
    // The plugin has kept its messages. The agent's are in its spool, and it sweeps as it starts.
    has_plugin().then(|| await_charges_by_kafka(&fed.site, 8));
    let _agent = fed.run_agent();
    eventually("the spool to empty", || (spooled(&fed.site) == 0).then_some(()));
    fed.site.assert_runs("erin", "-t 5");
    assert_equals_sacct(&fed.site, 9);
    has(&fed.site.ledger.json("status"), json!({ "gaps": 0 }));
}

#[test]
#[ignore = "needs Slurm"]
fn a_sweep_books_corrects_and_releases_and_never_takes_a_failure_for_no_jobs() {
    let site = Site::start(Lab::start(&[]), Ledger::new(""), "");
    let (lab, ledger) = (&site.lab, &site.ledger);
    let (ended, running) = (site.submit_lasting("alice", "-t 60"), site.submit_lasting("carol", "-t 60"));
    lab.wait_until(&ended, "RUNNING");
    for line in [&format!("scontrol suspend {ended}"), "sleep 3", &format!("scontrol resume {ended}")] {
        lab.run(line).exits(0);
    }
    site.finish(&ended);
    lab.wait_until(&running, "RUNNING");
    let times = eventually("the end to reach sacct", || {
        let row = lab.run(&format!("env TZ=UTC sacct -X -nP -j {ended} -o Submit,Start,End,ElapsedRaw")).stdout;
        (!row.contains("Unknown") && !row.is_empty()).then(|| Vec::from_iter(row.trim().split('|').map(String::from)))
    });
    // The message that Slurm's plugin would send, suspended time and all, and the start of a job that it has lost.
    let instant = |text: &str| format!("{text}Z").parse::<Timestamp>().unwrap();
    let (start, seconds) = (instant(&times[1]), instant(&times[2]).as_second() - instant(&times[1]).as_second());
    let mut end = Job { start, seconds, ..Job::hour(ended.parse().unwrap(), "physics", "2026-01-01", 1) }.end_message();
    let mut lost =
        Job { start: Timestamp::now() - 5.minutes(), ..Job::hour(900, "cfd", "2026-01-01", 8) }.start_message();
    (end["@submit"], end["cluster"], lost["cluster"]) = (json!(times[0]), json!("lab"), json!("lab"));
    ledger.write("messages", format!("{end}\n{lost}\n"));
    ledger.run("import messages").exits(0);

    let fakes = lab.path("fakes");
    for (program, script, words) in [
        ("sacct", "echo 'slurmdbd is away' >&2; exit 1", "slurmdbd is away"),
        ("sacct", "exit 0", "did not print its table"),
        ("squeue", "exit 0", "did not print its table"),
        ("squeue", "exec sleep 600", "did not answer within 5 s"),
    ] {
        _ = fs::remove_dir_all(&fakes);
        fs::create_dir(&fakes).unwrap();
        fs::write(fakes.join(program), format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(fakes.join(program), fs::Permissions::from_mode(0o755)).unwrap();
        let path = format!("PATH={}:/usr/bin:/bin", fakes.display());
        let line = format!("sweep --timeout 5 --since {}", Timestamp::now() - 1.hour());
        Ran::of(&mut site.command(&["env", &path], &line)).exits(1).says(words);
        has(&ledger.json("balance cfd"), json!({ "held": "16" }));
        has(&ledger.json("status"), json!({ "sweeps": {} }));
    }

    // A job whose processes are stopped is still running, though squeue no longer lists it as such.
    lab.run(&format!("scancel --full --signal STOP {running}")).exits(0);
    lab.wait_until(&running, "STOPPED");
    let began = Timestamp::now().as_second();
    has(
        &Ran::of(&mut site.command(&["env", "SQUEUE_USERS=nobank"], "sweep --output json")).exits(0).json(),
        json!({ "released": 1 }),
    );
    has(&ledger.json("balance cfd"), json!({ "held": "0", "overdraft": "0" }));
    has(&ledger.json("balance chem"), json!({ "held": "1" }));
    assert!(ledger.totals()[1] == times[3].parse::<u64>().unwrap() && ledger.totals()[1] < seconds as u64);
    let swept = |end: &str| ledger.json("status")["sweeps"]["lab"][end].as_str().unwrap().parse::<Timestamp>().unwrap();
    assert!(swept("through").as_second() >= began && (swept("through") - swept("from")).as_secs() == 86_400);

    lab.run(&format!("scancel --full --signal CONT {running}")).exits(0);

    // Without a broker, events go to the ledger itself.
    let _agent = site.run_agent(&format!("--poll-every 1 --observe {RARELY}"));
    site.finish(&running);
    assert_equals_sacct(&site, 2);
    assert_eq!(site.association("cfd", "", "GrpTRESMins").unwrap(), "");
}
