//! A ledger, driven through the built binary.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, ensure};
use hourbook_api::{LedgerStatus, Page};
use hourbook_campus::{Account, Kind, Totals};
use hourbook_reports::usage::Measures;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tempfile::TempDir;

use super::{
    Cost, Workload,
    measure::{run, run_into},
    service::{Service, binary},
};

pub struct Ledger(TempDir);

impl Ledger {
    /// With the campus's tree imported.
    pub fn with_tree(workload: &Workload, policy: &str) -> anyhow::Result<Self> {
        let (ledger, tree) = (Self(workload.folder()?), workload.dump.with_file_name("tree.cfg"));
        fs::write(&tree, workload.campus.sacctmgr_dump())?;
        run(&mut ledger.hourbook(&["init", "--policy", policy]))?;
        run(ledger.hourbook(&["account", "import"]).arg(tree))?;
        Ok(ledger)
    }

    /// With every account opened on its own day.
    pub fn with_accounts(workload: &Workload) -> anyhow::Result<Self> {
        let ledger = Self::with_tree(workload, "hpc3")?;
        // Without a service, each of the commands would open and close the ledger.
        let service = ledger.serve()?;
        for account in workload.campus.accounts() {
            let (kind, day) = (account.kind.word(), account.opened.to_string());
            run(&mut ledger.hourbook(&["account", "open", &account.name, "--kind", kind, "--at", &day]))?;
        }
        service.stop()?;
        Ok(ledger)
    }

    /// With every account moved in before the year, by one command: opening thousands one by one takes minutes.
    pub fn moved_in(workload: &Workload) -> anyhow::Result<Self> {
        Self::moved_in_under(workload, "hpc3")
    }

    pub fn moved_in_under(workload: &Workload, policy: &str) -> anyhow::Result<Self> {
        let (ledger, accounts) = (Self::with_tree(workload, policy)?, workload.campus.accounts());
        let day = accounts.iter().map(|account| account.opened).max().context("the campus has no accounts")?;
        let rows = accounts.iter().map(|Account { name, kind, opened, purchase, .. }| {
            let (bin, granted) = match kind {
                Kind::Lab => ("100000", 100_000),
                Kind::Gpu => ("", 32_000),
                Kind::Personal => ("", 1_000),
            };
            format!("{name},{},{opened},{bin},{granted},{}\n", kind.word(), purchase.map_or(0, |bought| bought.su))
        });
        let sheet = workload.dump.with_file_name("opening.csv");
        fs::write(&sheet, format!("account,kind,anniversary,bin,granted,purchased\n{}", rows.collect::<String>()))?;
        run(ledger.hourbook(&["move-in", "--at", &day.to_string()]).arg(sheet))?;
        Ok(ledger)
    }

    pub fn serve(&self) -> anyhow::Result<Service> {
        self.serve_with(&[])
    }

    pub fn serve_with(&self, options: &[&str]) -> anyhow::Result<Service> {
        Service::start(self.hourbook(&["serve", "--listen", "127.0.0.1:0"]).args(options))
    }

    /// A new one, which may only read.
    pub fn token(&self) -> anyhow::Result<String> {
        self.token_as("inspector")
    }

    pub fn token_as(&self, role: &str) -> anyhow::Result<String> {
        Ok(self.run(&["token", "create", "bench", "--role", role])?.trim().into())
    }

    /// Its standard output.
    pub fn run(&self, arguments: &[&str]) -> anyhow::Result<String> {
        Ok(self.measure(arguments)?.0)
    }

    pub fn measure(&self, arguments: &[&str]) -> anyhow::Result<(String, Cost)> {
        run(&mut self.hourbook(arguments))
    }

    /// Fails unless the audit passes, over every entry.
    pub fn audit(&self) -> anyhow::Result<Cost> {
        let (verdict, cost) = self.measure(&["audit", "verify", "--output", "json"])?;
        let (verdict, seq): (Value, _) = (serde_json::from_str(&verdict)?, self.ask::<LedgerStatus>("status")?.seq);
        ensure!(verdict["ok"] == true && verdict["entries"] == seq, "of {seq} entries, the audit says {verdict}");
        Ok(cost)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// With no service running, so that one process does all the work, from opening the ledger to closing it.
    pub fn import(&self, workload: &Workload) -> anyhow::Result<Cost> {
        Ok(run(self.hourbook(&["import"]).arg(&workload.dump))?.1)
    }

    /// With no service running, like the import.
    pub fn export_csv(&self, to: &Path) -> anyhow::Result<Cost> {
        Ok(run_into(&mut self.hourbook(&["export", "--format", "csv"]), fs::File::create(to)?.into())?.1)
    }

    pub fn check(&self, totals: &Totals) -> anyhow::Result<()> {
        let Totals { ended: runs, cpu_seconds, gpu_seconds, node_seconds, running, .. } = *totals;
        let charged = totals.charged().parse()?;
        let found = self.ask::<Page<Measures>>("usage")?.items;
        let waits = found.first().copied().unwrap_or_default();
        let wanted = Measures { runs, cpu_seconds, gpu_seconds, node_seconds, charged, unpriced: 0, ..waits };
        ensure!(found == [wanted], "the ledger holds {found:?}, and the dump {wanted:?}");
        let found = self.ask::<LedgerStatus>("status")?.running;
        ensure!(found == running, "the ledger has {found} running jobs, and the dump {running}");
        Ok(())
    }

    fn ask<T: DeserializeOwned>(&self, command: &str) -> anyhow::Result<T> {
        Ok(serde_json::from_str(&self.run(&[command, "--output", "json"])?)?)
    }

    fn hourbook(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(binary());
        command.env_remove("HOURBOOK_LOG").arg("--data").arg(self.path()).args(arguments);
        command
    }
}
