//! How long the agent's first sync takes, beside a bare `sacctmgr load` of the same associations. It needs root and Slurm.
//!
//! Run it with `cargo build --release --workspace && cargo bench --bench sync [-- ACCOUNTS]`.

#[path = "rig/measure.rs"]
#[expect(dead_code, reason = "only time is compared")]
mod measure;
#[path = "rig/service.rs"]
#[expect(dead_code, reason = "the service is simply dropped")]
mod service;

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

use anyhow::ensure;
use clap::{Parser, value_parser};
use tempfile::TempDir;

use crate::{
    measure::run,
    service::{Service, binary},
};

const MAX_RATIO: f64 = 1.5;
const LAB: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/lab");

#[derive(Parser)]
struct Sizes {
    #[arg(default_value_t = 1_000, value_parser = value_parser!(u32).range(1..))]
    accounts: u32,
    /// Cargo passes it.
    #[arg(long)]
    bench: bool,
}

/// A new Slurm, which is stopped when dropped.
struct Cluster(TempDir);

impl Cluster {
    fn start() -> anyhow::Result<Self> {
        let cluster = Self(TempDir::new()?);
        run(Command::new("chmod").arg("755").arg(cluster.0.path()))?;
        run(&mut cluster.script("up.sh"))?;
        // So that the agent, which runs as that user, may load a file.
        run(&mut cluster.command(&["sacctmgr", "-i", "add", "user", "slurm", "account=root"]))?;
        Ok(cluster)
    }

    fn script(&self, name: &str) -> Command {
        let mut script = Command::new(Path::new(LAB).join(name));
        script.env("RUN", self.0.path().join("run"));
        script
    }

    fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(self.0.path().join("run/in"));
        command.args(words).env("HOURBOOK_DATA", self.0.path().join("data"));
        command
    }

    fn file(&self, name: &str, text: String) -> anyhow::Result<PathBuf> {
        fs::write(self.0.path().join(name), text)?;
        Ok(self.0.path().join(name))
    }

    /// In seconds.
    fn load(&self, tree: String) -> anyhow::Result<f64> {
        Ok(run(self.command(&["sacctmgr", "-i", "load"]).arg(self.file("load.cfg", tree)?))?.1.seconds)
    }

    /// In seconds.
    fn sync(&self, accounts: u32) -> anyhow::Result<f64> {
        let balances: String = (1..=accounts).map(|number| format!("lab{number},{number}\n")).collect();
        run(&mut self.command(&[&binary(), "init"]))?;
        run(self.command(&[&binary(), "account", "import"]).arg(self.file("tree.cfg", tree(accounts, false))?))?;
        let balances = self.file("balances.csv", format!("account,purchased\n{balances}"))?;
        run(self.command(&[&binary(), "move-in", "--at", "2026-01-01"]).arg(balances))?;
        let token = run(&mut self.command(&[&binary(), "token", "create", "bench", "--role", "agent"]))?.0;
        let service = Service::start(&mut self.command(&[&binary(), "serve"]))?;
        let program = self.0.path().join("hourbook-agent");
        let state = self.0.path().join("agent");
        fs::copy(binary() + "-agent", &program)?;
        run(self.command(&["install", "-d", "-o", "slurm"]).arg(&state))?;
        let mut agent = self.command(&["as", "slurm"]);
        agent.arg(program).args(["sync", "--server", &service.url]);
        Ok(run(agent.env("HOURBOOK_TOKEN", token).arg("--state").arg(state))?.1.seconds)
    }

    fn associations(&self) -> anyhow::Result<String> {
        Ok(run(&mut self.command(&["sacctmgr", "-nP", "show", "assoc", "format=Account,User,Share,GrpTRESMins"]))?.0)
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        _ = self.script("down.sh").output();
    }
}

/// Each account has one user, and as many SU as its number.
fn tree(accounts: u32, with_limits: bool) -> String {
    let limit = |number: u32| if with_limits { format!(":GrpTRESMins=billing={}", number * 60) } else { String::new() };
    let labs = (1..=accounts).map(|number| format!("Account - 'lab{number}':Fairshare={number}{}\n", limit(number)));
    let users = (1..=accounts).map(|number| format!("Parent - 'lab{number}'\nUser - 'user{number}':Fairshare=1\n"));
    format!("Cluster - 'lab'\nParent - 'root'\n{}", labs.chain(users).collect::<String>())
}

fn main() -> anyhow::Result<ExitCode> {
    let (Sizes { accounts, .. }, mut is_met) = (Sizes::parse(), true);
    for (case, exist_already) in [("accounts that Slurm lacks", false), ("accounts that Slurm has", true)] {
        let timed = |work: &dyn Fn(&Cluster) -> anyhow::Result<f64>| -> anyhow::Result<_> {
            let cluster = Cluster::start()?;
            exist_already.then(|| cluster.load(tree(accounts, false))).transpose()?;
            Ok((work(&cluster)?, cluster.associations()?))
        };
        let (load, loaded) = timed(&|cluster| cluster.load(tree(accounts, true)))?;
        let (sync, synced) = timed(&|cluster| cluster.sync(accounts))?;
        let sorted = |text: &str| std::collections::BTreeSet::from_iter(text.lines().map(String::from));
        ensure!(sorted(&loaded) == sorted(&synced), "the sync and the load left different associations");
        println!("{accounts} {case}: sync {sync:.1} s, sacctmgr load {load:.1} s, {:.2} x", sync / load);
        is_met &= sync <= MAX_RATIO * load;
    }
    println!("at most {MAX_RATIO} x: {}", if is_met { "met" } else { "MISSED" });
    Ok(if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
