//! A clock that leaps, a topic that loses messages, a disk that fills up, and root in the service's folder.

use std::{fs, path::Path, process::Command};

use jiff::{Timestamp, ToSpan};
use reqwest::Method;
use serde_json::json;

use crate::feeds::kafka::{Broker, mock};
use crate::harness::{HEADER, Job, Ledger, Process, Ran, Served, eventually, has};

/// Its clock is ahead by what the file `offset` says, such as `+365d`.
fn with_clock(ledger: &Ledger, line: &str) -> Command {
    let library = format!("/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", std::env::consts::ARCH);
    assert!(Path::new(&library).exists(), "install libfaketime");
    let mut command = ledger.command(line.split(' '));
    command.env("LD_PRELOAD", library).env("FAKETIME_TIMESTAMP_FILE", ledger.path("offset"));
    command.env("FAKETIME_NO_CACHE", "1").env("DONT_FAKE_MONOTONIC", "1");
    command
}

fn with_a_running_job() -> Ledger {
    let ledger = Ledger::new("--policy hpc3");
    ledger.json("account open kelp");
    ledger.write(
        "start.json",
        Job { start: Timestamp::now() - 1.minute(), ..Job::hour(1, "kelp", "2026-01-01", 5) }
            .start_message()
            .to_string(),
    );
    ledger.json("import start.json");
    ledger
}

#[test]
#[ignore = "needs libfaketime"]
fn a_service_keeps_its_own_time_while_the_clock_is_a_year_ahead() {
    let ledger = with_a_running_job();
    ledger.write("offset", "+0d");
    let service = Process::start(&mut with_clock(&ledger, "serve --listen 127.0.0.1:0"));
    service.wait_for("listening on ");
    let (before, balance) = (ledger.json("status"), ledger.json("balance kelp"));

    ledger.write("offset", "+365d");
    ledger.json("reallocate");
    ledger.run("status").exits(0).says("clock jumped ahead");
    has(&ledger.json("status"), json!({ "seq": before["seq"], "today": before["today"], "running": 1 }));
    assert_eq!(ledger.json("balance kelp"), balance);
    has(&ledger.json("grant kelp 1"), json!({ "starts": before["today"] }));

    ledger.write("offset", "+0d");
    has(&ledger.json("status"), json!({ "troubles": [] }));
}

#[test]
#[ignore = "needs libfaketime"]
fn a_ledger_that_is_opened_a_year_on_writes_nothing_until_the_date_is_confirmed() {
    let ledger = with_a_running_job();
    let journal = ledger.journal();
    ledger.write("offset", "+365d");
    let late = |line: &str| Ran::of(&mut with_clock(&ledger, line));
    ["reallocate", "grant kelp 1"].into_iter().for_each(|line| _ = late(line).exits(1).says("hourbook confirm date"));
    let service = Process::start(&mut with_clock(&ledger, "serve --listen 127.0.0.1:0"));
    service.wait_for("settling failed");
    drop(service);
    assert_eq!(ledger.journal(), journal);

    let [today, then] =
        [ledger.json("status"), late("status --output json").json()].map(|it| it["today"].as_str().unwrap().to_owned());
    late(&format!("confirm date {today}")).exits(1).says("mend the clock");
    late(&format!("confirm date {then}")).exits(0);
    late("reallocate").exits(0);
    has(&late("status --output json").json(), json!({ "running": 0, "troubles": [] }));
}

#[test]
#[ignore = "needs libfaketime"]
fn a_dump_that_covers_a_gap_lets_its_month_close() {
    let ledger = Ledger::new("");
    let day = |days: i32| (Timestamp::now() + (24 * days).hours()).strftime("%F").to_string();
    let job = |id, days| Job::hour(id, "kelp", &day(days), 1);
    // Each has a broker of its own, so the second finds its topic made anew.
    for id in [1, 2] {
        let broker = mock(&["jobs"]);
        broker.publish("jobs", &[job(id, -9).end_message().to_string().into()]);
        let served = broker.feed(&ledger, "jobs");
        eventually("the run", || (ledger.totals()[0] == u64::from(id)).then_some(()));
        served.stop();
    }
    ledger.write("offset", "+70d");
    let (run, close) = (|line: &str| Ran::of(&mut with_clock(&ledger, line)), format!("close {}", &day(1)[..7]));
    let dump = |jobs: &[Job]| {
        ledger.write("dump.txt", format!("{HEADER}\n{}", String::from_iter(jobs.iter().map(|it| it.row() + "\n"))))
    };
    dump(&[job(3, -3)]);
    run("import dump.txt").exits(0);
    run(&close).exits(1).says("import a dump that covers it");
    run(&format!("import dump.txt --covers-from {} --covers-to {}", day(-9), day(-2))).exits(0);
    run(&close).exits(1);
    dump(&[job(3, -3), job(4, 1)]);
    run("import dump.txt").exits(0);
    run(&close).exits(0);
    ledger.assert_audit_passes();
}

#[test]
#[ignore = "needs root, to mount a small disk"]
fn on_a_disk_that_is_nearly_full_a_token_can_be_revoked_and_status_says_so() {
    let ledger = Ledger::unmade();
    fs::create_dir(ledger.data()).unwrap();
    // The mount is private to this process, and goes with it.
    let script = format!(
        "mount -t tmpfs -o size=4g none data && H='{} --data data' && $H init && $H token create leaked --role admin >token \
         && exec $H serve --listen 127.0.0.1:0 --brokers 127.0.0.1:9 --topic tern",
        env!("CARGO_BIN_EXE_hourbook")
    );
    let process =
        Process::start(Command::new("unshare").args(["--mount", "sh", "-c", &script]).current_dir(ledger.path("")));
    let url = process.wait_for("listening on ").split_whitespace().next().unwrap().to_owned();
    let resize = |size: &str| {
        let mut mount = Command::new("nsenter");
        mount.args(["--mount", "--target", &process.id().to_string(), "mount", "-o", &format!("remount,size={size}")]);
        Ran::of(mount.arg(ledger.data())).exits(0);
    };
    resize("20m");
    let served = Served { process, url };
    let token = fs::read_to_string(ledger.path("token")).unwrap();
    let send = |method, route| served.request(method, route).bearer_auth(token.trim());
    let code = |request: reqwest::blocking::RequestBuilder| request.send().unwrap().status().as_u16();

    assert_eq!(code(send(Method::POST, "/v1/accounts").json(&json!({ "name": "kelp" }))), 507);
    assert_eq!([code(send(Method::GET, "/readyz")), code(send(Method::GET, "/healthz"))], [503, 200]);
    eventually("status to say so", || {
        send(Method::GET, "/v1/status").send().ok()?.text().ok()?.contains("nearly full").then_some(())
    });
    assert_eq!([code(send(Method::DELETE, "/v1/tokens/leaked")), code(send(Method::GET, "/v1/status"))], [200, 401]);
}

#[test]
#[ignore = "needs root"]
fn what_root_writes_belongs_to_the_folders_owner() {
    let ledger = Ledger::unmade();
    fs::create_dir(ledger.data()).unwrap();
    ledger.write("outside", "root's");
    let outside = ledger.path("outside");
    std::os::unix::fs::symlink(ledger.path(""), ledger.data().join("link")).unwrap();
    std::os::unix::fs::chown(ledger.data(), Some(54_321), Some(54_321)).unwrap();
    for line in ["init", "account open kelp", "contact set ines --email ines@example.edu", "audit verify"] {
        ledger.run(line).exits(0);
        let mut find = Command::new("find");
        let strays = Ran::of(find.arg(ledger.data()).args(["!", "-type", "l", "!", "-uid", "54321"])).exits(0);
        assert_eq!(strays.stdout, "", "after {line}");
    }
    assert_eq!(std::os::unix::fs::MetadataExt::uid(&fs::metadata(outside).unwrap()), 0);
}
