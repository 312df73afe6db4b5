//! A made-up year as a file.

use std::{fs::File, io, path::PathBuf, process::Command};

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

    /// Returns the file. Another process sorts it, since each that this one starts inherits its peak of memory.
    pub fn sorted_by_user(&self) -> anyhow::Result<PathBuf> {
        let (sorted, mut sort) = (self.dump.with_file_name("by-user.txt"), Command::new("sh"));
        sort.args(["-c", r#"read -r header && echo "$header" && LC_ALL=C sort --stable -t '|' -k 4,4"#]);
        let status = sort.stdin(File::open(&self.dump)?).stdout(File::create(&sorted)?).status()?;
        anyhow::ensure!(status.success(), "sort ended with {status}");
        File::open(&sorted)?.sync_all()?;
        Ok(sorted)
    }

    /// An empty folder on the dump's disk.
    pub fn folder(&self) -> io::Result<TempDir> {
        TempDir::new_in(self.home.path())
    }
}
