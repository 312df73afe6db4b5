//! Deposits, the order they are spent in, and their end.

use hourbook_rules::{Command, Effect, Grant, Opening, Purchase};

use crate::{
    bank::{Bank, hpc3_with, shipped, the},
    statement::{check, costing},
};

const ALL_KINDS: &str = "2026-01-30 open
    2026-01-30 purchase 10000
    2026-01-30 hardware 48 0
    2026-02-01 use 199000
    2026-02-02 use 1728
    2026-02-03 use 100000
    2026-02-04 use 9500
    2026-02-05 has overdraft=500";

#[test]
fn converted_is_spent_first_then_granted_then_purchased() {
    let balances = "2026-02-01 has converted=199728 granted=100000 purchased=10000
        2026-02-02 has converted=728 granted=100000 purchased=10000
        2026-02-03 has granted=99000 purchased=10000
        2026-02-04 has purchased=9000
        2026-07-30 has converted=199228 granted=100000";
    check(&shipped("hpc3"), &format!("{ALL_KINDS}\n{balances}"));
}

#[test]
fn the_order_of_kinds_is_policy() {
    let reversed = hpc3_with(r#"["converted", "granted", "purchased"]"#, r#"["purchased", "granted", "converted"]"#);
    check(&reversed, &format!("{ALL_KINDS}\n 2026-02-02 has converted=110728"));
}

#[test]
fn within_a_kind_the_earliest_expiry_is_spent_first() {
    check(
        &shipped("default"),
        "2026-01-01 open
         2026-01-01 grant 100
         2026-01-02 grant 100 2026-06-01
         2026-01-03 grant 100 2026-03-01
         2026-02-01 use 130
         2026-03-01 has granted=170
         2026-05-31 has granted=170
         2026-06-01 has granted=100",
    );
}

#[test]
fn at_equal_expiry_the_oldest_is_spent_first() {
    // The run falls on the period's grant, 50% of it, and not on the later grant that lapses with it.
    check(
        &shipped("hpc3"),
        "2026-01-30 open\n 2026-02-01 grant 40000\n 2026-03-01 use 50000\n 2026-07-30 has granted=100000",
    );
}

#[test]
fn a_grant_by_hand_lapses_with_its_period_unless_it_has_an_expiry() {
    check(
        &shipped("hpc3"),
        "2026-01-30 open
         2026-07-29 grant 1
         2026-07-29 grant 20 2026-09-01
         2026-07-30 grant 300
         2026-07-29 has granted=100021
         2026-07-30 has granted=12820
         2026-09-01 has granted=12800
         2027-01-30 has granted=12500",
    );
}

#[test]
fn a_purchase_outlasts_periods_and_is_forfeited_after_18_months() {
    check(
        &shipped("hpc3"),
        "2026-01-30 open personal
         2026-08-31 purchase 10000
         2028-02-28 use 1500
         2028-02-28 has granted=1000 purchased=10000
         2028-02-29 use 7
         2028-02-29 has
         2028-03-01 has overdraft=7",
    );
}

#[test]
fn nothing_comes_or_goes_by_itself_under_the_default_policy() {
    check(
        &shipped("default"),
        "2026-01-30 open\n 2026-02-01 has\n 2026-03-01 grant 5\n 2026-03-01 purchase 7\n 2199-12-31 has granted=5 purchased=7",
    );
}

#[test]
fn a_day_begins_with_its_deposits_and_repaid_overdraft_before_its_runs() {
    check(
        &shipped("default"),
        "2026-01-01 open
         2026-02-01 use 30
         2026-02-01 has
         2026-02-02 has overdraft=30
         2026-02-03 grant 10 2026-02-04
         2026-02-04 has overdraft=20
         2026-02-05 purchase 100
         2026-02-05 use 1
         2026-02-05 has purchased=80
         2026-02-06 has purchased=79",
    );
}

#[test]
fn runs_from_before_the_ledger_and_the_opening_are_history_and_later_ones_are_repaid() {
    check(&shipped("hpc3"), "2025-12-01 use 40\n 2026-01-30 open\n 2026-01-29 has\n 2026-01-30 has granted=100000");
    let mut bank = Bank::new(&shipped("hpc3"), the("2025-11-01T20:00:00Z"));
    bank.now = the("2026-02-01T20:00:00Z");
    let script =
        "2025-12-01 use lab 40\n2026-01-30 open lab\n2026-01-29 has lab overdraft=40\n2026-01-30 has lab granted=99960";
    crate::script::go_on(&mut bank, script);
}

fn hpc3_lab() -> Bank {
    let mut bank = Bank::new(&shipped("hpc3"), the("2026-02-01T20:00:00Z"));
    bank.open("lab", "2026-01-30");
    bank.settle("lab");
    bank
}

fn purchase(account: &str, amount: &str, at: Option<&str>) -> Command {
    Command::Purchase(the(account), Purchase { amount: the(amount), at: at.map(the), ..Purchase::default() })
}

#[test]
fn the_present_balance_includes_the_runs_of_today() {
    let mut bank = hpc3_lab();
    bank.report(&costing(&bank, 1, the("2026-02-01"), "10"));
    assert_eq!(bank.balance("lab", None).balance, the("99990"));
    assert_eq!(bank.balance("lab", Some("2026-02-01")).balance, the("100000"));
}

#[test]
fn a_deposit_dated_ahead_is_posted_when_its_day_begins_in_the_ledgers_zone() {
    let mut bank = hpc3_lab();
    assert_eq!(bank.take(purchase("lab", "10000", Some("2026-03-01"))).postings, []);
    assert_eq!(bank.balance("lab", Some("2026-03-01")).purchased, the("10000"));
    bank.now = the("2026-03-01T07:59:59Z");
    assert_eq!((bank.settle("lab").len(), bank.balance("lab", None).purchased), (0, the("0")));
    bank.now = the("2026-03-01T08:00:00Z");
    assert_eq!(bank.settle("lab"), ["2026-03-01 purchase 10000"]);
    bank.now = the("2027-09-01T08:00:00Z");
    bank.settle("lab");
    assert_eq!([bank.posted("centre:sold"), bank.posted("centre:forfeited")], [the("-10000"), the("10000")]);
}

#[test]
fn purchases_have_the_published_price_and_least_amount() {
    let mut bank = hpc3_lab();
    bank.take(Command::OpenAccount(the("gpus"), Opening { kind: Some(the("gpu")), ..Opening::default() }));
    bank.refuses(purchase("lab", "9999.999999", None), "amount: the smallest purchase for lab is 10000 SU");
    bank.refuses(purchase("gpus", "7999", None), "amount: the smallest purchase for gpus is 8000 SU");
    // 250 GPU-hours at $0.32 are $80. Half a cent goes to the even one.
    for (account, amount, price) in [
        ("lab", "10000", "100.00 USD"),
        ("gpus", "8000", "80.00 USD"),
        ("lab", "10000.5", "100.00 USD"),
        ("lab", "10001.5", "100.02 USD"),
    ] {
        let Some(Effect::Deposit(deposit)) = bank.take(purchase(account, amount, None)).effect else { panic!() };
        assert_eq!(deposit.price.unwrap().to_string(), price);
    }
}

#[test]
fn a_wrong_deposit_is_refused_with_its_field() {
    let mut bank = hpc3_lab();
    let grant = |account, amount, at: Option<&str>, expires: Option<&str>| {
        Command::Grant(
            the(account),
            Grant { amount: the(amount), at: at.map(the), expires: expires.map(the), ..Grant::default() },
        )
    };
    bank.refuses(grant("lab", "0", None, None), "amount: give more than 0");
    bank.refuses(grant("lab", "-5", None, None), "amount: give more than 0");
    bank.refuses(grant("lab", "1000000000000.000001", None, None), "amount: give more than 0 and at most 10^12");
    bank.refuses(grant("lab", "5", None, Some("2026-02-01")), "expires: give a day after");
    bank.refuses(grant("lab", "5", Some("2062-02-01"), None), "at: 2062-02-01 is over 5 years ahead");
    bank.refuses(grant("lab", "5", Some("1990-02-01"), None), "check the year");
    bank.refuses(grant("lba", "5", None, None), "did you mean lab?");
}
