//! Periods on the calendar: late joiners, carry-over, overdraft, running on, and cuts.

use hourbook_types::Policy;

use crate::{
    bank::toml,
    script::{go_on, play},
};

/// Each account gets 1,200 SU a period, on these terms.
pub fn terms(terms: &str) -> Policy {
    toml(&format!(
        "rates = [{{ core = 1 }}]\n[credit]\ndefault_kind = 'lab'\n{terms}\n[kinds.lab]\nperiod_grant = 1200"
    ))
}

pub const QUARTERS: &str = "cycle_months = 3\ncycle_starts = '01-01'";

#[test]
fn a_late_joiner_gets_the_whole_or_its_months_or_its_days() {
    for (part, opened, granted) in [
        ("whole", "2026-05-31", "1200"),
        ("by_months", "2025-06-30", "1200"),
        ("by_months", "2025-10-31", "800"),
        ("by_months", "2026-05-31", "100"),
        ("by_days", "2025-06-01", "1200"),
        ("by_days", "2026-03-20", "240"),
    ] {
        let policy = terms(&format!("cycle_months = 12\ncycle_starts = '06-01'\nfirst_period = '{part}'"));
        let script = format!(
            "{opened} open lab
             {opened} lots lab granted/{granted}/2026-06-01/-
             2026-06-01 lots lab granted/1200/2027-06-01/-"
        );
        play(&policy, &script);
    }
}

#[test]
fn a_kind_may_have_a_calendar_of_its_own() {
    let course = "[kinds.course]\ncycle_months = 6\ncycle_starts = '08-31'\nperiod_grant = 50";
    let script = "2026-02-10 open lab
        2026-02-10 open bio kind=course
        2026-02-10 lots lab granted/1200/2026-04-01/-
        2026-02-10 lots bio granted/50/2026-02-28/-
        2026-02-28 lots bio granted/50/2026-08-31/-";
    play(&terms(&format!("{QUARTERS}\n{course}")), script);
}

#[test]
fn a_period_that_has_begun_ends_before_a_new_calendar_applies() {
    let mut bank = play(&terms("cycle_months = 3"), "2026-01-20 open lab");
    bank.set_policy(&terms(&format!("{QUARTERS}\nfirst_period = 'by_days'")), "2026-02-01");
    let script = "2026-04-19 lots lab granted/1200/2026-04-20/-
        2026-04-20 lots lab granted/949.450549/2026-07-01/-
        2026-07-01 lots lab granted/1200/2026-10-01/-";
    go_on(&mut bank, script);
}

#[test]
fn an_unused_grant_is_carried_over_and_spent_first() {
    let script = "2026-01-01 open lab
        2026-02-01 use lab 200
        2026-05-01 use lab 300
        2026-05-02 lots lab granted/700/2026-07-01/- granted/1200/2026-10-01/-
        2026-07-01 lots lab granted/1200/2026-10-01/- granted/1200/2027-01-01/-";
    play(&terms(&format!("{QUARTERS}\ncarry_periods = 1")), script);
}

#[test]
fn overdraft_is_repaid_unless_the_policy_forgives_it() {
    let overdrawn = "2026-01-01 open lab\n2026-02-01 use lab 1500 job=1\n2026-03-31 has lab overdraft=300";
    play(&terms(QUARTERS), &format!("{overdrawn}\n2026-04-01 has lab granted=900"));
    let forgiven = "2026-04-01 has lab granted=1200
        - book centre:forgiven -300
        2026-02-01 use lab 1250 job=1 take=2
        - book centre:forgiven -50
        2026-03-15 grant lab 80
        - book centre:forgiven 0
        2026-04-01 has lab granted=1230";
    play(&terms(&format!("{QUARTERS}\noverdraft = 'forgiven'")), &format!("{overdrawn}\n{forgiven}"));
}

#[test]
fn use_that_is_billed_is_not_forgiven() {
    let policy = terms(&format!("{QUARTERS}\noverdraft = 'forgiven'\n[finance]\nusage_price_per_su = 0.1"));
    let script = "2026-01-01 open lab
        2026-03-20 use lab 1500
        2026-04-01 has lab granted=1200
        - book centre:billed -300
        - book centre:forgiven 0";
    play(&policy, script);
}

#[test]
fn jobs_may_start_until_a_percentage_of_the_grant_is_used() {
    let script = "2027-01-01 open lab\n2027-02-01 use lab 1559\n2027-02-02 has lab overdraft=359 leeway=360";
    let mut bank = play(&terms(&format!("{QUARTERS}\nuntil_used_percent = 130")), script);
    assert!(!bank.balance("lab", None).has_run_out());
    go_on(&mut bank, "2027-02-02 use lab 1");
    assert!(bank.balance("lab", None).has_run_out());
    play(
        &terms(&format!("{QUARTERS}\nuntil_used_percent = 90")),
        "2027-01-01 open lab\n2027-01-01 has lab granted=1200 leeway=-120",
    );
}

const CUTS: &str = "cycle_months = 12\ncycle_starts = '01-01'\ncuts = [
    { after_months = 4, under_percent = 10, cut_percent = 30 },
    { after_months = 4, under_percent = 15, cut_percent = 15 },
    { after_months = 8, under_percent = 50, cut_percent = 50 }]";

#[test]
fn the_first_cut_that_fits_takes_its_part_of_the_rest() {
    for (used, in_may, in_september) in [
        ("100", "770", "385"),
        ("120", "918", "459"),
        ("179.99", "867.0085", "433.50425"),
        ("180", "1020", "510"),
        ("600", "600", "600"),
    ] {
        let script = format!(
            "2026-01-01 open lab
             2026-04-30 use lab {used}
             2026-05-01 has lab granted={in_may}
             2026-09-01 has lab granted={in_september}
             2027-01-01 has lab granted=1200"
        );
        play(&terms(CUTS), &script);
    }
}

#[test]
fn a_cut_spares_other_credit_and_those_who_join_after_it() {
    let script = "2026-01-01 open lab
        2026-01-01 grant lab 500
        2026-01-01 purchase lab 40 price=1
        2026-05-01 has lab granted=1340 purchased=40
        2026-05-01 open late
        2026-08-31 has late granted=1200";
    play(&terms(CUTS), script);
}

#[test]
fn a_run_that_is_reported_late_undoes_the_cut() {
    let script = "2026-01-01 open lab
        2026-05-01 has lab granted=840
        2026-04-30 use lab 600
        2026-12-31 has lab granted=600";
    play(&terms(CUTS), script);
}

#[test]
fn a_grant_by_hand_that_lapses_with_the_period_is_cut_as_its_own_is() {
    let script = "2026-01-01 open lab
        2026-01-01 grant lab 1000 expires=2027-01-01
        2026-01-01 grant lab 50 expires=2026-12-31
        2026-05-01 has lab granted=750";
    play(&toml(&format!("rates = [{{ core = 1 }}]\n[credit]\n{CUTS}")), script);
}

#[test]
fn use_that_carried_over_credit_paid_for_averts_a_cut() {
    let script = "2025-12-01 open lab\n2026-02-01 use lab 700\n2026-09-01 has lab granted=1700";
    play(&terms(&format!("carry_periods = 1\n{CUTS}")), script);
}

#[test]
fn an_award_that_has_ended_gives_no_room_to_run_on() {
    let script = "2026-01-01 open lab
        2026-01-01 grant lab 1000 each_period=true expires=2026-02-01
        2026-01-31 has lab granted=2200 leeway=660
        2026-02-01 has lab granted=1200 leeway=360";
    play(&terms(&format!("{QUARTERS}\nuntil_used_percent = 130")), script);
}
