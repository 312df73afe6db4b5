//! Slurm's submit hook, `infra/slurm/job_submit.lua`, on snapshots from a running service.

mod differential;
mod jobs;
mod requests;
mod slurm;
mod stand_in;
mod trouble;

use std::{fs, path::PathBuf};

use hourbook_reports::quote::Quote;
use reqwest::Method;

use self::stand_in::Hook;
use crate::harness::{Ledger, Served, answer, repository};

/// A ledger with its service running, and the file that an agent would keep.
struct Bank {
    served: Served,
    ledger: Ledger,
    cluster: String,
    token: String,
    http: reqwest::blocking::Client,
}

impl Bank {
    fn new(policy: &str, cluster: &str) -> Self {
        let ledger = Ledger::unmade();
        ledger.write("policy.toml", policy);
        ledger.run("init --policy policy.toml").exits(0);
        Self {
            token: ledger.token("admin"),
            served: ledger.serve(""),
            ledger,
            cluster: cluster.into(),
            http: crate::harness::http(),
        }
    }

    /// One command a line, split as a shell would.
    #[track_caller]
    fn run(&self, lines: &str) {
        for words in lines.lines().map(|line| shlex::split(line).unwrap()).filter(|words| !words.is_empty()) {
            crate::harness::Ran::of(&mut self.ledger.command(words)).exits(0);
        }
    }

    fn snapshot_path(&self) -> PathBuf {
        self.ledger.path("snapshot")
    }

    fn store(&self, snapshot: &str) {
        self.ledger.write("snapshot.new", snapshot);
        fs::rename(self.ledger.path("snapshot.new"), self.snapshot_path()).unwrap();
    }

    fn refresh(&self) -> String {
        let request = self.served.request(Method::GET, &format!("/v1/clusters/{}/snapshot", self.cluster));
        let snapshot = request.bearer_auth(&self.token).send().unwrap().error_for_status().unwrap().text().unwrap();
        self.store(&snapshot);
        snapshot
    }

    /// `flags` go by their long names.
    #[track_caller]
    fn quote<'a>(&'a self, user: &'a str, flags: impl IntoIterator<Item = (&'a str, &'a str)>) -> Quote {
        let fields = flags.into_iter().chain([("user", user), ("clusters", self.cluster.as_str())]);
        let fields = fields.map(|(flag, value)| (flag.replace('-', "_"), value));
        let url = reqwest::Url::parse_with_params(&format!("{}/v1/quote", self.served.url), fields).unwrap();
        let (status, body) = answer(self.http.get(url).bearer_auth(&self.token));
        assert_eq!(status, 200, "{body}");
        serde_json::from_value(body).unwrap()
    }

    fn hook(&self, lua: &str) -> Hook {
        Hook::start(lua, &repository("infra/slurm/job_submit.lua"), &self.snapshot_path(), &self.cluster)
    }
}

/// The same snapshot, as if it had been made so many seconds later.
fn redated(snapshot: &str, seconds: i64) -> String {
    let (before, rest) = snapshot.split_once("\tmade=").unwrap();
    let (made, after) = rest.split_once('\t').unwrap();
    format!("{before}\tmade={}\t{after}", made.parse::<i64>().unwrap() + seconds)
}
