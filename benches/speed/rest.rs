//! Balances over REST: their rate beside the health check's, and how long they take while an import runs.

use std::{
    fs,
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use hourbook_api::{self as api, Client};
use rand::{SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::{
    rig::scores::{Scores, Target, median},
    rig::{Ledger, Workload, run},
};

/// Asks for each path of a file in turn.
const WRK_SCRIPT: &str = "
    local requests, last = {}, 0
    function init(args) for path in io.lines(args[1]) do requests[#requests + 1] = wrk.format('GET', path) end end
    function request() last = last % #requests + 1 return requests[last] end";
const PAUSE_BETWEEN_REQUESTS: Duration = Duration::from_millis(2);

pub fn measure_rate(workload: &Workload, ledger: &Ledger, scores: &mut Scores) -> anyhow::Result<()> {
    let (token, service) = (ledger.token()?, ledger.serve()?);
    let (script, list) = (workload.dump.with_file_name("turns.lua"), workload.dump.with_file_name("paths.txt"));
    fs::write(&script, WRK_SCRIPT)?;
    let rate_of = |paths: &str| -> anyhow::Result<f64> {
        fs::write(&list, paths)?;
        let mut wrk = Command::new("wrk");
        wrk.args(["--threads", "1", "--connections", "16", "--duration", "3s", "--script"]).arg(&script);
        wrk.args(["--header", &format!("Authorization: Bearer {token}"), &service.url, "--"]).arg(&list);
        let (report, _) = run(&mut wrk).context("install wrk")?;
        ensure!(!report.contains("Non-2xx") && !report.contains("Socket errors"), "requests failed:\n{report}");
        let rate = report.split_once("Requests/sec:").and_then(|(_, rest)| rest.split_whitespace().next());
        Ok(rate.context("wrk gave no rate")?.parse()?)
    };
    let accounts = workload.campus.accounts().iter();
    let balances: String = accounts.map(|account| format!("/v1/accounts/{}/balance\n", account.name)).collect();
    let rounds = (0..scores.rounds).map(|_| Ok((rate_of(&balances)?, rate_of("/healthz\n")?)));
    let (ours, health): (Vec<_>, Vec<_>) = rounds.collect::<anyhow::Result<_>>()?;
    println!("\nrequests a second: balances {ours:.0?}, the health check {health:.0?}");
    scores.note("Balances, rate over the health check's", median(ours) / median(health), Target::AtLeast(0.5));
    service.stop()
}

pub fn measure_during_import(workload: &Workload, scores: &mut Scores) -> anyhow::Result<()> {
    let ledger = Ledger::with_accounts(workload)?;
    let (token, service) = (ledger.token()?, ledger.serve()?);
    let (client, mut dice, mut times) =
        (Client::over_tcp(&service.url, Some(token))?, StdRng::seed_from_u64(1), vec![]);
    let import = std::thread::scope(|scope| {
        let import = scope.spawn(|| ledger.import(workload));
        while !import.is_finished() {
            let name = &workload.campus.accounts().choose(&mut dice).context("the campus has no accounts")?.name;
            let began = Instant::now();
            let answer = client.call(api::GetBalance::now(&name.parse()?))?;
            times.push(began.elapsed().as_secs_f64() * 1e3);
            ensure!(answer.balance.account.as_str() == name, "{name} was given another's balance");
            std::thread::sleep(PAUSE_BETWEEN_REQUESTS);
        }
        import.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    ledger.check(&workload.totals)?;
    times.sort_by(f64::total_cmp);
    let [median, p99, slowest] = [50, 99, 100].map(|percent| times[(times.len() * percent).div_ceil(100) - 1]);
    let (count, seconds) = (times.len(), import.seconds);
    println!("{count} balances in an import of {seconds:.1} s: median {median:.2} ms, slowest {slowest:.1} ms");
    scores.note("Balances during an import, 99th percentile in ms", p99, Target::Under(10.0));
    service.stop()
}
