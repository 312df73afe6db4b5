//! How long a running service takes to render each page of the portal, beside `/healthz`.
//!
//! Run it with `cargo bench --bench pages [-- ACCOUNTS RUNS ROUNDS]`.

#[expect(dead_code, unused_imports, reason = "the comparison with SQLite is the speed benchmark's")]
mod rig;

use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use clap::{Parser, value_parser};
use hourbook_api::{self as api, Client, Options, RunSelection};
use hourbook_campus::CLUSTER;
use hourbook_reports::usage::Filter;
use hourbook_rules::{Month, limits::Limits};
use reqwest::{blocking::Response, redirect::Policy};
use serde_json::{from_value, json};

use crate::rig::{Ledger, Workload};

const SLOWEST_ALLOWED: Duration = Duration::from_millis(100);
const ACCOUNTS_A_PROJECT: usize = 4;

/// The words in braces are filled in from the ledger.
const ADMINS_PAGES: &str = "/healthz /sign-in / /accounts /accounts/{account} /projects /projects/new /projects/1
    /requests /requests/{request}
    /explore /explore?by=department /explore?by=project /explore?by=account /explore?by=user /explore?by=partition
    /explore?by=gpu_type /explore?by=user&step=day /explore?by=user&subtree={school}
    /explore/jobs /explore/jobs?user={quiet_user} /explore/waits /explore/waits?by=user /explore/utilisation
    /explore/fairshare /explore/fairshare?subtree={school}
    /finance /finance?by=year /finance/costs /finance/costs?by=account /finance/invoices /finance/months /finance/close
    /finance/purchases /finance/exports
    /admin /admin/warnings /admin/accounts /admin/accounts?search={user} /admin/deposits /admin/hardware /admin/policy
    /admin/rejected /admin/unpriced /admin/roles /admin/contacts /admin/tokens /admin/sheets
    /jobs /jobs?by_cost=true /explore/jobs?by_cost=true /efficiency /reports/tree /reports?list=unused
    /reports?list=lapsing /reports?list=idle /reports?list=running-out";
/// Of a member of the busiest account, who owns a project and inspects a school.
const RESEARCHERS_PAGES: &str = "/ /accounts/{account} /jobs /jobs?account={account} /jobs/{job} /calculator /tokens
    /projects /projects/1 /requests /requests/new?project=1 /explore /explore/fairshare /efficiency /jobs?by_cost=true
    /reports?list=running-out";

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
            times.push(visitor.time(path)?);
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

/// Adds projects, requests, hardware and closed months. Gives what the pages' addresses name, and a researcher's token.
fn furnish(rest: &Client, workload: &Workload) -> anyhow::Result<(Vec<(&'static str, String)>, String)> {
    let accounts = workload.campus.accounts();
    let (busiest, quietest) = (&accounts[0], &accounts[accounts.len() - 1]);
    let user = &busiest.logins[0];
    let mut request = 0;
    for (place, account) in accounts.iter().step_by(ACCOUNTS_A_PROJECT).enumerate() {
        let (name, school, owner) = (&account.name, account.school, &account.logins[0]);
        let department = format!("{school}-projects");
        let new = from_value(json!({ "title": name, "school": school, "department": department, "owner": owner }))?;
        rest.call(api::CreateProject { new })?;
        if place < Limits::USUAL.waiting_requests_per_person {
            let wish = json!({ "credit": { "account": name, "amount": "1000" } });
            request = rest
                .call(api::Ask { new: from_value(json!({ "wish": wish, "reason": "a deadline" }))? })?
                .request
                .number;
        }
        let nodes = from_value(json!({ "nodes": 1, "cores_per_node": 40, "price": "10000" }))?;
        rest.call(api::AddHardware { name: name.parse()?, nodes })?;
    }
    let role = format!("inspector:{}", busiest.school);
    let change = from_value(json!({ "user": user, "role": role, "held": true, "reason": "the dean's office" }))?;
    rest.call(api::ChangeRole { change })?;
    let today = rest.call(api::GetStatus {})?.today;
    let order = from_value(json!({ "month": Month::of(today.plus_days(-180)), "override": "made up" }))?;
    rest.call(api::CloseMonth { order })?;
    let token = rest.call(api::CreateToken { new: from_value(json!({ "name": "pages", "user": user }))? })?.token;
    let filter = Filter { account: Some(busiest.name.parse()?), ..Filter::default() };
    let runs = rest.call_with(api::ListRuns { selection: RunSelection::default(), filter }, &Options::page(None, 1))?;
    let names = vec![
        ("{account}", busiest.name.clone()),
        ("{school}", busiest.school.into()),
        ("{user}", user.clone()),
        ("{quiet_user}", quietest.logins[0].clone()),
        ("{job}", runs.items.first().context("the busiest account has no run")?.job.to_string()),
        ("{request}", request.to_string()),
    ];
    Ok((names, token))
}

/// A ledger in use is never still, so no round may live on what the last one worked out.
fn book_a_run(ledger: &Ledger, workload: &Workload, round: u32) -> anyhow::Result<()> {
    let (account, end) = (&workload.campus.accounts()[0], jiff::Timestamp::now().as_second());
    let (job, start, file) = (60_000_000 + round, end - 60, workload.dump.with_file_name("one.txt"));
    let header = "Cluster|JobID|User|Account|Partition|QOS|State|Submit|Start|End|ElapsedRaw|AllocTRES";
    let (name, user) = (&account.name, &account.logins[0]);
    let row = format!("{CLUSTER}|{job}|{user}|{name}|standard|normal|COMPLETED|{start}|{start}|{end}|60|cpu=1,node=1");
    std::fs::write(&file, format!("{header}\n{row}\n"))?;
    ledger.run(&["import", &file.to_string_lossy()]).map(drop)
}

/// Signed in by token, as a browser would be.
struct Visitor {
    http: reqwest::blocking::Client,
    url: String,
    cookies: String,
}

impl Visitor {
    fn new(url: &str, token: &str) -> anyhow::Result<Self> {
        let http =
            reqwest::blocking::Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none()).build()?;
        let cookies_of = |response: &Response| {
            let lines = response.headers().get_all("set-cookie").into_iter();
            lines.filter_map(|line| line.to_str().ok()?.split(';').next()).collect::<Vec<_>>().join("; ")
        };
        let form = http.get(format!("{url}/sign-in")).send()?;
        let (guest, form) = (cookies_of(&form), form.text()?);
        let csrf = form.split_once("name=\"_csrf\" value=\"").and_then(|(_, rest)| rest.split('"').next());
        let body = serde_urlencoded::to_string([("_csrf", csrf.context("no sign-in form")?), ("token", token)])?;
        let answer = http.post(format!("{url}/sign-in")).header("cookie", guest).body(body).send()?;
        ensure!(answer.status() == 303, "the sign-in was answered {}", answer.status());
        Ok(Self { cookies: cookies_of(&answer), http, url: url.into() })
    }

    /// From the request's sending to the last byte of its answer.
    fn time(&self, path: &str) -> anyhow::Result<Duration> {
        let cookies = if path == "/sign-in" { "" } else { &self.cookies };
        let (request, began) = (self.http.get(format!("{}{path}", self.url)).header("cookie", cookies), Instant::now());
        let response = request.send()?;
        let (status, body) = (response.status(), response.text()?);
        let took = began.elapsed();
        ensure!(status == 200, "{path}: {status} {body}");
        Ok(took)
    }
}
