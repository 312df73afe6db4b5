//! How long the agent's first sync takes, beside a bare `sacctmgr load` of the same associations, and one with nothing to
//! change, beside `sacctmgr dump`. It needs root and Slurm.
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
const MAX_IDLE_RATIO: f64 = 2.0;
const IDLE_ROUNDS: usize = 7;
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

    /// In seconds: the first sync, and the medians of later ones and of dumps.
    fn sync(&self, accounts: u32) -> anyhow::Result<(f64, [f64; 2])> {
        let balances: String = (1..=accounts).map(|number| format!("lab{number},{number}\n")).collect();
        run(&mut self.command(&[&binary(), "init"]))?;
        // Without its cluster, the tree is the ledger's own.
        let own = tree(accounts, false).replace("Cluster - 'lab'\n", "");
        run(self.command(&[&binary(), "account", "import"]).arg(self.file("tree.cfg", own)?))?;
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
        let first = run(agent.env("HOURBOOK_TOKEN", token).arg("--state").arg(state))?.1.seconds;
        let mut dump =
            self.command(&["sacctmgr", "dump", "lab", &format!("file={}", self.0.path().join("dump.cfg").display())]);
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..IDLE_ROUNDS {
            let (told, cost) = run(&mut agent)?;
            ensure!(told.starts_with("Slurm agrees"), "a later sync changed something:\n{told}");
            times[0].push(cost.seconds);
            times[1].push(run(&mut dump)?.1.seconds);
        }
        times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
        Ok((first, times.map(|times| times[IDLE_ROUNDS / 2])))
    }

    fn associations(&self) -> anyhow::Result<String> {
        let all =
            run(&mut self.command(&["sacctmgr", "-nP", "show", "assoc", "format=Account,User,Share,GrpTRESMins"]))?.0;
        // A sync also limits the accounts that the cluster began with.
        Ok(all.split_inclusive('\n').filter(|line| line.starts_with("lab")).collect())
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
        let start = || -> anyhow::Result<_> {
            let cluster = Cluster::start()?;
            exist_already.then(|| cluster.load(tree(accounts, false))).transpose()?;
            Ok(cluster)
        };
        let (load, loaded) =
            start().and_then(|cluster| Ok((cluster.load(tree(accounts, true))?, cluster.associations()?)))?;
        let ((sync, [idle, dump]), synced) =
            start().and_then(|cluster| Ok((cluster.sync(accounts)?, cluster.associations()?)))?;
        let sorted = |text: &str| std::collections::BTreeSet::from_iter(text.lines().map(String::from));
        ensure!(sorted(&loaded) == sorted(&synced), "the sync and the load left different associations");
        println!("{accounts} {case}: sync {sync:.1} s, sacctmgr load {load:.1} s, {:.2} x", sync / load);
        println!("  with nothing to change: sync {idle:.3} s, sacctmgr dump {dump:.3} s, {:.2} x", idle / dump);
        is_met &= sync <= MAX_RATIO * load && idle <= MAX_IDLE_RATIO * dump;
    }
    println!("at most {MAX_RATIO} x and {MAX_IDLE_RATIO} x: {}", if is_met { "met" } else { "MISSED" });
    Ok(if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
