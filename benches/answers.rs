//! How long a running service takes to answer `balance` and `quote` over REST, beside `/healthz`.
//!
//! Run it with `cargo bench --bench answers [-- ACCOUNTS RUNS REQUESTS]`.

#[expect(dead_code, unused_imports, reason = "the comparison with SQLite is the speed benchmark's")]
mod rig;

use std::{
    collections::BTreeMap,
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use clap::{Parser, value_parser};
use hourbook_api::{self as api, AccountQuery, BalanceDetail, Client, DEFAULT_PAGE_ITEMS, Options};
use hourbook_campus::{Account, Kind, Totals};
use hourbook_reports::quote::Quote;
use hourbook_rules::balance::Balance;
use hourbook_types::Su;
use rand::{SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::rig::{Ledger, Workload};

const MAX_P99: Duration = Duration::from_millis(5);
const WARM_UP_REQUESTS: usize = 20;
/// Each with whether the target applies.
const ROUTES: [(&str, bool); 4] =
    [("healthz", false), ("balance", true), ("quote", true), ("balance?members=true", false)];

#[derive(Parser)]
struct Arguments {
    /// How many accounts to make up
    #[arg(default_value_t = 10_000, value_parser = value_parser!(u32).range(10..=50_000))]
    accounts: u32,
    /// How many runs they had in a year
    #[arg(default_value_t = 200_000, value_parser = value_parser!(u64).range(1_000..))]
    runs: u64,
    /// How many requests to time on each route
    #[arg(default_value_t = 5_000, value_parser = value_parser!(u32).range(100..))]
    requests: u32,
    /// `cargo bench` passes it, and `cargo test --all-targets` does not.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> anyhow::Result<ExitCode> {
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(ExitCode::SUCCESS);
    }
    let Arguments { accounts, runs, requests, .. } = Arguments::parse();
    let workload = Workload::generate(accounts as usize, runs)?;
    let ledger = Ledger::moved_in(&workload)?;
    ledger.import(&workload)?;
    ledger.check(&workload.totals)?;
    let (token, service) = (ledger.token()?, ledger.serve()?);
    let asker = Asker::new(&service.url, token, &workload)?;
    println!("{runs} made-up runs on {accounts} accounts; {requests} requests a route, one at a time over TCP");

    // In turns, so that a slow spell of the machine falls on all routes. Each draws its own account, so that none
    // finds it in the processor's cache.
    let (mut dice, mut times) = (StdRng::seed_from_u64(1), ROUTES.map(|_| Vec::new()));
    let mut any = || workload.campus.accounts().choose(&mut dice).context("the campus has no accounts");
    for _ in 0..WARM_UP_REQUESTS + requests as usize {
        let round =
            [asker.health()?, asker.balance(any()?, false)?, asker.quote(any()?)?, asker.balance(any()?, true)?];
        times.iter_mut().zip(round).for_each(|(times, took)| times.push(took));
    }
    service.stop()?;

    println!("\n{:22}{:>10}{:>10}{:>12}", "", "median ms", "99th ms", "slowest ms");
    let mut all_met = true;
    for ((route, has_target), mut times) in ROUTES.into_iter().zip(times) {
        times.drain(..WARM_UP_REQUESTS);
        times.sort();
        let [median, p99, slowest] = [50, 99, 100].map(|percent| times[(times.len() * percent).div_ceil(100) - 1]);
        let verdict = format!("  at most {MAX_P99:?}: {}", if p99 <= MAX_P99 { "met" } else { "MISSED" });
        all_met &= !has_target || p99 <= MAX_P99;
        let [median, p99, slowest] = [median, p99, slowest].map(|time| time.as_secs_f64() * 1e3);
        println!("{route:22}{median:10.3}{p99:10.3}{slowest:12.3}{}", if has_target { &verdict } else { "" });
    }
    Ok(if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Times a request from its sending to the last byte of its answer, and then checks the answer.
struct Asker<'a> {
    http: reqwest::blocking::Client,
    url: String,
    token: String,
    /// As the list of all balances has them.
    listed: BTreeMap<String, Balance>,
    /// From the generator, which shares no code with the ledger.
    totals: BTreeMap<&'a str, Totals>,
}

impl<'a> Asker<'a> {
    fn new(url: &str, token: String, workload: &'a Workload) -> anyhow::Result<Self> {
        // Making the product's own client is also what sets up TLS for the process.
        let (client, mut listed, mut cursor) = (Client::over_tcp(url, Some(token.clone()))?, BTreeMap::new(), None);
        loop {
            let balances = api::ListBalances { query: AccountQuery::default(), at: None, unit: None };
            let page = client.call_with(balances, &Options::page(cursor, DEFAULT_PAGE_ITEMS))?;
            listed.extend(page.items.into_iter().map(|balance| (balance.account.to_string(), balance)));
            cursor = page.next;
            if cursor.is_none() {
                break;
            }
        }
        let mut totals = BTreeMap::<_, Totals>::new();
        workload.campus.jobs().for_each(|job| totals.entry(job.account.name.as_str()).or_default().add(&job));
        let http = reqwest::blocking::Client::builder().no_proxy().tls_certs_only([]).build()?;
        Ok(Self { http, url: url.into(), token, listed, totals })
    }

    fn get(&self, route: &str) -> anyhow::Result<(Duration, String)> {
        let (request, began) = (self.http.get(format!("{}{route}", self.url)).bearer_auth(&self.token), Instant::now());
        let response = request.send()?;
        let (status, body) = (response.status(), response.text()?);
        let took = began.elapsed();
        ensure!(status.is_success(), "{route}: {status} {body}");
        Ok((took, body))
    }

    fn health(&self) -> anyhow::Result<Duration> {
        Ok(self.get("/healthz")?.0)
    }

    fn balance(&self, Account { name, logins, .. }: &Account, with_members: bool) -> anyhow::Result<Duration> {
        let query = if with_members { "?members=true" } else { "" };
        let (took, body) = self.get(&format!("/v1/accounts/{name}/balance{query}"))?;
        let BalanceDetail { balance, members, .. } = serde_json::from_str(&body)?;
        let held: Su = self.totals.get(name.as_str()).copied().unwrap_or_default().held().parse()?;
        ensure!(Some(&balance) == self.listed.get(name) && balance.held == held, "{name} is wrong: {body}");
        ensure!(members.map(|all| all.len()) == with_members.then_some(logins.len()), "{name}'s members: {body}");
        Ok(took)
    }

    fn quote(&self, Account { name, kind, logins, .. }: &Account) -> anyhow::Result<Duration> {
        let (job, cost) = match kind {
            Kind::Gpu => ("partition=gpu&gpus=1", Su::whole(34 * 72)),
            _ => ("partition=standard&ntasks=16", Su::whole(16 * 72)),
        };
        let (took, body) = self.get(&format!("/v1/quote?account={name}&user={}&{job}&time=72:00:00", logins[0]))?;
        let (quote, listed): (Quote, _) = (serde_json::from_str(&body)?, self.listed.get(name));
        let wanted = listed.map(|listed| (cost, listed.available, cost <= listed.available));
        ensure!(Some((quote.cost, quote.available, quote.allowed)) == wanted, "{name}'s quote is wrong: {body}");
        Ok(took)
    }
}
