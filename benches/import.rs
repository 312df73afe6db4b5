//! `hourbook import` of a made-up year, beside SQLite's `.import` of the same file.
//!
//! Run it with `cargo bench --bench import [-- RUNS]`.

#[expect(dead_code, reason = "moving in and tokens are for the benchmark of answers")]
mod rig;

use std::{fs, process::ExitCode};

use clap::Parser;

use crate::rig::{Cost, Database, Ledger, Workload, bytes_on_disk};

const ACCOUNTS: usize = 800;
const ROUNDS: usize = 3;
const MOST_RATIO: f64 = 3.0;
const MOST_MEMORY_MIB: u64 = 512;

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
    Database::version().inspect(|version| println!("SQLite {version}"))?;
    let workload = Workload::generate(ACCOUNTS, runs)?;
    let (accounts, dump_bytes) = (workload.campus.accounts().len(), fs::metadata(&workload.dump)?.len());
    println!("{runs} made-up runs on {accounts} accounts, in {} MiB of sacct text", dump_bytes >> 20);

    // In turns, so that a slow spell of the machine falls on both.
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for round in 1..=ROUNDS {
        let (our, their) = (hourbook_round(&workload)?, sqlite_round(&workload)?);
        println!("round {round}: hourbook {:.2} s, sqlite3 {:.2} s", our.cost.seconds, their.cost.seconds);
        ours.push(our);
        theirs.push(their);
    }

    println!("\n{:10}{:>10}{:>10}{:>10}{:>20}", "", "median s", "CPU s", "peak MiB", "bytes a run on disk");
    let (ours, theirs) = (Round::summary(ours), Round::summary(theirs));
    for (name, Round { cost, disk_bytes }) in [("hourbook", &ours), ("sqlite3", &theirs)] {
        let Cost { seconds, cpu_seconds, peak_mib } = cost;
        println!("{name:10}{seconds:10.2}{cpu_seconds:10.2}{peak_mib:10}{:20}", disk_bytes / runs);
    }
    let (ratio, peak_mib) = (ours.cost.seconds / theirs.cost.seconds, ours.cost.peak_mib);
    let verdict = |met| if met { "met" } else { "MISSED" };
    let (fast, small) = (ratio <= MOST_RATIO, peak_mib <= MOST_MEMORY_MIB);
    println!("\nTime: {ratio:.2} x SQLite's; at most {MOST_RATIO} x: {}", verdict(fast));
    println!("Memory: {peak_mib} MiB; at most {MOST_MEMORY_MIB} MiB: {}", verdict(small));
    Ok(if fast && small { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

struct Round {
    cost: Cost,
    disk_bytes: u64,
}

impl Round {
    /// The round of median time, with the highest memory of any.
    fn summary(mut rounds: Vec<Self>) -> Self {
        let peak_mib = rounds.iter().map(|round| round.cost.peak_mib).max().unwrap_or(0);
        rounds.sort_by(|one, other| one.cost.seconds.total_cmp(&other.cost.seconds));
        let median = rounds.swap_remove(rounds.len() / 2);
        Self { cost: Cost { peak_mib, ..median.cost }, ..median }
    }
}

fn hourbook_round(workload: &Workload) -> anyhow::Result<Round> {
    let ledger = Ledger::with_accounts(workload)?;
    let cost = ledger.import(workload)?;
    let disk_bytes = bytes_on_disk(ledger.path())?;
    ledger.check(&workload.totals)?;
    Ok(Round { cost, disk_bytes })
}

fn sqlite_round(workload: &Workload) -> anyhow::Result<Round> {
    let database = Database::with_indexes(workload)?;
    let cost = database.import(workload)?;
    let disk_bytes = bytes_on_disk(database.path())?;
    database.check(&workload.totals)?;
    Ok(Round { cost, disk_bytes })
}
