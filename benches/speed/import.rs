//! `hourbook import`, beside SQLite's `.import` of the same file.

use anyhow::Context;

use crate::{
    rig::{Cost, Database, Ledger, Workload, bytes_on_disk},
    scores::{Scores, Target},
};

/// Gives what the last round filled.
pub fn measure(workload: &Workload, scores: &mut Scores) -> anyhow::Result<(Ledger, Database)> {
    let (mut ledger, mut database) = (None, None);
    let ratio = scores.compare(
        ["hourbook import", &format!("SQLite {} .import", Database::version()?)],
        || into_ledger(workload).map(|filled| ledger.insert(filled).1),
        || into_database(workload).map(|filled| database.insert(filled).1),
    )?;
    scores.note("Import, time over SQLite's", ratio, Target::AtMost(1.0));
    let ((ledger, _), (database, _)) = ledger.zip(database).context("there was no round")?;
    let runs = workload.totals.ended + workload.totals.running;
    let (ours, theirs) = (bytes_on_disk(ledger.path())? / runs, bytes_on_disk(database.path())? / runs);
    println!("bytes a run on disk: {ours}, and {theirs} in SQLite");
    Ok((ledger, database))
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
