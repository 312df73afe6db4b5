//! Grants for each period, and extensions.

use hourbook_types::Policy;

use crate::{
    bank::{shipped, toml},
    periods::{QUARTERS, terms},
    script::play,
};

fn quarters(more: &str) -> Policy {
    toml(&format!("rates = [{{ core = 1 }}]\n[credit]\n{QUARTERS}\n{more}"))
}

#[test]
fn an_award_comes_each_period_until_its_day() {
    let script = "2026-01-01 open lab
        2026-02-10 grant lab 900 each_period=true expires=2026-08-15 as=award
        2026-02-09 has lab
        2026-02-10 lots lab granted/900/2026-04-01/-
        2026-03-01 use lab 100
        2026-04-01 lots lab granted/900/2026-07-01/-
        2026-07-01 lots lab granted/900/2026-08-15/-
        2026-10-01 has lab
        - book centre:granted -2700
        - reverse $award
        - book centre:granted 0
        2026-10-01 has lab overdraft=100";
    play(&quarters(""), script);
}

#[test]
fn an_award_for_good_follows_the_terms_of_a_periods_own_grant() {
    let script = "2026-01-01 open lab
        2026-02-10 grant lab 900 each_period=true
        2026-02-10 lots lab granted/600/2026-07-01/-
        2030-01-01 lots lab granted/900/2030-04-01/- granted/900/2030-07-01/-
        2026-12-01 close lab
        2027-01-01 has lab";
    play(&quarters("first_period = 'by_months'\ncarry_periods = 1"), script);
}

#[test]
fn an_award_needs_periods() {
    play(&shipped("default"), "2026-01-01 open lab\n2026-01-01 grant lab 900 each_period=true ! cycle_months");
}

#[test]
fn an_extension_brings_back_what_lapsed_and_can_be_reversed() {
    let script = "2026-01-01 open lab
        2026-01-01 grant lab 1000 expires=2026-07-01
        2026-03-01 use lab 300
        2026-08-01 use lab 100
        2026-08-02 has lab overdraft=100
        2026-09-01 extend lab until=2027-06-01 as=later
        2026-08-02 lots lab granted/600/2027-06-01/-
        - book centre:lapsed 0
        2026-09-01 extend lab until=2027-01-01 ! that lapse before 2027-01-01
        - reverse $later
        2026-08-02 has lab overdraft=100
        - book centre:lapsed 700";
    play(&shipped("default"), script);
}

#[test]
fn grants_by_hand_are_extended_before_the_periods_own_and_a_purchase_only_by_name() {
    let script = "2026-01-01 open lab
        2026-02-01 extend lab until=2026-05-01
        2026-02-01 grant lab 10 expires=2026-03-01
        2026-02-01 purchase lab 20 price=2 as=bought
        2026-02-01 extend lab until=2026-06-01
        2026-02-01 lots lab granted/1200/2026-05-01/- granted/10/2026-06-01/- purchased/20/2026-04-01/2
        2026-02-01 extend lab until=2026-03-01 lot=entry:$bought ! give a day after 2026-04-01
        2026-02-01 extend lab until=2026-09-01 lot=entry:$bought
        2026-07-01 lots lab granted/1200/2026-10-01/- purchased/20/2026-09-01/2
        2026-02-01 extend lab until=2026-09-01 lot=entry:99 ! lists the lots";
    play(&terms(&format!("{QUARTERS}\n[purchase]\nforfeited_after_months = 2")), script);
}

#[test]
fn an_award_is_extended_as_a_whole_or_ended_sooner() {
    let script = "2026-01-01 open lab
        2026-01-01 grant lab 900 each_period=true expires=2026-07-01 as=award
        2026-06-01 extend lab until=2026-12-01
        2026-07-01 lots lab granted/900/2026-10-01/-
        2026-10-01 lots lab granted/900/2026-12-01/-
        2026-06-01 extend lab until=2026-08-01 lot=entry:$award
        2026-07-01 lots lab granted/900/2026-08-01/-
        2026-10-01 has lab";
    play(&quarters(""), script);
}

#[test]
fn a_grant_that_is_spent_is_extended_for_what_may_come_back() {
    let script = "2026-01-01 open lab
        2026-01-01 grant lab 100 expires=2026-07-01
        2026-03-01 use lab 100 job=1
        2026-04-01 extend lab until=2027-01-01
        2026-03-01 use lab 60 job=1 take=2
        2026-08-01 lots lab granted/40/2027-01-01/-";
    play(&shipped("default"), script);
}

#[test]
fn an_award_is_extended_before_it_begins() {
    let script = "2026-01-01 open lab
        2026-04-01 grant lab 900 each_period=true expires=2026-07-01
        2026-03-01 extend lab until=2026-10-01
        2026-09-30 has lab granted=900";
    play(&quarters(""), script);
}
