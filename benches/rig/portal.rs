//! The portal's pages, a ledger that gives each something to show, and someone who asks for them.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use hourbook_api::{self as api, Client, Options, RunSelection};
use hourbook_campus::CLUSTER;
use hourbook_reports::usage::Filter;
use hourbook_rules::limits::Limits;
use reqwest::{blocking::Response, redirect::Policy};
use serde_json::{from_value, json};

use super::{Ledger, Workload};

const ACCOUNTS_A_PROJECT: usize = 4;

/// The words in braces are filled in from the ledger.
pub const ADMINS_PAGES: &str = "/healthz /sign-in / /accounts /accounts/{account} /projects /projects/new /projects/1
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
pub const RESEARCHERS_PAGES: &str =
    "/ /accounts/{account} /jobs /jobs?account={account} /jobs/{job} /calculator /tokens
    /projects /projects/1 /requests /requests/new?project=1 /explore /explore/fairshare /efficiency /jobs?by_cost=true
    /reports?list=running-out";

/// Adds projects, requests and hardware. Gives what the pages' addresses name, and a researcher's token.
pub fn furnish(rest: &Client, workload: &Workload) -> anyhow::Result<(Vec<(&'static str, String)>, String)> {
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
pub fn book_a_run(ledger: &Ledger, workload: &Workload, round: u32) -> anyhow::Result<()> {
    let (account, end) = (&workload.campus.accounts()[0], jiff::Timestamp::now().as_second());
    let (job, start, file) = (60_000_000 + round, end - 60, workload.dump.with_file_name("one.txt"));
    let header = "Cluster|JobID|User|Account|Partition|QOS|State|Submit|Start|End|ElapsedRaw|AllocTRES";
    let (name, user) = (&account.name, &account.logins[0]);
    let row = format!("{CLUSTER}|{job}|{user}|{name}|standard|normal|COMPLETED|{start}|{start}|{end}|60|cpu=1,node=1");
    std::fs::write(&file, format!("{header}\n{row}\n"))?;
    ledger.run(&["import", &file.to_string_lossy()]).map(drop)
}

/// Signed in by token, as a browser would be.
pub struct Visitor {
    http: reqwest::blocking::Client,
    url: String,
    cookies: String,
    token: String,
}

impl Visitor {
    pub fn new(url: &str, token: &str) -> anyhow::Result<Self> {
        let http = reqwest::blocking::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .timeout(None)
            .redirect(Policy::none())
            .build()?;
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
        Ok(Self { cookies: cookies_of(&answer), http, url: url.into(), token: token.into() })
    }

    /// From the request's sending to the last byte of its answer, and how many those were. A route of REST is asked by token.
    pub fn time(&self, path: &str) -> anyhow::Result<(Duration, usize)> {
        let cookies = if path == "/sign-in" { "" } else { &self.cookies };
        let request = self.http.get(format!("{}{path}", self.url));
        let request =
            if path.starts_with("/v1/") { request.bearer_auth(&self.token) } else { request.header("cookie", cookies) };
        let began = Instant::now();
        let response = request.send()?;
        let (status, body) = (response.status(), response.bytes()?);
        let took = began.elapsed();
        ensure!(status == 200, "{path}: {status} {}", String::from_utf8_lossy(&body));
        Ok((took, body.len()))
    }
}
