//! Researchers on a login node, who have no token.

mod privacy;
mod why;

use std::{fs, path::PathBuf};

use jiff::Timestamp;
use reqwest::Method;
use serde_json::Value;

use crate::{
    harness::{Job, Ledger, Ran, Served, answer, hourbook},
    lab::Lab,
};

/// The cluster with its ledger, and the program and site file where its users can reach them.
struct LoginNode {
    _served: Served,
    ledger: Ledger,
    program: PathBuf,
    lab: Lab,
}

impl LoginNode {
    fn start() -> Self {
        let (lab, ledger) = (Lab::start(&[]), Ledger::new(""));
        lab.copy_tree_to(&ledger);
        let served = lab.serve(&ledger, "");
        let program = lab.install(env!("CARGO_BIN_EXE_hourbook").as_ref());
        fs::write(lab.path("client.toml"), format!("server = '{}'", served.url)).unwrap();
        Self { _served: served, ledger, program, lab }
    }

    /// `line` may begin with variables.
    fn run(&self, user: &str, line: &str) -> Ran {
        let (variables, words): (Vec<_>, Vec<_>) = line.split_whitespace().partition(|word| word.contains('='));
        let mut command =
            self.lab.command(["as", user, "env", "-uHOURBOOK_DATA", "-uHOURBOOK_SERVER", "-uHOURBOOK_TOKEN"]);
        command.env("HOURBOOK_CLIENT_CONFIG", self.lab.path("client.toml"));
        Ran::of(command.args(variables).arg(&self.program).args(words))
    }

    #[track_caller]
    fn json(&self, user: &str, line: &str) -> Value {
        self.run(user, &format!("{line} --output json")).exits(0).json()
    }

    /// One field of every item, in order of that field.
    #[track_caller]
    fn listed(&self, user: &str, line: &str, field: &str) -> String {
        let answer = self.json(user, line);
        let mut all: Vec<_> =
            answer["items"].as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect();
        all.sort();
        all.join(" ")
    }

    /// Tells the ledger of a job that has just begun, and holds 2 SU for each core.
    fn hold(&self, id: u32, account: &'static str, user: &str, cpus: u32) {
        let start = Timestamp::from_second(Timestamp::now().as_second()).unwrap();
        let job = Job { user: user.into(), start, ..Job::hour(id, account, "2025-01-01", cpus) };
        self.ledger.write("start.jsonl", job.start_message().to_string());
        self.ledger.json("import start.jsonl");
    }
}

#[test]
fn without_munge_each_side_says_what_to_do() {
    let ledger = Ledger::new("");
    let absent = ledger.path("no-munged");
    ledger.write("off.toml", "[munge]\nenabled = false");
    ledger.write("absent.toml", format!("[munge]\nsocket = '{}'", absent.display()));
    let oversized = format!("MUNGE:{}:", "A".repeat(2_000));
    for (config, credential, words) in [
        ("off.toml", "MUNGE:AAAA:", "does not take MUNGE"),
        ("absent.toml", "MUNGE:AAAA:", "cannot check MUNGE"),
        ("absent.toml", &oversized, "not valid here"),
    ] {
        let served = ledger.serve(&format!("--config {config}"));
        let request =
            served.request(Method::GET, "/v1/balances").header("authorization", format!("Munge {credential}"));
        let (status, problem) = answer(request);
        assert!(status == 401 && problem["detail"].as_str().unwrap().contains(words), "{problem}");

        ledger.write("client.toml", format!("server = '{}'\nmunge_socket = '{}'", served.url, absent.display()));
        let mut balance = hourbook();
        balance.arg("balance").current_dir(ledger.path("")).env("HOURBOOK_CLIENT_CONFIG", ledger.path("client.toml"));
        Ran::of(&mut balance).exits(1).says("work on a login node, or set HOURBOOK_TOKEN");
        // A ledger that is named outranks the site's server.
        Ran::of(balance.env("HOURBOOK_DATA", ledger.data())).exits(0);
        served.stop();
    }
}
