//! `hourbook audit verify`, beside `ledger bal` on one transaction a run.

use std::{
    fs::File,
    io::{BufWriter, Write},
    path::Path,
    process::Command,
};

use anyhow::{Context, ensure};
use hourbook_campus::{Job, Totals};
use jiff::tz::Offset;

use crate::{
    rig::scores::{Scores, Target},
    rig::{Cost, Ledger, Workload, run},
};

pub fn measure(workload: &Workload, ledger: &Ledger, scores: &mut Scores) -> anyhow::Result<()> {
    let file = workload.dump.with_file_name("runs.ledger");
    write_transactions(workload, &file)?;
    let ratio =
        scores.compare(["hourbook audit verify", "ledger bal"], || ledger.audit(), || balance(workload, &file))?;
    scores.note("Audit, time over that of ledger bal", ratio, Target::AtMost(0.3));
    Ok(())
}

fn write_transactions(workload: &Workload, path: &Path) -> anyhow::Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    for job in workload.campus.jobs() {
        let (Job { id, start, account, .. }, mut alone) = (&job, Totals::default());
        alone.add(&job);
        if alone.ended > 0 {
            let (day, name, su) = (Offset::UTC.to_datetime(*start).date(), &account.name, alone.charged());
            writeln!(file, "{day} job {id}\n    account:{name}  -{su} SU\n    used  {su} SU\n")?;
        }
    }
    Ok(file.into_inner()?.sync_all()?)
}

fn balance(workload: &Workload, file: &Path) -> anyhow::Result<Cost> {
    let mut command = Command::new("ledger");
    let (report, cost) = run(command.arg("--args-only").arg("-f").arg(file).arg("bal")).context("install ledger")?;
    let wanted = format!("{} SU  used\n", workload.totals.charged());
    ensure!(report.contains(&wanted), "ledger's balances lack {wanted:?}");
    Ok(cost)
}
