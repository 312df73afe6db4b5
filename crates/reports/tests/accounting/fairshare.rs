//! Fairshare, against what Slurm's `sshare` printed for the same trees and usage.

use std::collections::BTreeMap;

use hourbook_reports::fairshare::{Standing, Usage, decayed, standings};
use hourbook_rules::Command;
use hourbook_types::{
    Tree,
    policy::{Algorithm, Fairshare},
};

use crate::{
    bank::{Bank, shipped, the},
    reports::at,
};

fn capture(name: &str) -> Vec<Vec<String>> {
    let path = format!("{}/../../tests/fixtures/slurm/captures/fairshare-22.05/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(path).unwrap();
    let rows = text.lines().filter(|line| !line.starts_with("Account|"));
    rows.map(|line| line.split('|').map(|field| field.trim().into()).collect()).collect()
}

fn factors(standings: Vec<Standing>) -> BTreeMap<String, String> {
    let line = |Standing { account, user, factor, .. }| {
        let user = user.as_ref().map_or(String::new(), ToString::to_string);
        (format!("{account}|{user}"), factor.map_or(String::new(), |factor: f64| format!("{factor:.6}")))
    };
    standings.into_iter().map(line).collect()
}

#[track_caller]
fn check_against_sshare(name: &str, algorithm: Algorithm) {
    let mut tree = Tree::new();
    for row in capture(&format!("{name}-tree")) {
        let branch = tree.entry(the(&row[0])).or_default();
        match row[1].as_str() {
            "" => (branch.parent, branch.shares) = (row[2].parse().ok(), the(&row[3])),
            user => _ = branch.users.insert(the(user), the(&row[3])),
        }
    }
    let mut usage = Usage::new();
    for row in capture(&format!("{name}-exact-usage")).iter().filter(|row| !row[1].is_empty()) {
        usage.entry(the(&row[0])).or_default().insert(Some(the(&row[1])), the(&row[2]));
    }
    let mut bank = Bank::new(&shipped("default"), at(0));
    bank.take(Command::ImportTree(tree));
    let sshare = capture(&format!("{name}-{algorithm}"));
    assert_eq!(
        factors(standings(&bank.state, &usage, &Fairshare { algorithm, ..Fairshare::default() })),
        sshare.iter().map(|row| (format!("{}|{}", row[0], row[1]), row[7].clone())).collect()
    );
}

#[test]
fn fair_tree_matches_sshare() {
    check_against_sshare("base", Algorithm::FairTree);
    check_against_sshare("edge", Algorithm::FairTree);
}

#[test]
fn classic_matches_sshare() {
    check_against_sshare("base", Algorithm::Classic);
    check_against_sshare("edge", Algorithm::Classic);
}

/// The factors of one account's users, who are not in the tree and so have one share each.
#[track_caller]
fn check(settings: Fairshare, used: [f64; 2], expected: [&str; 2]) {
    let mut bank = Bank::new(&shipped("default"), at(0));
    bank.open("lab", "2026-01-30");
    let usage = [(the("lab"), [(Some(the("ada")), used[0]), (Some(the("bo")), used[1])].into())].into();
    let factors = factors(standings(&bank.state, &usage, &settings));
    assert_eq!([&factors["lab|ada"], &factors["lab|bo"]], expected);
}

#[test]
fn equal_use_ties_however_it_was_added_up() {
    check(Fairshare::default(), [0.1 + 0.2, 0.3], ["1.000000", "1.000000"]);
    check(Fairshare::default(), [0.300001, 0.3], ["0.500000", "1.000000"]);
    check(Fairshare::default(), [0.0, 0.0], ["1.000000", "1.000000"]);
}

#[test]
fn dampening_divides_the_classic_exponent() {
    let classic =
        |dampening| Fairshare { algorithm: Algorithm::Classic, dampening: the(dampening), ..Fairshare::default() };
    // Effective usage is 1 and 0.5, each on half the shares.
    check(classic("1"), [8.0, 0.0], ["0.250000", "0.500000"]);
    check(classic("2"), [8.0, 0.0], ["0.500000", "0.707107"]);
    check(classic("1"), [0.0, 0.0], ["1.000000", "1.000000"]);
}

#[test]
fn a_charge_halves_with_each_half_life_and_0_means_never() {
    assert_eq!([0, 7, 21].map(|age_days| decayed(age_days, the("7"))), [1.0, 0.5, 0.125]);
    assert_eq!(decayed(1, the("0.5")), 0.25);
    assert_eq!(decayed(9_999, the("0")), 1.0);
}
