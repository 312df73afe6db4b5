//! What a help desk is asked, each as one command.

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Job, Ledger, answer, days_ago, has};

fn column(items: &[Value], field: &str) -> String {
    Vec::from_iter(items.iter().map(|item| item[field].as_str().map_or(item[field].to_string(), Into::into))).join(" ")
}

fn labs() -> Ledger {
    let ledger = Ledger::unmade();
    ledger.write("policy.toml", "[[rates]]\ncore = 1\n[finance]\nfiscal_year_starts = 7\n");
    ledger.run("init --policy policy.toml --timezone UTC").exits(0);
    let runs = [
        ("kelp", "2025-03-31", 9),
        ("tidal", "2025-04-01", 1_000),
        ("reef", "2025-06-30", 80),
        ("kelp", "2025-07-01", 200),
    ];
    ledger.import_rows(&Vec::from_iter(
        (1..).zip(runs).map(|(id, (lab, day, cpus))| Job::hour(id, lab, day, cpus).row()),
    ));
    ledger
}

#[test]
fn a_list_is_sorted_cut_and_filtered_by_what_it_shows() {
    let ledger = labs();
    for (flags, wanted) in [
        ("--sort charged", "reef kelp tidal"),
        ("--sort -su --top 2", "tidal kelp"),
        ("--sort -runs,-account", "kelp tidal reef"),
        ("--where charged=1,000", "tidal"),
        ("--where charged>=209", "kelp tidal"),
        ("--where charged<1,000 --where account!=k*", "reef"),
        ("--where account=REEF,tidal --sort -account", "tidal reef"),
    ] {
        assert_eq!(column(&ledger.items(&format!("usage --by account {flags}")), "account"), wanted, "{flags}");
    }
    assert_eq!(column(&ledger.items("jobs --year 2025 --sort -cost --top 3"), "job"), "2 4 3");
    for (sign, jobs) in [("=", "2"), ("<=", "2 1"), ("<", "1"), (">", "4 3")] {
        assert_eq!(column(&ledger.items(&format!("jobs --year 2025 --where started{sign}2025-04-01")), "job"), jobs);
    }
    ledger.run("usage --by account --sort colour").exits(1).says("colour").says("charged");
    ledger.run("usage --by account --where charged").exits(1).says("charged");
}

#[test]
fn the_dearest_runs_are_those_of_a_full_sort() {
    let ledger = Ledger::new("");
    let day = |id: u32| format!("2025-{:02}-{:02}", 1 + id % 12, 1 + id % 28);
    let job = |id: u32| Job::hour(id, ["kelp", "reef"][id as usize % 2], &day(id), 1 + id * id % 397);
    ledger.import_rows(&Vec::from_iter((1..=600).map(|id| job(id).row())));
    let (token, served) = (ledger.token("inspector"), ledger.serve(""));
    let charges = |query: String| {
        let (_, page) = answer(served.request(Method::GET, &format!("/v1/runs?{query}")).bearer_auth(&token));
        column(page["items"].as_array().unwrap(), "charged")
    };
    for query in ["limit=1", "limit=25", "limit=25&account=reef", "limit=25&state=COMPLETED", "limit=1000"] {
        assert_eq!(charges(format!("{query}&by_cost=true")), charges(format!("{query}&sort=-charged")), "{query}");
    }
}

#[test]
fn a_month_a_quarter_and_a_year_are_one_flag() {
    let ledger = labs();
    for (flag, charged) in [
        ("--month 2025-03", "9"),
        ("--quarter 2025-Q2", "1080"),
        ("--year 2025", "1289"),
        ("--fiscal-year 2025", "1089"),
        ("--fiscal-year FY2026", "200"),
    ] {
        has(&ledger.items(&format!("usage {flag}"))[0], json!({ "charged": charged }));
    }
    assert_eq!(column(&ledger.items("usage --by quarter"), "charged"), "9 1080 200");
    assert_eq!(column(&ledger.items("usage --by fiscal_year"), "charged"), "1089 200");
    ledger.run("usage --month 2025-03 --from 2025-01-01").exits(2);
}

#[test]
fn rest_shapes_a_list_across_its_pages_and_gives_it_as_csv() {
    let ledger = labs();
    ledger.import_rows(&[Job { user: "=cmd".into(), ..Job::hour(5, "reef", "2025-08-01", 1) }.row()]);
    let (token, served) = (ledger.token("inspector"), ledger.serve(""));
    let get = |route: &str| served.request(Method::GET, route).bearer_auth(&token);
    let (_, first) = answer(get("/v1/usage?by=account&sort=-charged&limit=2"));
    assert_eq!(column(first["items"].as_array().unwrap(), "account"), "tidal kelp");
    let (_, rest) =
        answer(get(&format!("/v1/usage?by=account&sort=-charged&limit=2&cursor={}", first["next"].as_str().unwrap())));
    assert_eq!((column(rest["items"].as_array().unwrap(), "account"), &rest["next"]), ("reef".into(), &Value::Null));

    let (_, later) = answer(get("/v1/runs?where=start>2025-07-01"));
    assert_eq!(column(later["items"].as_array().unwrap(), "job"), "5");

    let csv = get("/v1/usage?by=user&sort=charged&format=csv").send().unwrap();
    assert!(csv.headers()["content-type"].to_str().unwrap().starts_with("text/csv"));
    let text = csv.text().unwrap();
    let lines = Vec::from_iter(text.lines());
    assert!(
        lines.len() == 3 && lines[0].contains("charged") && lines[1].contains("'=cmd") && lines[2].contains("1289"),
        "{text}"
    );
}

fn school() -> Ledger {
    let ledger = Ledger::new("");
    ledger.json("account open science --no-credit");
    for (lab, credit, lapse) in [("busy", 1_000, -900), ("quiet", 5_000, -25), ("still", 70, -900)] {
        ledger.json(&format!("account open {lab} --parent science --at {}", days_ago(200)));
        ledger.json(&format!("grant {lab} {credit} --at {} --expires {}", days_ago(200), days_ago(lapse)));
    }
    let runs = [("busy", 10, 600), ("quiet", 5, 30), ("still", 150, 20)];
    ledger.import_rows(&Vec::from_iter(
        (1..).zip(runs).map(|(id, (lab, ago, cpus))| Job::hour(id, lab, &days_ago(ago), cpus).row()),
    ));
    ledger
}

#[test]
fn a_parent_rolls_up_its_children() {
    let ledger = school();
    let tree = ledger.items("report tree --subtree science");
    assert_eq!(column(&tree, "account"), "science busy quiet still");
    has(&tree[0], json!({ "accounts_below": 3, "available": "5420", "used": "630" }));
    has(&ledger.json("balance science")["roll_up"], json!({ "available": "5420", "used": "630" }));
    ledger.run("usage --account science").exits(0).says("give --subtree science");
    has(&ledger.items("report tree --days 200")[0], json!({ "account": "root", "used": "650" }));
}

#[test]
fn reports_name_the_accounts_to_write_to() {
    let ledger = school();
    for (report, wanted) in [
        ("unused", "quiet still"),
        ("unused --days 200", "quiet"),
        ("lapsing", "quiet"),
        ("lapsing --days 10", ""),
        ("idle", "still"),
        ("idle --days 7", "still busy"),
        ("running-out", "busy quiet"),
        ("running-out --days 5", ""),
    ] {
        assert_eq!(column(&ledger.items(&format!("report {report}")), "account"), wanted, "{report}");
    }
    has(&ledger.items("report lapsing")[0], json!({ "lapsing": "4970", "lapses_on": days_ago(-25) }));
}

#[test]
fn metrics_have_the_busiest_thousand_balances() {
    let ledger = school();
    let (token, served) = (ledger.token("inspector"), ledger.serve(""));
    let metrics = || served.request(Method::GET, "/metrics").bearer_auth(&token).send().unwrap().text().unwrap();
    let has_line = |text: &str, line: &str| assert!(text.lines().any(|it| it == line), "no {line} in {text}");
    let few = metrics();
    has_line(&few, r#"hourbook_account_available{account="busy",unit="SU"} 400.0"#);
    has_line(&few, r#"hourbook_account_used{account="still",unit="SU"} 20.0"#);
    has_line(&few, r#"hourbook_account_used_30_days{account="still",unit="SU"} 0.0"#);

    ledger.write("many.csv", format!("account\n{}", String::from_iter((0..1_100).map(|lab| format!("a{lab}\n")))));
    ledger.json("account open --file many.csv");
    let many = metrics();
    assert_eq!(many.lines().filter(|line| line.starts_with("hourbook_account_balance{")).count(), 1_000);
    has_line(&many, r#"hourbook_account_available{account="busy",unit="SU"} 400.0"#);
    assert!(!many.contains("hourbook_account_balances_left_out 0"));
}

#[test]
fn the_pages_of_a_long_list_are_of_one_moment_and_a_new_reading_is_up_to_date() {
    let ledger = Ledger::new("");
    let row = |id: u32| Job { user: format!("u{id:04}"), ..Job::hour(id, "kelp", "2025-03-01", 1) }.row();
    ledger.import_rows(&Vec::from_iter((1..=3_000).map(row)));
    let (token, served) = (ledger.token("admin"), ledger.serve(""));
    let page = |cursor: &str| {
        let route = format!("/v1/usage?by=user&limit=2000{cursor}");
        answer(served.request(Method::GET, &route).bearer_auth(&token)).1
    };
    let after = |first: &Value| page(&format!("&cursor={}", first["next"].as_str().unwrap()));
    let first = page("");
    ledger.import_rows(&[row(3_001)]);
    let second = after(&first);
    assert_eq!((second["items"].as_array().unwrap().len(), &second["seq"]), (1_000, &first["seq"]));
    assert_eq!(after(&page(""))["items"].as_array().unwrap().len(), 1_001);
}
