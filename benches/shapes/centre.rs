//! A centre that bills storage and use, with all but last month closed.

use std::fs;

use anyhow::{Context, ensure};
use hourbook_api::Close;
use hourbook_rules::Month;
use hourbook_types::{Calendar, policy::preset};

use crate::rig::{Cost, Ledger, Workload};

const TERMS: &str = "[finance]\nusage_price_per_su = 0.014\n[meters.storage]\nmeasure = 'TB'\nprice_per_month = 8\n\
    [finance.codes]\ncash = '1'\nreceivable = '2'\nprepaid = '3'\nearned = '4'\nforfeited = '5'\nbilled = '6'";

#[derive(Debug, Clone, Copy)]
pub struct Shape {
    pub accounts: usize,
    pub years: u64,
    pub runs: u64,
}

pub struct Centre {
    pub ledger: Ledger,
    pub workload: Workload,
    pub import: Cost,
    pub last_month: Month,
}

fn beside(workload: &Workload, name: &str) -> String {
    workload.dump.with_file_name(name).display().to_string()
}

fn empty_ledger(workload: &Workload) -> anyhow::Result<Ledger> {
    let policy = beside(workload, "policy.toml");
    fs::write(&policy, [preset("hpc3").context("there is no such preset")?, TERMS].concat())?;
    Ledger::moved_in_under(workload, &policy)
}

impl Centre {
    pub fn make(Shape { accounts, years, runs }: Shape) -> anyhow::Result<Self> {
        let workload = Workload::of_years(accounts, runs, years)?;
        let ledger = empty_ledger(&workload)?;
        let import = ledger.import(&workload)?;
        ledger.check(&workload.totals)?;

        // Storage has every account invoiced, also one that ran nothing.
        let this_month = Calendar::default().day_of(jiff::Timestamp::now().into()).plus_days(-1).first_of_month();
        let (last_month, readings) = (Month::of(this_month.plus_days(-1)), beside(&workload, "readings.csv"));
        let since = last_month.days().start.plus_days(-300);
        let rows = workload.campus.accounts().iter().map(|it| format!("{},storage,2.5T,{since}\n", it.name));
        fs::write(&readings, format!("account,meter,level,date\n{}", String::from_iter(rows)))?;
        ledger.run(&["meter", "import", &readings])?;
        ledger.run(&[
            "close",
            &Month::of(last_month.days().start.plus_days(-1)).to_string(),
            "--override",
            "made up",
        ])?;
        Ok(Self { ledger, workload, import, last_month })
    }

    pub fn import_by_user(&self) -> anyhow::Result<Cost> {
        let (ledger, dump) = (empty_ledger(&self.workload)?, self.workload.sorted_by_user()?);
        let (_, cost) = ledger.measure(&["import", &dump.to_string_lossy()])?;
        ledger.check(&self.workload.totals).map(|()| cost)
    }

    /// With no service running, like the import.
    pub fn end_month(&self) -> anyhow::Result<Cost> {
        let (month, archive) = (self.last_month.to_string(), beside(&self.workload, "month.zip"));
        let (closed, cost) = self.ledger.measure(&["close", &month, "--archive", &archive, "--output", "json"])?;
        let (invoices, accounts) =
            (serde_json::from_str::<Close>(&closed)?.invoices.len(), self.workload.campus.accounts().len());
        let archive = zip::ZipArchive::new(fs::File::open(archive)?)?;
        let papers = ["invoices/", "statements/"].map(|folder| {
            archive.file_names().flatten().filter(|name| name.starts_with(folder) && name.ends_with(".pdf")).count()
        });
        ensure!(
            invoices >= accounts && papers == [invoices, accounts],
            "{invoices} invoices have the papers {papers:?}"
        );
        Ok(cost)
    }
}
