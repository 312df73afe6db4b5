//! `hourbook-agent` between a real Slurm and a ledger. `.ci/run` builds it beside `hourbook`, and runs these.

mod drafting;
mod enforcing;
mod policies;
mod racing;
mod reporting;
mod rights;
mod seeded;
mod sharing;
mod units;

use std::{fs, path::PathBuf, process::Command};

use serde_json::Value;

use crate::{
    harness::{Ledger, Process, Ran, Served, agent_program, eventually, repository},
    lab::Lab,
};

/// The fields are dropped in order, so the cluster stops last.
struct Site {
    served: Option<Served>,
    ledger: Ledger,
    token: String,
    program: PathBuf,
    /// Who runs the agent. At first it is the user of its packaged service.
    user: String,
    lab: Lab,
}

impl Site {
    /// The ledger has the cluster's tree, and no credit.
    fn start(lab: Lab, ledger: Ledger, serve: &str) -> Self {
        lab.copy_tree_to(&ledger);
        let token = ledger.token("agent");
        let program = lab.install(&agent_program());
        let mut site =
            Self { served: Some(lab.serve(&ledger, serve)), ledger, token, program, user: String::new(), lab };
        let unit = fs::read_to_string(repository("infra/systemd/hourbook-agent.service")).unwrap();
        site.run_agent_as(unit.lines().find_map(|line| line.strip_prefix("User=")).unwrap());
        site
    }

    fn run_agent_as(&mut self, user: &str) {
        let state = self.lab.path("agent");
        fs::create_dir_all(&state).unwrap();
        self.lab.run(&format!("chown -R {user}: {}", state.display())).exits(0);
        self.user = user.into();
    }

    /// `prefix` comes before the program, as `env NAME=VALUE` would.
    fn command(&self, prefix: &[&str], line: &str) -> Command {
        let mut command = self.lab.command(["as", &self.user].iter().chain(prefix));
        command.arg(&self.program).args(line.split_whitespace()).args(["--server", "http://127.0.0.1:8470"]);
        command.env("HOURBOOK_TOKEN", &self.token).env("HOURBOOK_AGENT_STATE", self.lab.path("agent"));
        command
    }

    fn agent(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(&[], line))
    }

    fn run_agent(&self, flags: &str) -> Process {
        let process = Process::start(&mut self.command(&[], &format!("run {flags}")));
        process.wait_for("swept");
        process
    }

    #[track_caller]
    fn changes(&self, flags: &str) -> Vec<Value> {
        self.agent(&format!("sync --output json {flags}")).exits(0).json()["items"].as_array().unwrap().clone()
    }

    /// The second pass must find nothing to change.
    #[track_caller]
    fn sync(&self) {
        assert!(!self.changes("").is_empty());
        assert_eq!(self.changes(""), [Value::Null; 0]);
    }

    /// Runs the commands that `setup` prints, and returns all that it printed.
    fn run_setup_commands(&self) -> Value {
        let setup = self.agent("setup --output json").exits(0).json();
        setup["commands"].as_array().unwrap().iter().for_each(|line| _ = self.lab.run(line.as_str().unwrap()).exits(0));
        setup
    }

    /// Does all that `setup` prints.
    fn follow_setup(&self) {
        let setup = self.run_setup_commands();
        let lines =
            |part: &str| Vec::from_iter(setup[part].as_array().unwrap().iter().map(|line| line.as_str().unwrap()));
        let path = self.lab.path("etc/slurm.conf");
        let mut conf = fs::read_to_string(&path).unwrap() + &lines("slurm_conf").join("\n") + "\n";
        for line in lines("partitions") {
            conf = conf.replace(line.split(' ').next().unwrap(), line);
        }
        fs::write(path, conf).unwrap();
        self.lab.run("scontrol reconfigure").exits(0);
    }

    /// An association's own values, with `|` between them.
    #[track_caller]
    fn association(&self, account: &str, user: &str, columns: &str) -> Option<String> {
        let line = format!("sacctmgr -nP show assoc woplimits where account={account} format=User,Partition,{columns}");
        let shown = self.lab.run(&line).exits(0).stdout;
        shown.lines().find_map(|line| Some(line.strip_prefix(&format!("{user}||"))?.to_owned()))
    }

    #[track_caller]
    fn wait_for_balance(&self, account: &str, field: &str, holds: impl Fn(&str) -> bool) {
        eventually(&format!("{field} of {account}"), || {
            holds(self.ledger.json(&format!("balance {account}"))[field].as_str()?).then_some(())
        });
    }

    /// It runs until `finish` is called for it.
    fn submit_lasting(&self, user: &str, flags: &str) -> String {
        self.lab.submit(user, flags, "until [ -e done-$SLURM_JOB_ID ]; do sleep 0.2; done")
    }

    fn finish(&self, job: &str) {
        fs::write(self.lab.path(&format!("jobs/done-{job}")), "").unwrap();
        self.lab.wait_until(job, "COMPLETED");
    }

    #[track_caller]
    fn assert_runs(&self, user: &str, flags: &str) {
        self.lab.wait_until(&self.lab.submit(user, flags, "sleep 1"), "COMPLETED");
    }

    /// The job's id.
    #[track_caller]
    fn assert_waits(&self, user: &str, flags: &str, reason: &str) -> String {
        let job = self.lab.submit(user, flags, "sleep 1");
        self.lab.wait_until(&job, &format!("PENDING {reason}"));
        job
    }

    /// Slurm's word for each change reaches the controller a moment after the database.
    fn await_controller(&self, account: &str, shown: &str) {
        eventually(&format!("slurmctld to show {shown}"), || {
            self.lab
                .run(&format!("scontrol show assoc_mgr flags=assoc accounts={account}"))
                .stdout
                .contains(shown)
                .then_some(())
        });
    }
}
