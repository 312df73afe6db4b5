//! An account's balance day by day.

use hourbook_reports::{
    history::{BalanceHistory, history},
    outlook::outlook,
};
use hourbook_rules::{Refusal, credit::fold::Horizon};
use hourbook_types::{Day, Su, Unit};

use crate::{
    bank::{Bank, shipped, the},
    script::play,
};

const TODAY: &str = "2027-03-01";

fn of(bank: &Bank, name: &str, from: &str, to: &str) -> Result<BalanceHistory, Refusal> {
    history(
        bank.state.account(&the(name)).unwrap(),
        &bank.state.policies,
        Unit::SU,
        the(TODAY),
        the(from)..the(to),
        Su::ZERO,
    )
}

#[test]
fn each_past_day_agrees_with_the_balance_at_that_day() {
    let script = "
        2026-01-30 open lab
        2026-02-10 open other
        2026-02-10 open ended
        2026-03-05 use lab 70000
        2026-03-06 use other 1234.5
        2026-05-01 use lab 45000
        2026-05-20 purchase lab 20000
        2026-07-30 use lab 500
        2026-09-01 merge other lab
        2026-09-01 use lab 77
        2026-10-01 close ended
        2027-03-01 use lab 300";
    let bank = play(&shipped("hpc3"), script);
    for (name, from) in [("lab", "2026-01-01"), ("lab", "2026-08-15"), ("ended", "2026-01-01")] {
        let items = of(&bank, name, from, "2027-03-02").unwrap().items;
        assert_eq!((items[0].day, items.len() as i32), (the(from), the::<Day>(TODAY) - the(from) + 1));
        for item in items {
            let balance = bank.balance(name, Some(&item.day.to_string())).balance;
            assert_eq!((item.balance, item.is_forecast), (balance, false), "{name} on {}", item.day);
        }
    }
}

#[test]
fn the_forecast_runs_out_on_the_day_that_the_outlook_names() {
    let bank = play(&shipped("hpc3"), "2027-01-30 open lab\n 2027-02-20 use lab 60000");
    let BalanceHistory { pace, items, .. } = of(&bank, "lab", "2027-03-02", "2027-06-01").unwrap();
    assert_eq!([pace, items[0].balance, items[1].balance], ["2000", "40000", "38000"].map(the::<Su>));
    assert!(items.iter().all(|item| item.is_forecast));

    let account = bank.state.account(&the("lab")).unwrap();
    let runs_out =
        outlook(account, &bank.state.policies, Unit::SU, Horizon::EndOf(the(TODAY)), None, Su::ZERO).runs_out;
    let first_morning_in_debt = items.iter().find(|item| item.balance < Su::ZERO).unwrap().day;
    assert_eq!(runs_out, Some(first_morning_in_debt.plus_days(-1)));
}

#[test]
fn the_range_is_bounded() {
    let bank = play(&shipped("hpc3"), "2027-01-30 open lab");
    for (from, to) in [(TODAY, TODAY), ("2020-01-01", TODAY), ("2029-01-01", "2029-06-01")] {
        assert!(of(&bank, "lab", from, to).is_err(), "{from} to {to}");
    }
}
