//! How long a running service takes to render each page of the portal, beside `/healthz`.
//!
//! Run it with `cargo bench --bench pages [-- ACCOUNTS RUNS ROUNDS]`.

#[expect(dead_code, unused_imports, reason = "the comparison with SQLite is the speed benchmark's")]
mod rig;

use std::{process::ExitCode, time::Duration};

use clap::{Parser, value_parser};
use hourbook_api::{self as api, Client};
use hourbook_rules::Month;
use serde_json::{from_value, json};

use crate::rig::{
    Ledger, Workload,
    portal::{ADMINS_PAGES, RESEARCHERS_PAGES, Visitor, book_a_run, furnish},
};

const SLOWEST_ALLOWED: Duration = Duration::from_millis(100);

#[derive(Parser)]
struct Arguments {
    /// How many accounts to make up
    #[arg(default_value_t = 800, value_parser = value_parser!(u32).range(10..=50_000))]
    accounts: u32,
    /// How many runs they had in a year
    #[arg(default_value_t = 1_000_000, value_parser = value_parser!(u64).range(1_000..))]
    runs: u64,
    /// How often to time each page after its first request
    #[arg(default_value_t = 20, value_parser = value_parser!(u32).range(1..))]
    rounds: u32,
    /// `cargo bench` passes it, and `cargo test --all-targets` does not.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> anyhow::Result<ExitCode> {
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(ExitCode::SUCCESS);
    }
    let Arguments { accounts, runs, rounds, .. } = Arguments::parse();
    let workload = Workload::generate(accounts as usize, runs)?.with_steps()?;
    let ledger = Ledger::moved_in(&workload)?;
    ledger.import(&workload)?;
    ledger.check(&workload.totals)?;
    let (token, service) = (ledger.token_as("admin")?, ledger.serve()?);
    // Making the product's own client is also what sets up TLS for the process.
    let rest = Client::over_tcp(&service.url, Some(token.clone()))?;
    let (names, researchers_token) = furnish(&rest, &workload)?;
    let month = Month::of(rest.call(api::GetStatus {})?.today.plus_days(-180));
    rest.call(api::CloseMonth { order: from_value(json!({ "month": month, "override": "made up" }))? })?;
    let (admin, researcher) = (Visitor::new(&service.url, &token)?, Visitor::new(&service.url, &researchers_token)?);
    let mut pages = Vec::new();
    for (who, visitor, list) in [("admin", &admin, ADMINS_PAGES), ("researcher", &researcher, RESEARCHERS_PAGES)] {
        let filled = names.iter().fold(list.to_owned(), |list, (name, value)| list.replace(name, value));
        pages.extend(filled.split_whitespace().map(|path| (who, visitor, path.to_owned(), Vec::new())));
    }
    println!("{runs} made-up runs on {accounts} accounts; 1 + {rounds} requests a page, one at a time over TCP");

    // In turns, so that a slow spell of the machine falls on all pages.
    for round in 0..=rounds {
        book_a_run(&ledger, &workload, round)?;
        for (_, visitor, path, times) in &mut pages {
            times.push(visitor.time(path)?.0);
        }
    }
    service.stop()?;

    println!("\n{:60}{:>10}{:>11}{:>12}", "", "first ms", "median ms", "slowest ms");
    let mut all_met = true;
    for (who, _, path, mut times) in pages {
        let first = times.remove(0);
        times.sort();
        let (median, slowest) = (times[(times.len() - 1) / 2], times[times.len() - 1]);
        let verdict = if slowest <= SLOWEST_ALLOWED { "" } else { "  MISSED" };
        all_met &= verdict.is_empty();
        let [first, median, slowest] = [first, median, slowest].map(|time| time.as_secs_f64() * 1e3);
        println!("{who:12}{path:48}{first:10.1}{median:11.1}{slowest:12.1}{verdict}");
    }
    println!("\nAt most {SLOWEST_ALLOWED:?} after a page's first request: {}", if all_met { "met" } else { "MISSED" });
    Ok(if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
