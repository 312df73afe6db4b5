//! Each of the ledger's speed targets, beside its baseline, on one made-up year.
//!
//! Run it with `cargo bench --bench speed [-- PART...]`.

mod audit;
mod efficiency;
mod import;
mod kafka;
mod rest;
#[expect(dead_code, reason = "the rig also serves the other benchmarks")]
#[path = "../rig/mod.rs"]
mod rig;
mod scale;
mod usage;

use std::process::ExitCode;

use clap::{Parser, ValueEnum, value_parser};

use crate::rig::{Workload, scores::Scores};

const ACCOUNTS: usize = 800;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Import,
    Audit,
    Usage,
    Rest,
    Kafka,
    Scale,
    Disk,
    Efficiency,
}

#[derive(Parser)]
struct Arguments {
    /// All, if none is named
    parts: Vec<Part>,
    /// How many runs to make up. `scale` also takes ten times as many, and `kafka` a twenty-fifth
    #[arg(long, default_value_t = 1_000_000, value_parser = value_parser!(u64).range(25_000..))]
    runs: u64,
    /// How often to measure each side
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u32).range(1..))]
    rounds: u32,
    /// `cargo bench` passes it, and `cargo test --all-targets` does not.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> anyhow::Result<ExitCode> {
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(ExitCode::SUCCESS);
    }
    let Arguments { parts, runs, rounds, .. } = Arguments::parse();
    let wants = |part| parts.is_empty() || parts.contains(&part);
    let (workload, mut scores) = (Workload::generate(ACCOUNTS, runs)?, Scores::new(rounds));
    println!(
        "{runs} made-up runs on {ACCOUNTS} accounts, in {} MiB of sacct text",
        workload.dump.metadata()?.len() >> 20
    );

    if [Part::Import, Part::Audit, Part::Usage, Part::Rest].into_iter().any(wants) {
        let (ledger, database) =
            if wants(Part::Import) { import::measure(&workload, &mut scores)? } else { import::fill(&workload)? };
        if wants(Part::Audit) {
            audit::measure(&workload, &ledger, &mut scores)?;
        }
        if wants(Part::Usage) {
            usage::measure(&ledger, &database, &mut scores)?;
        }
        if wants(Part::Rest) {
            rest::measure_rate(&workload, &ledger, &mut scores)?;
            rest::measure_during_import(&workload, &mut scores)?;
        }
    }
    if wants(Part::Kafka) {
        kafka::measure(&Workload::generate(ACCOUNTS, runs / 25)?, &mut scores)?;
    }
    if wants(Part::Scale) {
        scale::measure(&workload, &Workload::generate(ACCOUNTS, runs * 10)?, &mut scores)?;
    }
    if wants(Part::Disk) {
        import::measure_disk(ACCOUNTS, &mut scores)?;
    }
    if wants(Part::Efficiency) {
        efficiency::measure(workload, &mut scores)?;
    }
    Ok(if scores.print() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
