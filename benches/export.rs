//! `hourbook export --format csv` of a made-up year, beside its import.
//!
//! Run it with `cargo bench --bench export [-- RUNS]`.

#[expect(dead_code, unused_imports, reason = "the rig also serves the other benchmarks")]
mod rig;

use std::{collections::BTreeMap, fs, path::Path, process::ExitCode};

use anyhow::ensure;
use clap::Parser;
use hourbook_types::Su;

use crate::rig::{Cost, Ledger, Workload};

const ACCOUNTS: usize = 800;
const ROUNDS: usize = 3;
const MEMORY_BOUND_MIB: u64 = 256;

#[derive(Parser)]
struct Arguments {
    /// How many runs to make up
    #[arg(default_value_t = 1_000_000, value_parser = clap::value_parser!(u64).range(1_000..))]
    runs: u64,
    /// `cargo bench` passes it, and `cargo test --all-targets` does not.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> anyhow::Result<ExitCode> {
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(ExitCode::SUCCESS);
    }
    let Arguments { runs, .. } = Arguments::parse();
    let workload = Workload::generate(ACCOUNTS, runs)?;
    let file = workload.dump.with_file_name("export.csv");
    println!("{runs} made-up runs on {} accounts", workload.campus.accounts().len());

    // In turns, so that a slow spell of the machine falls on both.
    let (mut imports, mut exports) = (Vec::new(), Vec::new());
    for round in 1..=ROUNDS {
        let ledger = Ledger::with_accounts(&workload)?;
        let (import, export) = (ledger.import(&workload)?, ledger.export_csv(&file)?);
        let (rows, size_mib) = (check(&file, workload.totals.charged().parse()?)?, fs::metadata(&file)?.len() >> 20);
        println!(
            "round {round}: import {:.2} s, export {:.2} s, {rows} rows, {size_mib} MiB",
            import.seconds, export.seconds
        );
        imports.push(import);
        exports.push(export);
    }

    println!("\n{:10}{:>10}{:>10}{:>10}", "", "median s", "CPU s", "peak MiB");
    let (import, export) = (Cost::summary(imports), Cost::summary(exports));
    for (name, Cost { seconds, cpu_seconds, peak_mib }) in [("import", &import), ("export", &export)] {
        println!("{name:10}{seconds:10.2}{cpu_seconds:10.2}{peak_mib:10}");
    }
    let verdict = |met| if met { "met" } else { "MISSED" };
    let (fast, small) = (export.seconds <= import.seconds, export.peak_mib < MEMORY_BOUND_MIB);
    println!("\nTime: {:.2} x the import's; at most 1 x: {}", export.seconds / import.seconds, verdict(fast));
    println!("Memory: {} MiB; under {MEMORY_BOUND_MIB} MiB: {}", export.peak_mib, verdict(small));
    Ok(if fast && small { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// That the file holds every charge. Returns its rows.
fn check(file: &Path, charged: Su) -> anyhow::Result<u64> {
    let (mut rows, mut found) = (0, Su::ZERO);
    for row in csv::Reader::from_path(file)?.deserialize::<BTreeMap<String, String>>() {
        let row = row?;
        rows += 1;
        if row["against"] == "centre:used" {
            found -= row["amount"].parse()?;
        }
    }
    ensure!(found == charged, "the export holds {found} SU of charges, and the dump {charged}");
    Ok(rows)
}
