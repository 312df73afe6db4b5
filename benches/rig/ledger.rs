//! A ledger, driven through the built binary.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::ensure;
use hourbook_api::{Page, status::LedgerStatus};
use hourbook_campus::Totals;
use hourbook_core::usage::Measures;
use rustix::process::{Pid, Signal, kill_process};
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use super::{Cost, Workload, measure::run};

pub struct Ledger(TempDir);

impl Ledger {
    /// Under `hpc3`, with the campus's tree imported and every account opened.
    pub fn with_accounts(workload: &Workload) -> anyhow::Result<Self> {
        let (ledger, tree) = (Self(workload.folder()?), workload.dump.with_file_name("tree.cfg"));
        fs::write(&tree, workload.campus.sacctmgr_dump())?;
        run(&mut ledger.hourbook(&["init", "--policy", "hpc3"]))?;
        run(ledger.hourbook(&["account", "import"]).arg(tree))?;

        // Without a service, each of the commands would open and close the ledger.
        let mut service = ledger.hourbook(&["serve", "--listen", "127.0.0.1:0"]).stderr(Stdio::null()).spawn()?;
        let opened = workload.campus.accounts().iter().try_for_each(|account| {
            let (kind, day) = (account.kind.word(), account.opened.to_string());
            run(&mut ledger.hourbook(&["account", "open", &account.name, "--kind", kind, "--at", &day])).map(drop)
        });
        kill_process(Pid::from_child(&service), Signal::TERM)?;
        let stopped = service.wait()?;
        opened?;
        ensure!(stopped.success(), "hourbook serve: {stopped}");
        Ok(ledger)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// With no service running, so that one process does all the work, from opening the ledger to closing it.
    pub fn import(&self, workload: &Workload) -> anyhow::Result<Cost> {
        Ok(run(self.hourbook(&["import"]).arg(&workload.dump))?.1)
    }

    pub fn check(&self, totals: &Totals) -> anyhow::Result<()> {
        let Totals { ended: runs, cpu_seconds, gpu_seconds, node_seconds, running, .. } = *totals;
        let charged = totals.charged().parse()?;
        let wanted = Measures { runs, cpu_seconds, gpu_seconds, node_seconds, charged, unpriced: 0 };
        let found = self.ask::<Page<Measures>>("usage")?.items;
        ensure!(found == [wanted], "the ledger holds {found:?}, and the dump {wanted:?}");
        let found = self.ask::<LedgerStatus>("status")?.running;
        ensure!(found == running, "the ledger has {found} running jobs, and the dump {running}");
        Ok(())
    }

    fn ask<T: DeserializeOwned>(&self, command: &str) -> anyhow::Result<T> {
        Ok(serde_json::from_str(&run(&mut self.hourbook(&[command, "--output", "json"]))?.0)?)
    }

    fn hourbook(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hourbook"));
        command.env_remove("HOURBOOK_LOG").arg("--data").arg(self.path()).args(arguments);
        command
    }
}
