//! How long Slurm's submit hook takes, beside a `job_submit.lua` that does nothing. It needs `lua5.1`.
//!
//! Run it with `cargo bench --bench hook [-- ACCOUNTS RUNS SUBMISSIONS]`.

#[expect(dead_code, unused_imports, reason = "the comparison with SQLite is the import benchmark's")]
mod rig;
#[path = "../tests/e2e/slurm/hook/stand_in.rs"]
mod stand_in;

use std::{
    fs,
    path::Path,
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use clap::{Parser, value_parser};
use hourbook_campus::{Account, Kind};
use rand::{SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::{
    rig::{Ledger, Workload},
    stand_in::{Answer, Hook},
};

const MAX_ADDED_P99: Duration = Duration::from_millis(2);
const HOOK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../infra/slurm/job_submit.lua");
const EMPTY_HOOK: &str = "function slurm_job_submit() return slurm.SUCCESS end";
const CASES: [&str; 4] = ["an empty hook", "accepted", "refused", "refused, new snapshot"];

#[derive(Parser)]
struct Arguments {
    /// How many accounts to make up
    #[arg(default_value_t = 10_000, value_parser = value_parser!(u32).range(10..=50_000))]
    accounts: u32,
    /// How many runs they had in a year
    #[arg(default_value_t = 200_000, value_parser = value_parser!(u64).range(1_000..))]
    runs: u64,
    /// How many submissions to time in each case
    #[arg(default_value_t = 2_000, value_parser = value_parser!(u32).range(100..))]
    submissions: u32,
    /// `cargo bench` passes it, and `cargo test --all-targets` does not.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> anyhow::Result<ExitCode> {
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(ExitCode::SUCCESS);
    }
    let Arguments { accounts, runs, submissions, .. } = Arguments::parse();
    let workload = Workload::generate(accounts as usize, runs)?;
    println!("{runs} made-up runs on {accounts} accounts; {submissions} submissions a case, under lua5.1");
    let snapshot = fetch_snapshot(&workload)?;
    let mut times = submit(&workload, &snapshot, submissions)?;
    times.iter_mut().for_each(|times| times.sort());

    println!("\n{:24}{:>10}{:>10}{:>12}", "", "median ms", "99th ms", "slowest ms");
    let (baseline, mut all_met) = (percentile(&times[0], 50), true);
    for (place, (case, times)) in CASES.into_iter().zip(&times).enumerate() {
        let is_met = percentile(times, 99).saturating_sub(baseline) < MAX_ADDED_P99;
        let verdict = format!("  adds under {MAX_ADDED_P99:?}: {}", if is_met { "met" } else { "MISSED" });
        all_met &= is_met || place == 0;
        let [median, p99, slowest] = [50, 99, 100].map(|percent| percentile(times, percent).as_secs_f64() * 1e3);
        println!("{case:24}{median:10.3}{p99:10.3}{slowest:12.3}{}", if place > 0 { &verdict } else { "" });
    }
    Ok(if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn percentile(sorted: &[Duration], percent: usize) -> Duration {
    sorted[(sorted.len() * percent).div_ceil(100) - 1]
}

/// One member has a cap, since only then does a snapshot have to read the usage of all.
fn fetch_snapshot(workload: &Workload) -> anyhow::Result<String> {
    let ledger = Ledger::moved_in(workload)?;
    ledger.import(workload)?;
    let (token, service) = (ledger.token_as("agent")?, ledger.serve()?);
    // Making the product's own client is what sets up TLS for the process.
    hourbook_api::Client::over_tcp(&service.url, None)?;
    let http = reqwest::blocking::Client::builder().no_proxy().tls_certs_only([]).timeout(None).build()?;
    let fetch = |case: &str| {
        let (url, began) = (format!("{}/v1/clusters/campus/snapshot", service.url), Instant::now());
        let snapshot = http.get(url).bearer_auth(&token).send()?.error_for_status()?.text()?;
        println!("a snapshot {case}: {} KiB in {:.0?}", snapshot.len() / 1_024, began.elapsed());
        anyhow::Ok(snapshot)
    };
    fetch("without caps")?;
    let lab = workload.campus.accounts().iter().find(|account| account.kind == Kind::Lab);
    let lab = &lab.context("the campus has no labs")?.name;
    ledger.run(&["account", "add-member", lab, "capped", "--cap", "100", "--reason", "benchmark"])?;
    let snapshot = fetch("with caps")?;
    service.stop()?;
    Ok(snapshot)
}

/// Each time is from writing the job to Lua's pipe to reading its answer, for each of [`CASES`].
fn submit(workload: &Workload, snapshot: &str, submissions: u32) -> anyhow::Result<[Vec<Duration>; 4]> {
    let folder = workload.folder()?;
    let [path, fresh, empty] = ["snapshot", "snapshot.new", "empty.lua"].map(|name| folder.path().join(name));
    fs::write(&path, snapshot)?;
    fs::write(&empty, EMPTY_HOOK)?;
    let [mut empty, mut hook] = [&empty, Path::new(HOOK)].map(|script| Hook::start("lua5.1", script, &path, "campus"));
    let (mut dice, mut times) = (StdRng::seed_from_u64(1), CASES.map(|_| Vec::new()));

    // In turns, so that a slow spell of the machine falls on all cases.
    for case in (0..CASES.len()).cycle().take(CASES.len() * submissions as usize) {
        let Account { name, kind, logins, .. } = workload.campus.accounts().choose(&mut dice).context("no accounts")?;
        let is_dear = case >= 2;
        let job = match (is_dear, kind) {
            (false, _) => "partition=free num_tasks=16 time_limit=60",
            (true, Kind::Gpu) => "partition=gpu,gpu32 tres_per_job=gres:gpu:4000 time_limit=20160",
            (true, _) => "partition=standard,highmem num_tasks=100000 time_limit=20160",
        };
        if case == 3 {
            fs::write(&fresh, snapshot)?;
            fs::rename(&fresh, &path)?;
        }
        let (call, began) = (format!("account={name} user_name={} {job}", logins[0]), Instant::now());
        let Answer { is_refused, told, logged, .. } = if case == 0 { &mut empty } else { &mut hook }.call(&call);
        times[case].push(began.elapsed());
        let is_right = is_refused == is_dear && told.contains("add credit") == is_dear && logged.is_empty();
        ensure!(is_right, "{call} was answered wrongly: {told}{logged}");
    }
    Ok(times)
}
