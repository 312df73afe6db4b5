//! A year's usage by account, beside the same `GROUP BY` in SQLite. Each side is a whole run of its command.

use anyhow::ensure;
use serde_json::Value;

use crate::{
    rig::scores::{Scores, Target, show},
    rig::{Cost, Database, Ledger},
};

pub fn measure(ledger: &Ledger, database: &Database, scores: &mut Scores) -> anyhow::Result<()> {
    let (wanted, _) = database.usage_by_account()?;
    let service = ledger.serve()?;
    let ratio = scores.compare(
        ["hourbook usage --by account", "SQLite GROUP BY"],
        || by_account(ledger, &wanted),
        || Ok(database.usage_by_account()?.1),
    )?;
    service.stop()?;
    scores.note("Usage by account, time over SQLite's", ratio, Target::AtMost(0.05));
    let unserved = (0..scores.rounds).map(|_| by_account(ledger, &wanted));
    show("the same with no service running", unserved.collect::<Result<_, _>>()?);
    Ok(())
}

fn by_account(ledger: &Ledger, wanted: &str) -> anyhow::Result<Cost> {
    let (answer, cost) = ledger.measure(&["usage", "--by", "account", "--output", "json"])?;
    let answer: Value = serde_json::from_str(&answer)?;
    let rows = answer["items"].as_array().into_iter().flatten().map(|row| {
        let account = row["account"].as_str().unwrap_or_default();
        format!("{account}|{}|{}|{}\n", row["runs"], row["cpu_seconds"], row["node_seconds"])
    });
    ensure!(rows.collect::<String>() == wanted, "the ledger's usage by account is not SQLite's");
    Ok(cost)
}
