//! The half-yearly grant of `hpc3`.

use hourbook_rules::{Command, Grant, Nodes, balance::reallocations};
use hourbook_types::Unit;

use crate::{
    bank::{Bank, hpc3_with, shipped, the},
    statement::{check, costing},
};

/// Using 30% of the first 100,000 brings the lab to 75,000.
#[track_caller]
fn from_75000(used: &str, next: &str) {
    let statement = format!(
        "2026-01-30 open
         2026-02-01 use 30000
         2026-07-30 has granted=75000
         2026-08-01 use {used}
         2027-01-30 has granted={next}"
    );
    check(&shipped("hpc3"), &statement);
}

#[test]
fn the_published_examples() {
    from_75000("70000", "100000");
    from_75000("58000", "75000");
    from_75000("37000", "50000");
    from_75000("15000", "25000");
    from_75000("0", "12500");
}

#[test]
fn the_exact_thresholds() {
    from_75000("63750.01", "100000");
    from_75000("63750", "75000");
    from_75000("37500", "75000");
    from_75000("37499.99", "50000");
    from_75000("18750", "50000");
    from_75000("18749.99", "25000");
    from_75000("100", "25000");
    from_75000("99.99", "12500");
}

#[test]
fn moves_stop_at_the_highest_and_the_lowest_bin() {
    check(
        &shipped("hpc3"),
        "2026-01-30 open
         2026-02-01 use 100000
         2026-07-30 has granted=100000
         2027-01-30 has granted=12500
         2027-02-01 use 200
         2027-07-30 has granted=12500
         2027-08-01 use 12000
         2028-01-30 has granted=25000",
    );
}

#[test]
fn periods_count_from_the_opening_day() {
    check(
        &shipped("hpc3"),
        "2026-01-30 open
         2026-01-29 has
         2026-01-30 has granted=100000 until=2026-07-30
         2026-07-29 has granted=100000 until=2026-07-30
         2026-07-30 has granted=12500 until=2027-01-30",
    );
    check(
        &shipped("hpc3"),
        "2026-08-31 open
         2027-02-27 has granted=100000 until=2027-02-28
         2027-02-28 has granted=12500 until=2027-08-31
         2027-08-31 has granted=12500 until=2028-02-29
         2028-02-29 has granted=12500 until=2028-08-31",
    );
}

#[test]
fn a_run_counts_in_the_period_of_the_day_it_starts() {
    check(
        &shipped("hpc3"),
        "2026-01-30 open
         2026-07-29 use 50000
         2026-07-30 use 1
         2026-07-30 has granted=100000
         2026-07-31 has granted=99999",
    );
}

#[test]
fn only_use_of_the_grant_counts_unless_the_policy_measures_all() {
    let history = "2026-01-30 open\n 2026-01-30 hardware 48 0\n 2026-03-01 use 199728\n";
    check(&shipped("hpc3"), &format!("{history} 2026-07-30 has granted=12500 converted=199728"));
    let total = hpc3_with(r#"measure = "grant""#, r#"measure = "total""#);
    check(&total, &format!("{history} 2026-07-30 has granted=100000 converted=199728"));
}

#[test]
fn repaying_an_overdraft_is_use_of_the_new_grant() {
    check(
        &shipped("hpc3"),
        "2026-01-30 open
         2026-03-01 use 130000
         2026-07-29 has overdraft=30000
         2026-07-30 has granted=70000
         2027-01-30 has granted=75000",
    );
}

#[test]
fn personal_accounts_are_granted_once_and_gpu_accounts_every_period() {
    check(&shipped("hpc3"), "2026-01-30 open personal\n 2026-02-01 use 400\n 2030-01-30 has granted=600");
    check(
        &shipped("hpc3"),
        "2026-01-30 open gpu
         2026-02-01 use 400
         2026-07-29 has granted=31600
         2026-07-30 has granted=32000",
    );
}

#[test]
fn a_late_run_is_settled_as_the_difference() {
    let mut bank = Bank::new(&shipped("hpc3"), the("2026-08-15T20:00:00Z"));
    bank.open("lab", "2026-01-30");
    assert_eq!(bank.settle("lab"), ["2026-01-30 grant 100000", "2026-07-30 lapse -100000", "2026-07-30 grant 12500"]);
    bank.report(&costing(&bank, 1, the("2026-05-01"), "60000"));
    assert_eq!(bank.settle("lab"), ["2026-07-30 lapse 60000", "2026-07-30 grant 87500"]);
    // Converted credit would have paid first, so the grant went unused after all.
    let nodes = Nodes { nodes: 1, cores_per_node: 48, at: Some(the("2026-01-30")), ..Nodes::default() };
    bank.take(Command::AddHardware(the("lab"), Box::new(nodes)));
    assert_eq!(
        bank.settle("lab"),
        [
            "2026-01-30 conversion 199728",
            "2026-07-30 lapse -60000",
            "2026-07-30 lapse -139728",
            "2026-07-30 grant -87500",
            "2026-07-30 conversion 199728",
        ]
    );
    assert_eq!(bank.settle("lab"), [""; 0]);
}

#[test]
fn a_forecast_lists_each_turn() {
    let mut bank = Bank::new(&shipped("hpc3"), the("2026-06-01T20:00:00Z"));
    bank.open("lab", "2026-01-30");
    bank.report(&costing(&bank, 1, the("2026-05-01"), "30000"));
    let turns =
        reallocations(&bank.state, &the("lab"), bank.state.account(&the("lab")).unwrap(), Unit::SU, the("2027-01-30"));
    let turns = turns
        .iter()
        .map(|t| format!("{} {} of {}, {} lapse, {} next", t.day, t.used, t.previous_grant, t.lapsed, t.grant));
    assert_eq!(
        turns.collect::<Vec<_>>(),
        ["2026-07-30 30000 of 100000, 70000 lapse, 75000 next", "2027-01-30 0 of 75000, 75000 lapse, 12500 next"]
    );
    bank.refuses(Command::Settle { account: the("lab"), through: the("2026-06-02") }, "nothing is posted ahead");
}

#[test]
fn a_grant_made_just_before_a_new_cycle_knows_its_expiry_at_once() {
    let mut bank = Bank::new(&shipped("default"), the("2026-03-12T12:00:00Z"));
    bank.open("lab", "2026-01-30");
    bank.set_policy(&shipped("hpc3"), "2026-03-10");
    bank.take(Command::Grant(the("lab"), Grant { amount: the("5"), ..Grant::default() }));
    assert_eq!(bank.balance("lab", None).lots[0].expires, Some(the("2026-09-30")));
}
