//! A centre moves in with 600 labs and three years of history, and runs a further year.

mod model;

use std::collections::{BTreeMap, BTreeSet};

use hourbook_api::{Client, ListBalances};
use hourbook_campus::{Campus, Kind, Outcome, Plan, Shape};
use hourbook_rules::{Book, Entry, balance::Balance};
use hourbook_types::Su;
use jiff::{
    Timestamp, ToSpan,
    civil::{Date, date},
    tz::TimeZone,
};
use serde_json::json;

use self::model::{BINS, Credit, Lab, Lot, SU};
use crate::harness::{HEADER, Ledger, has};

const LABS: usize = 600;
/// Of which 600 are labs.
const CAMPUS_ACCOUNTS: usize = 856;
const RUNS_A_YEAR: u64 = 4_000;
const MOVE: Date = date(2024, 7, 1);
const RATE_CHANGE: Date = date(2025, 6, 1);
const END: Date = date(2025, 7, 1);

#[test]
fn six_hundred_labs_move_in_and_run_a_year() {
    let (ledger, campus) = (Ledger::new("--policy hpc3"), campus_of(2024));
    let (token, served) = (ledger.token("admin"), ledger.serve(""));
    let client = Client::over_tcp(&served.url, Some(token)).unwrap();
    let names = campus.accounts().iter().filter(|account| account.kind == Kind::Lab).map(|lab| lab.name.clone());
    let mut labs: Vec<Lab> = names.zip(0..).map(|(name, number)| opening(name, number)).collect();
    assert_eq!(labs.iter().map(|lab| lab.anniversary).collect::<BTreeSet<_>>().len(), LABS);

    ledger.write("opening.csv", sheet(&labs));
    has(&ledger.json(&format!("move-in opening.csv --at {MOVE}")), json!({ "moved_in": LABS }));
    let history: Vec<Run> = (2022..=2024).flat_map(|year| runs_of(year, &labs)).collect();
    import(&ledger, &history, &labs);
    let charged: i64 = history.iter().map(|run| run.price(1)).sum();
    has(&ledger.items("usage")[0], json!({ "runs": history.len(), "charged": su(charged) }));
    check(&client, &labs, MOVE);

    // The first half of the year, with a sale and a node.
    let (early, late): (Vec<Run>, _) = runs_of(2025, &labs).into_iter().partition(|run| run.day < date(2025, 1, 1));
    let (buyer, owner, renamed) = (3, 0, 1);
    let sold = date(2024, 9, 10);
    let sale = ledger.json(&format!("purchase {} 50000 --at {sold}", labs[buyer].name));
    assert_eq!(sale["price"]["amount"], "500");
    labs[buyer].lots.push(Lot {
        credit: Credit::Purchased,
        left: 50_000 * SU,
        starts: sold,
        expires: sold + 18.months(),
    });
    let mut starts = labs[owner].reallocation_after(MOVE);
    ledger.json(&format!("hardware add {} --nodes 1 --cores-per-node 48 --at {starts}", labs[owner].name));
    while starts <= END {
        let expires = labs[owner].reallocation_after(starts);
        labs[owner].lots.push(Lot { credit: Credit::Converted, left: 48 * 8_760 * SU * 95 / 100 / 2, starts, expires });
        starts = expires;
    }
    import(&ledger, &early, &labs);
    charge(&mut labs, &early, |run| run.price(1));
    [sold, date(2025, 1, 1)].into_iter().for_each(|day| check(&client, &labs, day));

    // The dearest run is refunded.
    let (failed, starts) = (early.iter().max_by_key(|run| run.price(1)).unwrap(), date(2025, 1, 2));
    has(
        &ledger.json(&format!("refund {} --reason node-failure --at {starts}", failed.id)),
        json!({ "runs": 1, "change": su(failed.price(1)) }),
    );
    let expires = labs[failed.lab].reallocation_after(starts);
    labs[failed.lab].lots.push(Lot { credit: Credit::Refund, left: failed.price(1), starts, expires });
    check(&client, &labs, starts);

    // Slurm goes on reporting a renamed lab by its old name.
    let (in_slurm, old_name) = (labs.clone(), std::mem::replace(&mut labs[renamed].name, "renamed-lab".into()));
    ledger.json(&format!("account rename {old_name} renamed-lab --reason new-head"));
    assert!(late.iter().any(|run| run.lab == renamed && run.price(1) > 0));
    import(&ledger, &late, &in_slurm);
    charge(&mut labs, &late, |run| run.price(1));
    check(&client, &labs, END);

    // The price of a core doubles, backdated, which changes nothing until the runs are repriced.
    let dearer = ledger.run("policy preset hpc3").exits(0).stdout.replacen("\ncore = 1\n", "\ncore = 2\n", 1);
    ledger.write("dearer.toml", dearer);
    ledger.json(&format!("policy set dearer.toml --from {RATE_CHANGE}"));
    check(&client, &labs, END);
    let rise = |run: &Run| if run.day >= RATE_CHANGE { run.price(2) - run.price(1) } else { 0 };
    let total: i64 = late.iter().map(rise).sum();
    assert!(total > 0);
    has(&ledger.json(&format!("reprice --from {RATE_CHANGE} --reason new-rate")), json!({ "change": su(-total) }));
    charge(&mut labs, &late, rise);
    [MOVE, END].into_iter().for_each(|day| check(&client, &labs, day));

    ledger.json("reallocate");
    let mut posted = BTreeMap::<String, Su>::new();
    for posting in ledger.journal().lines().flat_map(|line| serde_json::from_str::<Entry>(line).unwrap().postings) {
        if let Book::Account(name) = posting.book {
            let name = if name.as_str() == old_name { "renamed-lab" } else { name.as_str() };
            *posted.entry(name.into()).or_default() += posting.amount;
        }
    }
    assert_eq!(posted, balances(&client, None).into_iter().map(|(name, found)| (name, found.balance)).collect());
    served.stop();
    ledger.assert_audit_passes();
}

/// Every bin, with none to all of it used; some labs have other credit, and some are overdrawn.
fn opening(name: String, number: i64) -> Lab {
    let (bin, anniversary) = (number as usize % BINS.len(), date(2019, 8, 20) + number.days());
    let is_overdrawn = number % 12 == 11;
    let grant_used = if is_overdrawn { BINS[bin] * SU } else { BINS[bin] * SU / 101 * (number % 101) };
    let overdraft = if is_overdrawn { number * SU + 250_000 } else { 0 };
    let mut lab = Lab { name, anniversary, bin, grant_used, overdraft, lots: Vec::new(), charges: BTreeMap::new() };
    for (every, credit, expires) in [
        (4, Credit::Converted, lab.reallocation_after(MOVE)),
        (3, Credit::Purchased, MOVE + (1 + number % 500).days()),
        (6, Credit::Purchased, MOVE + 520.days()),
    ] {
        let left = (number + every) * 37 * SU + 123_456;
        lab.lots.extend((number % every == 0).then_some(Lot { credit, left, starts: MOVE, expires }));
    }
    lab
}

fn sheet(labs: &[Lab]) -> String {
    let mut sheet = "Account,Anniversary,Bin,Grant used,Overdraft,Lot,Remainder,Unit price,Expires\n".to_owned();
    for Lab { name, anniversary, bin, grant_used, overdraft, lots, .. } in labs {
        sheet += &format!("{name},{anniversary},{},{},{},,,,\n", BINS[*bin], su(*grant_used), su(*overdraft));
        sheet.extend(lots.iter().map(|lot| match lot.credit {
            Credit::Purchased => format!("{name},,,,,purchased,{},$0.01,{}\n", su(lot.left), lot.expires),
            _ => format!("{name},,,,,converted,{},,\n", su(lot.left)),
        }));
    }
    sheet
}

struct Run {
    id: u64,
    lab: usize,
    shape: Shape,
    start: Timestamp,
    seconds: u64,
    day: Date,
}

impl Run {
    fn price(&self, core_rate: u64) -> i64 {
        // `maxmem` goes by the node.
        self.shape.price_millionths(self.seconds * if self.shape.partition == "maxmem" { 1 } else { core_rate }) as i64
    }
}

fn zone() -> TimeZone {
    TimeZone::get("America/Los_Angeles").unwrap()
}

/// Its 365 days end as July of `year` begins.
fn campus_of(year: i16) -> Campus {
    let ends = zone().to_timestamp(date(year, 7, 1).into()).unwrap();
    Campus::new(Plan { seed: year as u64, accounts: CAMPUS_ACCOUNTS, runs: RUNS_A_YEAR, years: 1, ends })
}

fn runs_of(year: i16, labs: &[Lab]) -> Vec<Run> {
    let (campus, zone) = (campus_of(year), zone());
    let places: BTreeMap<&str, usize> = labs.iter().map(|lab| lab.name.as_str()).zip(0..).collect();
    let ended = campus.jobs().filter(|job| job.ran() && job.outcome != Outcome::Running && job.elapsed_seconds() > 0);
    let runs = ended.zip(year as u64 * 10_000..).filter_map(|(job, id)| {
        let (lab, day) = (*places.get(job.account.name.as_str())?, zone.to_datetime(job.start).date());
        Some(Run { id, lab, shape: job.shape, start: job.start, seconds: job.elapsed_seconds(), day })
    });
    runs.collect()
}

#[track_caller]
fn import(ledger: &Ledger, runs: &[Run], labs: &[Lab]) {
    let rows =
        runs.iter().map(|Run { id, lab, shape: Shape { partition, qos, cpus, nodes, .. }, start, seconds, .. }| {
            let (account, start) = (&labs[*lab].name, start.as_second());
            let times = format!("{start}|{start}|{}|{seconds}|20160", start + *seconds as i64);
            format!("campus|{id}|{id}|ines|{account}|{partition}|{qos}|COMPLETED|{times}|n1|cpu={cpus},node={nodes}\n")
        });
    ledger.write("sacct.txt", format!("{HEADER}\n{}", rows.collect::<String>()));
    has(&ledger.json("import sacct.txt"), json!({ "charged": runs.len() }));
}

fn charge(labs: &mut [Lab], runs: &[Run], price: impl Fn(&Run) -> i64) {
    runs.iter().for_each(|run| *labs[run.lab].charges.entry(run.day).or_default() += price(run));
}

fn su(millionths: i64) -> Su {
    let sign = if millionths < 0 { "-" } else { "" };
    format!("{sign}{}.{:06}", millionths.abs() / SU, millionths.abs() % SU).parse().unwrap()
}

fn balances(client: &Client, at: Option<Date>) -> BTreeMap<String, Balance> {
    let at = at.map(|day| day.to_string().parse().unwrap());
    let page = client.call(ListBalances { query: Default::default(), at, unit: None }).unwrap();
    page.items.into_iter().map(|balance| (balance.account.to_string(), balance)).collect()
}

/// Every lab's credit of every kind, as the day `at` begins.
#[track_caller]
fn check(client: &Client, labs: &[Lab], at: Date) {
    let found = balances(client, Some(at));
    assert_eq!(found.len(), LABS);
    for lab in labs {
        let Balance { granted, converted, purchased, overdraft, .. } = found[&lab.name];
        let wanted = lab.clone().figures(MOVE, at).map(su);
        assert_eq!([granted, converted, purchased, overdraft], wanted, "{} on {at}", lab.name);
    }
}
