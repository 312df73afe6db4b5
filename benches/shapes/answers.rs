//! How long a centre's service takes over every list, report and page.

use std::{
    cell::Cell,
    fmt,
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use anyhow::Context;
use hourbook_api::{self as api, Client};
use hourbook_reports::usage::Filter;
use serde_json::{Value, from_value, json};

use crate::{
    centre::Centre,
    rig::{
        Service,
        portal::{ADMINS_PAGES, RESEARCHERS_PAGES, Visitor, book_a_run, furnish},
        scores::median,
    },
};

const RUNS_OF_THE_MONTH: u64 = 50;
const QUICK_ROUNDS: u32 = 21;
const ROUNDS: u32 = 3;
const FLAT: [(&str, &str); 3] = [
    ("A statement of 50 runs", "/v1/accounts/{usual}/statement?{month}"),
    ("A researcher's home page", "/"),
    ("An account's page", "/accounts/{usual}"),
];
/// How a route is asked that needs more than an account or a user. One with nothing here is measured through its
/// command, or needs what this ledger lacks.
const SPECIAL: [(&str, &str); 17] = [
    ("/v1/accounts/{name}/statement", "/v1/accounts/{usual}/statement?{month}"),
    ("/v1/archive", ""),
    ("/v1/clusters/{name}", ""),
    ("/v1/clusters/{name}/snapshot", ""),
    ("/v1/entries/{seq}/receipt", ""),
    ("/v1/export", ""),
    ("/v1/general-ledger", "/v1/general-ledger?{month}"),
    ("/v1/jobs/{job}", "/v1/jobs/{job}"),
    ("/v1/mailings/server", ""),
    ("/v1/me/tokens", ""),
    ("/v1/misuse", "/v1/misuse?{month}"),
    ("/v1/projects/{project}", "/v1/projects/1"),
    ("/v1/quote", "/v1/quote?account={usual}&partition=standard&ntasks=4&time=60"),
    ("/v1/rejections/{entry}/input", ""),
    ("/v1/reports/{list}", "/v1/reports/unused /v1/reports/lapsing /v1/reports/idle /v1/reports/running-out"),
    ("/v1/users/{name}/balances", "/v1/users/{user}/balances"),
    ("/v1/waiting", ""),
];
/// It reads every run that has a GPU, and finds none.
const SEARCH: &str = "/v1/runs?gpu_type=none-such";

pub struct Timing {
    pub milliseconds: f64,
    pub bytes: usize,
}

type Timings = Vec<(String, Timing)>;

pub struct Answers {
    pub same_at_any_size: Timings,
    pub in_step_with_their_rows: Timings,
    others: Timings,
    pub beside_a_search: Crowding,
    pub peak_mib: u64,
}

/// In milliseconds.
pub struct Crowding {
    search: f64,
    grants_alone: Vec<f64>,
    grants: Vec<f64>,
    reads: Vec<f64>,
}

fn milliseconds(took: Duration) -> f64 {
    took.as_secs_f64() * 1e3
}

fn slowest(times: &[f64]) -> f64 {
    times.iter().copied().fold(0.0, f64::max)
}

impl Crowding {
    pub fn worst_share(&self) -> f64 {
        slowest(&self.grants).max(slowest(&self.reads)) / self.search
    }
}

impl fmt::Display for Crowding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [alone, grants, reads] = [&self.grants_alone, &self.grants, &self.reads]
            .map(|times| format!("{:.1} ms (at most {:.1})", median(times.clone()), slowest(times)));
        write!(f, "a grant takes {alone}; beside a search of {:.0} ms, {grants}, and a list {reads}", self.search)
    }
}

impl Answers {
    pub fn all(&self) -> impl Iterator<Item = &(String, Timing)> {
        self.same_at_any_size.iter().chain(&self.in_step_with_their_rows).chain(&self.others)
    }

    /// Of each centre, in the same order.
    pub fn time(centres: [&Centre; 2]) -> anyhow::Result<Vec<Self>> {
        let served = centres.into_iter().map(Served::start).collect::<anyhow::Result<Vec<_>>>()?;
        // Both sizes take turns, since these few milliseconds would show a slow spell of the machine.
        let asked =
            served.iter().map(|it| (it, FLAT.map(|(what, path)| (what.into(), &it.member, path.into())).into()));
        let flat = time_in_turns(QUICK_ROUNDS, asked.collect())?;
        served.into_iter().zip(flat).map(|(served, flat)| served.finish(flat)).collect()
    }
}

/// A centre's service, and those who ask it.
struct Served<'a> {
    centre: &'a Centre,
    service: Service,
    rest: Client,
    admin: Visitor,
    head: Visitor,
    member: Visitor,
    /// The member's.
    account: String,
    /// What the words in braces stand for.
    names: Vec<(&'static str, String)>,
    runs_booked: Cell<u32>,
}

/// What each answer is called, who asks for it, and its path.
type Asked<'a> = Vec<(String, &'a Visitor, String)>;

/// So that a slow spell of the machine falls on all. The first round is not counted.
fn time_in_turns(rounds: u32, all: Vec<(&Served, Asked)>) -> anyhow::Result<Vec<Timings>> {
    let round = |_| all.iter().map(|(served, asked)| served.ask(asked)).collect();
    let rounds: Vec<Vec<_>> = (0..=rounds).map(round).collect::<anyhow::Result<_>>()?;
    let timing = |centre: usize, place: usize| Timing {
        milliseconds: median(rounds[1..].iter().map(|round| milliseconds(round[centre][place].0)).collect()),
        bytes: rounds[1][centre][place].1,
    };
    let of_centre = |(centre, (_, asked)): (usize, &(_, Asked))| {
        asked.iter().enumerate().map(|(place, (what, ..))| (what.clone(), timing(centre, place))).collect()
    };
    Ok(all.iter().enumerate().map(of_centre).collect())
}

impl<'a> Served<'a> {
    fn start(centre @ Centre { ledger, workload, last_month, .. }: &'a Centre) -> anyhow::Result<Self> {
        let (token, service) = (ledger.token_as("admin")?, ledger.serve()?);
        let rest = Client::over_tcp(&service.url, Some(token.clone()))?;
        let (mut names, heads_token) = furnish(&rest, workload)?;
        let (account, user) = usual_account(centre, &rest)?;
        let own_token = rest.call(api::CreateToken { new: from_value(json!({ "name": "own", "user": user }))? })?.token;
        let [admin, head, member] = [token, heads_token, own_token].map(|token| Visitor::new(&service.url, &token));
        let (admin, head, member, days) = (admin?, head?, member?, last_month.days());
        names.extend([("{usual}", account.clone()), ("{month}", format!("from={}&to={}", days.start, days.end))]);
        Ok(Self { centre, service, rest, admin, head, member, account, names, runs_booked: Cell::new(0) })
    }

    /// Books a run, and gives the time and the bytes of each answer after it.
    fn ask(&self, asked: &Asked) -> anyhow::Result<Vec<(Duration, usize)>> {
        book_a_run(&self.centre.ledger, &self.centre.workload, self.runs_booked.replace(self.runs_booked.get() + 1))?;
        let filled =
            |path: &String| self.names.iter().fold(path.clone(), |path, (name, value)| path.replace(name, value));
        asked.iter().map(|(_, visitor, path)| visitor.time(&filled(path))).collect()
    }

    /// Times all else, and stops the service.
    fn finish(self, same_at_any_size: Timings) -> anyhow::Result<Answers> {
        let Self { centre: Centre { ledger, last_month, .. }, service, rest, admin, head, member, account, .. } = &self;
        let routes = routes(&service.url)?;
        let lists =
            [("admin", admin, &routes[..]), ("admin", admin, ADMINS_PAGES), ("researcher", head, RESEARCHERS_PAGES)];
        let each = lists.into_iter().flat_map(|(who, visitor, list)| {
            list.split_whitespace().map(move |path| (format!("{who:11}{path}"), visitor, path.to_owned()))
        });
        let others = time_in_turns(ROUNDS, vec![(&self, each.collect())])?.remove(0);

        let whole = |line: &str| {
            let line = line.replace("{month}", &last_month.to_string());
            let rounds = (0..ROUNDS)
                .map(|_| ledger.measure(&Vec::from_iter(line.split(' '))).map(|(text, cost)| (text.len(), cost)));
            let (bytes, costs): (Vec<_>, Vec<_>) = rounds.collect::<anyhow::Result<_>>()?;
            anyhow::Ok(Timing {
                milliseconds: median(costs.iter().map(|it| it.seconds * 1e3).collect()),
                bytes: bytes[0],
            })
        };
        let in_step_with_their_rows = [
            ("One month as CSV", "export --format csv --month {month}"),
            ("usage --by user,month", "usage --by user,month"),
            ("finance costs --by account,month", "finance costs --by account,month"),
            ("usage --by user,day", "usage --by user,day --output csv"),
        ];
        let in_step_with_their_rows =
            in_step_with_their_rows.into_iter().map(|(what, line)| Ok((what.into(), whole(line)?)));
        let in_step_with_their_rows = in_step_with_their_rows.collect::<anyhow::Result<_>>()?;
        let (beside_a_search, peak_mib) = (crowd(rest, admin, member, account)?, service.peak_mib()?);
        self.service.stop()?;
        Ok(Answers { same_at_any_size, in_step_with_their_rows, others, beside_a_search, peak_mib })
    }
}

/// The lab whose runs of last month are nearest to 50, and one of its members.
fn usual_account(Centre { workload, last_month, .. }: &Centre, rest: &Client) -> anyhow::Result<(String, String)> {
    let filter = Filter { from: Some(last_month.days().start), to: Some(last_month.days().end), ..Filter::default() };
    let options = api::Options::page(None, api::MAX_PAGE_ITEMS);
    let used = rest.call_with(api::GetUsage { by: Some("account".into()), filter }, &options)?.items;
    let labs =
        used.iter().filter_map(|row| Some((row.keys["account"].as_str().filter(|it| it.ends_with("-lab"))?, row)));
    let (name, _) =
        labs.min_by_key(|(_, row)| row.measures.runs.abs_diff(RUNS_OF_THE_MONTH)).context("no lab ran anything")?;
    let account =
        workload.campus.accounts().iter().find(|account| account.name == name).context("it is not the campus's")?;
    Ok((name.into(), account.logins[0].clone()))
}

/// Every route that only reads, from the service's own description.
fn routes(url: &str) -> anyhow::Result<String> {
    let http = reqwest::blocking::Client::builder().no_proxy().tls_certs_only([]).build()?;
    let description: Value = http.get(format!("{url}/v1/openapi.json")).send()?.json()?;
    let paths = description["paths"].as_object().context("the description has no paths")?;
    let reads = paths.iter().filter(|(path, methods)| path.starts_with("/v1/") && methods.get("get").is_some());
    let asked = reads.map(|(path, _)| match SPECIAL.iter().find(|(known, _)| known == path) {
        Some((_, asked)) => format!("{asked} "),
        None => format!("{} ", path.replace("{name}", "{usual}").replace("{seq}", "1").replace("{number}", "1")),
    });
    Ok(asked.collect())
}

/// Grants and short lists, one after another, while someone else searches.
fn crowd(rest: &Client, searcher: &Visitor, reader: &Visitor, account: &str) -> anyhow::Result<Crowding> {
    let grant = || {
        let (grant, began) = (from_value(json!({ "amount": "1" }))?, Instant::now());
        rest.call(api::GiveGrant { name: account.parse()?, grant })?;
        anyhow::Ok(milliseconds(began.elapsed()))
    };
    let (grants_alone, is_searching) =
        ((0..QUICK_ROUNDS).map(|_| grant()).collect::<Result<_, _>>()?, AtomicBool::new(true));
    std::thread::scope(|scope| {
        let searches = scope.spawn(|| {
            let times = (0..ROUNDS).map(|_| searcher.time(SEARCH).map(|(took, _)| milliseconds(took))).collect();
            is_searching.store(false, Ordering::Relaxed);
            times
        });
        let (mut grants, mut reads) = (Vec::new(), Vec::new());
        while grants.is_empty() || is_searching.load(Ordering::Relaxed) {
            grants.push(grant()?);
            reads.push(milliseconds(reader.time("/v1/runs?limit=10")?.0));
        }
        let searches: anyhow::Result<Vec<f64>> = searches.join().expect("the search does not panic");
        Ok(Crowding { search: median(searches?), grants_alone, grants, reads })
    })
}
