//! Fairshare against what `sshare` printed for the same tree and usage.

use std::fs;

use crate::harness::{Job, Ledger, capture};

fn table(name: &str) -> Vec<Vec<String>> {
    let text = fs::read_to_string(capture(&format!("fairshare-22.05/{name}.txt"))).unwrap();
    text.lines().map(|line| line.split('|').map(|cell| cell.trim().to_owned()).collect()).collect()
}

fn ledger_of(tree: &str) -> Ledger {
    let (ledger, mut dump) = (Ledger::new(""), "Cluster - 'lab'\n".to_owned());
    for row in &table(&format!("{tree}-tree"))[2..] {
        let [account, user, parent, shares] = &row[..] else { panic!("{row:?}") };
        dump += &match user.is_empty() {
            true => format!("Parent - '{parent}'\nAccount - '{account}':Fairshare={shares}\n"),
            false => format!("Parent - '{account}'\nUser - '{user}':Fairshare={shares}\n"),
        };
    }
    ledger.write("tree.cfg", dump);
    ledger.json("account import tree.cfg");

    let usage = table(&format!("{tree}-exact-usage")).leak();
    let used = usage.iter().filter(|row| !row[1].is_empty() && row[2] != "0.00");
    // Usage has two decimals, so a hundred times as many core-hours are whole.
    let jobs = (1..).zip(used).map(|(id, row)| Job {
        user: row[1].clone(),
        ..Job::hour(id, &row[0], "2025-03-01", row[2].replace('.', "").parse().unwrap())
    });
    ledger.import_rows(&jobs.map(|job| job.row()).collect::<Vec<_>>());
    ledger
}

#[test]
fn both_algorithms_match_sshare_to_six_decimals() {
    for tree in ["base", "edge"] {
        let ledger = ledger_of(tree);
        for algorithm in ["fair-tree", "classic"] {
            let ours = ledger.items(&format!("fairshare --algorithm {algorithm} --half-life 0"));
            let ours = ours.iter().map(|item| {
                let factor = item["factor"].as_f64().map_or(String::new(), |factor| format!("{factor:.6}"));
                [item["account"].as_str().unwrap().to_owned(), item["user"].as_str().unwrap_or("").to_owned(), factor]
            });
            let slurms = table(&format!("{tree}-{algorithm}"))
                .into_iter()
                .skip(1)
                .map(|row| [0, 1, 7].map(|cell| row[cell].clone()));
            assert_eq!(ours.collect::<Vec<_>>(), slurms.collect::<Vec<_>>(), "{tree}, {algorithm}");
        }
    }
}

#[test]
fn a_charge_counts_for_half_after_each_half_life() {
    let ledger = Ledger::new("");
    let jobs = [
        Job::hour(1, "old", "2025-03-01", 400),
        Job::hour(2, "new", "2025-03-08", 300),
        Job::hour(3, "new", "2025-03-15", 999),
    ];
    ledger.import_rows(&jobs.map(|job| job.row()));
    let standings = |half_life| {
        let items = ledger.items(&format!("fairshare --at 2025-03-15 --half-life {half_life}"));
        let users = items.iter().filter(|item| !item["user"].is_null());
        users.map(|item| (item["usage"].as_f64().unwrap(), item["factor"].as_f64().unwrap())).collect::<Vec<_>>()
    };
    assert_eq!(standings(0), [(300.0, 1.0), (400.0, 0.5)]);
    assert_eq!(standings(7), [(150.0, 0.5), (100.0, 1.0)]);
}
