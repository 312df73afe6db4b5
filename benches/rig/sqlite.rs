//! The baseline: the same rows in SQLite, as durable, and indexed to find a run or an account's runs.

use std::{path::Path, process::Command};

use anyhow::{Context, ensure};
use hourbook_campus::Totals;
use tempfile::TempDir;

use super::{Cost, Workload, measure::run};

const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    CREATE TABLE runs (
        cluster TEXT, job TEXT, raw_job INTEGER, user TEXT, account TEXT, partition_name TEXT, qos TEXT, state TEXT,
        submit TEXT, started TEXT, ended TEXT, elapsed INTEGER, time_limit INTEGER, nodes INTEGER, cpus INTEGER,
        node_list TEXT, tres TEXT
    );
    CREATE UNIQUE INDEX run_key ON runs (cluster, raw_job, submit);
    CREATE INDEX by_account ON runs (account);";

const TOTALS: &str = "
    SELECT count(*) FROM runs WHERE started = 'None';
    SELECT count(*) FROM runs WHERE ended = 'Unknown';
    SELECT count(*), sum(cpus * elapsed), sum(nodes * elapsed),
        sum(iif(instr(tres, 'gres/gpu='), CAST(substr(tres, instr(tres, 'gres/gpu=') + 9) AS INTEGER), 0) * elapsed)
    FROM runs WHERE started <> 'None' AND ended <> 'Unknown';";

/// Less than the ledger's answer, which also has GPU seconds, waits and charges.
const BY_ACCOUNT: &str = "
    SELECT account, count(*), sum(cpus * elapsed), sum(nodes * elapsed)
    FROM runs WHERE started <> 'None' AND ended <> 'Unknown' GROUP BY account ORDER BY account;";

pub struct Database(TempDir);

impl Database {
    pub fn version() -> anyhow::Result<String> {
        let (said, _) = run(Command::new("sqlite3").arg("--version")).context("install the sqlite3 program")?;
        Ok(said.split_whitespace().next().unwrap_or_default().into())
    }

    pub fn with_indexes(workload: &Workload) -> anyhow::Result<Self> {
        let database = Self(workload.folder()?);
        let (mode, _) = database.sqlite(&[SCHEMA])?;
        ensure!(mode.trim() == "wal", "SQLite cannot use a write-ahead log in {}", database.path().display());
        Ok(database)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn import(&self, workload: &Workload) -> anyhow::Result<Cost> {
        // The dump lies in the folder above, and its bare name needs no quoting.
        let import = format!(".import --skip 1 ../{} runs", workload.dump.file_name().unwrap_or_default().display());
        Ok(self.sqlite(&["PRAGMA synchronous = FULL", &import])?.1)
    }

    /// A line for each account: its name, runs, CPU seconds and node seconds.
    pub fn usage_by_account(&self) -> anyhow::Result<(String, Cost)> {
        self.sqlite(&[BY_ACCOUNT])
    }

    pub fn check(&self, totals: &Totals) -> anyhow::Result<()> {
        let Totals { never_ran, running, ended, cpu_seconds, node_seconds, gpu_seconds, .. } = totals;
        let wanted = format!("{never_ran}\n{running}\n{ended}|{cpu_seconds}|{node_seconds}|{gpu_seconds}\n");
        let (found, _) = self.sqlite(&[TOTALS])?;
        ensure!(found == wanted, "SQLite holds {found:?}, and the dump {wanted:?}");
        Ok(())
    }

    /// Without the user's `.sqliterc`.
    fn sqlite(&self, commands: &[&str]) -> anyhow::Result<(String, Cost)> {
        let options = ["-batch", "-bail", "-init", "/dev/null", "-list", "-separator", "|", "runs.db"];
        run(Command::new("sqlite3").current_dir(self.path()).args(options).args(commands))
    }
}
