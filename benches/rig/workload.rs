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
        Self::of_years(accounts, runs, 1)
    }

    pub fn of_years(accounts: usize, runs: u64, years: u64) -> anyhow::Result<Self> {
        // Under `target`, since /tmp may be memory, where a sync costs nothing.
        let home = TempDir::with_prefix_in("bench-", env!("CARGO_TARGET_TMPDIR"))?;
        let campus = Campus::new(Plan { seed: SEED, accounts, runs, years, ends: Timestamp::now() });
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

    /// The same rows, as `sort` would leave them. Returns the file.
    pub fn sorted_by_user(&self) -> io::Result<PathBuf> {
        let (text, sorted) = (std::fs::read_to_string(&self.dump)?, self.dump.with_file_name("by-user.txt"));
        let mut lines = Vec::from_iter(text.split_inclusive('\n'));
        lines[1..].sort_by_cached_key(|line| line.split('|').nth(3));
        let mut file = File::create(&sorted)?;
        io::Write::write_all(&mut file, lines.concat().as_bytes()).and_then(|()| file.sync_all()).map(|()| sorted)
    }

    /// An empty folder on the dump's disk.
    pub fn folder(&self) -> io::Result<TempDir> {
        TempDir::new_in(self.home.path())
    }
}
