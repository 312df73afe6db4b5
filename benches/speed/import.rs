//! `hourbook import`, beside SQLite's `.import` of the same file and DuckDB's `COPY`.

use anyhow::Context;

use crate::{
    rig::scores::{Scores, Target, show},
    rig::{Cost, Database, Ledger, Workload, bytes_on_disk, load_into_duckdb},
};

/// Gives what the last round filled.
pub fn measure(workload: &Workload, scores: &mut Scores) -> anyhow::Result<(Ledger, Database)> {
    let (mut ledger, mut database) = (None, None);
    let ratio = scores.compare(
        ["hourbook import", &format!("SQLite {} .import", Database::version()?)],
        || into_ledger(workload).map(|filled| ledger.insert(filled).1),
        || into_database(workload).map(|filled| database.insert(filled).1),
    )?;
    scores.note("Import, time over SQLite's", ratio, Target::AtMost(0.6));
    show("DuckDB COPY", (0..scores.rounds).map(|_| load_into_duckdb(workload)).collect::<anyhow::Result<_>>()?);
    let ((ledger, _), (database, _)) = ledger.zip(database).context("there was no round")?;
    let runs = workload.totals.ended + workload.totals.running;
    let (ours, theirs) = (bytes_on_disk(ledger.path())? / runs, bytes_on_disk(database.path())? / runs);
    println!("bytes a run on disk: {ours}, and {theirs} in SQLite");
    Ok((ledger, database))
}

/// The open segment of the journal is not compressed, so one size is chosen to leave it nearly full.
pub fn measure_disk(accounts: usize, scores: &mut Scores) -> anyhow::Result<()> {
    for runs in [500_000, 519_000, 600_000] {
        let bytes = bytes_on_disk(into_ledger(&Workload::generate(accounts, runs)?)?.0.path())?;
        scores.note(&format!("Bytes a run on disk, of {runs}"), bytes as f64 / runs as f64, Target::Under(200.0));
    }
    Ok(())
}

pub fn fill(workload: &Workload) -> anyhow::Result<(Ledger, Database)> {
    Ok((into_ledger(workload)?.0, into_database(workload)?.0))
}

pub fn into_ledger(workload: &Workload) -> anyhow::Result<(Ledger, Cost)> {
    let ledger = Ledger::with_accounts(workload)?;
    let cost = ledger.import(workload)?;
    ledger.check(&workload.totals)?;
    Ok((ledger, cost))
}

fn into_database(workload: &Workload) -> anyhow::Result<(Database, Cost)> {
    let database = Database::with_indexes(workload)?;
    let cost = database.import(workload)?;
    database.check(&workload.totals)?;
    Ok((database, cost))
}
