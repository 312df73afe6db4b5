//! A made-up year as a file.

use std::{fs::File, io, path::PathBuf};

use hourbook_campus::{Campus, Plan, Times, Totals};
use jiff::Timestamp;
use tempfile::TempDir;

const SEED: u64 = 1;

pub struct Workload {
    pub campus: Campus,
    pub dump: PathBuf,
    pub totals: Totals,
    home: TempDir,
}

impl Workload {
    /// The year ends now: the ledger goes by the real clock, and would take older running jobs as overdue.
    pub fn generate(accounts: usize, runs: u64) -> anyhow::Result<Self> {
        // Under `target`, since /tmp may be memory, where a sync costs nothing.
        let home = TempDir::with_prefix_in("bench-", env!("CARGO_TARGET_TMPDIR"))?;
        let campus = Campus::new(Plan { seed: SEED, accounts, runs, ends: Timestamp::now() });
        let dump = home.path().join("sacct.txt");
        let file = File::create(&dump)?;
        let totals = campus.write_sacct(&file, &Times::default())?;
        // Otherwise the first round would wait for this file's pages.
        file.sync_all()?;
        Ok(Self { campus, dump, totals, home })
    }

    /// The same runs, with the steps that say what they used.
    pub fn with_steps(self) -> anyhow::Result<Self> {
        let file = File::create(&self.dump)?;
        self.campus.write_sacct_with_steps(&file, &Times::default(), Timestamp::MIN)?;
        file.sync_all()?;
        Ok(self)
    }

    /// An empty folder on the dump's disk.
    pub fn folder(&self) -> io::Result<TempDir> {
        TempDir::new_in(self.home.path())
    }
}
