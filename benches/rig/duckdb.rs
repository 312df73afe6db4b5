//! A second baseline for the import: the same rows in DuckDB, with a unique key.

use std::process::Command;

use anyhow::{Context, ensure};

use super::{Cost, Workload, measure::run};

const TABLE: &str = "CREATE TABLE runs (
    cluster TEXT, job TEXT, raw_job INTEGER, login TEXT, account TEXT, partition_name TEXT, qos TEXT, state TEXT,
    submit TIMESTAMP, started TEXT, ended TEXT, elapsed INTEGER, time_limit INTEGER, nodes INTEGER, cpus INTEGER,
    node_list TEXT, tres TEXT, PRIMARY KEY (cluster, raw_job, submit)
)";

pub fn load_into_duckdb(workload: &Workload) -> anyhow::Result<Cost> {
    let home = workload.folder()?;
    let duckdb = |sql: &str| {
        let options = ["-batch", "-bail", "-init", "/dev/null", "-list", "-noheader", "runs.duckdb", sql];
        run(Command::new("duckdb").current_dir(home.path()).args(options)).context("install the duckdb program")
    };
    duckdb(TABLE)?;
    let dump = workload.dump.file_name().unwrap_or_default().display();
    let (_, cost) = duckdb(&format!("COPY runs FROM '../{dump}' (DELIMITER '|', HEADER)"))?;
    let (found, _) =
        duckdb("SELECT sum(cpus::BIGINT * elapsed) FROM runs WHERE started <> 'None' AND ended <> 'Unknown'")?;
    ensure!(found.trim() == workload.totals.cpu_seconds.to_string(), "DuckDB holds {found} CPU seconds");
    Ok(cost)
}
