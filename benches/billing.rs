//! Month's end for 3,000 billed accounts, beside the import of their year.
//!
//! Run it with `cargo bench --bench billing [-- RUNS]`.

#[expect(dead_code, unused_imports, reason = "the rig also serves the other benchmarks")]
mod rig;

use std::{fs, process::ExitCode};

use anyhow::{Context, ensure};
use clap::Parser;
use hourbook_api::Close;
use hourbook_rules::Month;
use hourbook_types::{Calendar, policy::preset};

use crate::rig::{Cost, Ledger, Workload};

const ACCOUNTS: usize = 3_000;
const MEMORY_BOUND_MIB: u64 = 512;
const TERMS: &str = "[finance]\nusage_price_per_su = 0.014\n[meters.storage]\nmeasure = 'TB'\nprice_per_month = 8";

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
    let beside = |name: &str| workload.dump.with_file_name(name).display().to_string();
    let (policy, readings, archive) = (beside("policy.toml"), beside("readings.csv"), beside("month.zip"));
    fs::write(&policy, [preset("hpc3").context("there is no such preset")?, TERMS].concat())?;
    let ledger = Ledger::with_tree(&workload, &policy)?;
    let import = ledger.import(&workload)?;

    // Nobody has credit, and storage bills those who ran nothing too. The months before are closed already.
    let first_of_last = Calendar::default()
        .day_of(jiff::Timestamp::now().into())
        .plus_days(-1)
        .first_of_month()
        .plus_days(-1)
        .first_of_month();
    let rows = workload
        .campus
        .accounts()
        .iter()
        .map(|it| format!("{},storage,2.5T,{}\n", it.name, first_of_last.plus_days(-300)));
    fs::write(&readings, format!("account,meter,level,date\n{}", String::from_iter(rows)))?;
    ledger.run(&["meter", "import", &readings])?;
    let [before, month] = [first_of_last.plus_days(-1), first_of_last].map(|day| Month::of(day).to_string());
    let (_, earlier) = ledger.measure(&["close", &before, "--override", "history is billed"])?;

    let (closed, month_end) = ledger.measure(&["close", &month, "--archive", &archive, "--output", "json"])?;
    let invoices = serde_json::from_str::<Close>(&closed)?.invoices.len();
    let archive = zip::ZipArchive::new(fs::File::open(archive)?)?;
    let papers = |folder| {
        archive.file_names().flatten().filter(|name| name.starts_with(folder) && name.ends_with(".pdf")).count()
    };
    ensure!(
        invoices >= ACCOUNTS && papers("invoices/") == invoices,
        "{invoices} invoices have {} PDFs",
        papers("invoices/")
    );
    println!("{runs} made-up runs. {month} has {invoices} invoices and {} statements.", papers("statements/"));

    println!("\n{:28}{:>10}{:>10}{:>10}", "", "s", "CPU s", "peak MiB");
    let costs =
        [("import of the year", import), ("close of the months before", earlier), ("close and archive", month_end)];
    for (name, Cost { seconds, cpu_seconds, peak_mib }) in costs {
        println!("{name:28}{seconds:10.2}{cpu_seconds:10.2}{peak_mib:10}");
    }
    let is_small = month_end.peak_mib < MEMORY_BOUND_MIB;
    println!("\nTime: {:.2} x the import's", month_end.seconds / import.seconds);
    println!(
        "Memory: {} MiB; under {MEMORY_BOUND_MIB} MiB: {}",
        month_end.peak_mib,
        if is_small { "met" } else { "MISSED" }
    );
    Ok(if is_small { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
