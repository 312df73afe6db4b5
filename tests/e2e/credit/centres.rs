//! The example policies give their centres' own figures.

use std::fs;

use serde_json::json;

use crate::harness::{Ledger, has, repository};

/// Noon UTC on 3 February 2025, which is that day at every centre.
const NOON: u64 = 1_738_584_000;

pub struct Example {
    pub centre: &'static str,
    /// As sacct prints it, for the account `lab`.
    pub row: String,
    pub charge: &'static str,
    pub unit: &'static str,
}

/// Each is numbered by its place.
pub fn examples() -> Vec<Example> {
    let lines = include_str!("../../fixtures/policies/jobs.txt").lines().filter(|line| !line.starts_with('#'));
    let each = (1..).zip(lines).map(|(job, line)| {
        let [centre, cluster, partition, qos, tres, seconds, charge, unit, _] =
            Vec::from_iter(line.split_whitespace())[..]
        else {
            panic!("cannot read {line}")
        };
        Example { centre, row: row(job, [cluster, partition, qos, tres], seconds.parse().unwrap()), charge, unit }
    });
    each.collect()
}

fn row(job: u32, [cluster, partition, qos, tres]: [&str; 4], seconds: u64) -> String {
    let end = NOON + seconds;
    let limit = seconds.div_ceil(60);
    format!(
        "{cluster}|{job}|{job}|ines|lab|{partition}|{qos}|COMPLETED|{NOON}|{NOON}|{end}|{seconds}|{limit}|n1|{tres}"
    )
}

fn under(centre: &str, opened: &str) -> Ledger {
    let ledger = Ledger::unmade();
    ledger.write("policy.toml", fs::read(repository(&format!("examples/policies/{centre}.toml"))).unwrap());
    ledger.run("init --policy policy.toml").exits(0);
    ledger.json(&format!("account open lab --at {opened}"));
    ledger
}

/// Each example policy, with a ledger that has its centre's jobs.
pub fn centres() -> impl Iterator<Item = (String, Ledger)> {
    fs::read_dir(repository("examples/policies")).unwrap().map(|file| {
        let centre = file.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned();
        let ledger = under(&centre, "2025-01-01");
        ledger.import_rows(&Vec::from_iter(examples().into_iter().filter(|it| it.centre == centre).map(|it| it.row)));
        (centre, ledger)
    })
}

#[test]
fn each_centres_jobs_cost_what_its_guide_says() {
    let examples = examples();
    let mut checked = 0;
    for (centre, ledger) in centres() {
        for run in ledger.items("jobs --from 2025-02-01 --to 2025-03-01") {
            let example = &examples[run["job"].as_str().unwrap().parse::<usize>().unwrap() - 1];
            let unit = run["unit"].as_str().unwrap_or("SU").to_lowercase();
            let found = [run["status"].as_str().unwrap(), run["charged"].as_str().unwrap(), &unit];
            assert_eq!(found, ["charged", example.charge, example.unit], "{centre}: {}", example.row);
            checked += 1;
        }
        ledger.write("shown.toml", ledger.run("policy show").exits(0).stdout);
        has(&ledger.json("policy set shown.toml"), json!({ "entry": null }));
        ledger.assert_audit_passes();
    }
    assert_eq!(checked, 44);
}

#[test]
fn an_allowance_at_savio_that_begins_in_october_is_two_thirds() {
    let balance = under("savio", "2024-10-14").json("balance lab --at 2025-05-31");
    has(&balance["lots"][0], json!({ "left": "200000", "expires": "2025-06-01" }));
}

#[test]
fn olcf_takes_back_three_tenths_of_a_grant_that_is_hardly_used() {
    let ledger = under("olcf", "2025-01-01");
    ledger.json("grant lab 1000000 --at 2025-01-01");
    ledger.import_rows(&[row(1, ["frontier", "batch", "normal", "cpu=5000,node=5000"], 36_000)]);
    ledger.run("balance lab --at 2025-04-01").says("285,000.00 of the grant are taken back on 2025-05-01");
    has(&ledger.json("balance lab --at 2025-04-30"), json!({ "balance": "950000" }));
    has(&ledger.json("balance lab --at 2025-05-01"), json!({ "balance": "665000" }));
    ledger.assert_audit_passes();
}

#[test]
fn a_quarter_at_cscs_runs_on_to_130_percent_and_carries_nothing_over() {
    let ledger = under("cscs", "2025-01-01");
    ledger.json("grant lab 1000 --each-period --at 2025-01-01");
    ledger.import_rows(&[row(1, ["daint", "normal", "normal", "cpu=288,node=120"], 36_000)]);
    for (nodes, allowed) in [(100, true), (101, false)] {
        has(&ledger.json(&format!("quote -A lab -N {nodes} -t 60 --at 2025-03-01")), json!({ "allowed": allowed }));
    }
    for day in ["2025-04-01", "2025-07-01"] {
        has(&ledger.json(&format!("balance lab --at {day}")), json!({ "balance": "1000" }));
    }
}

#[test]
fn caltech_bills_a_million_units_by_its_tiers_and_storage_above_what_is_free() {
    let ledger = under("caltech", "2025-01-01");
    ledger.json("meter set lab storage 25TB --at 2025-01-01");
    ledger.json("meter set lab storage 0 --at 2025-02-01");
    ledger.import_rows(&[row(1, ["central", "batch", "normal", "cpu=100000,node=1000"], 36_000)]);
    for (month, total) in [("2025-01", "40.00"), ("2025-02", "10785.71")] {
        has(&ledger.json(&format!("close {month}"))["invoices"][0], json!({ "total": total }));
    }
}

#[test]
fn storage_draws_on_its_own_unit_at_lumi_and_csc() {
    for (centre, meter, level, ends, unit, left) in [
        ("lumi", "main", "1.2TB", "2025-01-05", "tb-hour", "29884.8"),
        ("lumi", "flash", "1.2TB", "2025-01-05", "tb-hour", "28848"),
        ("lumi", "object", "1.2TB", "2025-01-05", "tb-hour", "29942.4"),
        ("csc", "scratch", "1TiB", "2025-06-30", "storage-bu", "4080"),
    ] {
        let ledger = under(centre, "2025-01-01");
        ledger.json(&format!("grant lab 30000 --unit {unit} --at 2025-01-01"));
        ledger.json(&format!("meter set lab {meter} {level} --at 2025-01-01"));
        ledger.json(&format!("meter set lab {meter} 0 --at {ends}"));
        has(&ledger.json(&format!("balance lab --unit {unit}")), json!({ "balance": left }));
        has(&ledger.json("balance lab"), json!({ "balance": "0" }));
    }
}

#[test]
fn a_reservation_at_archer2_is_paid_for_once_used_or_not() {
    let ledger = under("archer2", "2025-01-01");
    ledger.json("grant lab 1000 --at 2025-01-01");
    ledger.json("charge lab 120 --at 2025-02-01 --reason Reservation");
    ledger.import_rows(&[row(1, ["archer2", "standard", "reservation", "cpu=1280,node=10"], 3_600)]);
    has(&ledger.json("balance lab"), json!({ "balance": "880", "unit": "CU" }));
}
