//! Several kinds of credit in one account, which never mix.

use std::sync::Arc;

use hourbook_reports::money::invoices;
use hourbook_rules::{Command, runs::pricing::price};
use hourbook_types::{Policy, RunRecord, Su, Unit};

use crate::{
    bank::{Bank, the, toml},
    money::books,
    reports::{on, row, running},
    script::{go_on, play},
};

pub const TWO_UNITS: &str = "rates = [{ partitions = ['gpu'], core = 1, unit = 'gpu-hour' }, { core = 1 }]";

fn policy(more: &str) -> Policy {
    toml(&format!("{TWO_UNITS}\n{more}"))
}

#[test]
fn credit_in_one_unit_pays_for_nothing_in_another() {
    let script = "2026-01-01 open lab
        2026-01-01 grant lab 1000
        2026-01-01 grant lab 50 unit=GPU-Hour
        2026-01-01 grant lab 50 unit=gpu ! give one of [SU, gpu-hour]
        2026-02-01 use lab 80 partition=gpu job=1
        2026-02-01 use lab 100
        2026-02-02 has lab granted=900
        2026-02-02 has lab overdraft=30 unit=gpu-hour
        2026-02-03 refund 1 amount=40
        2026-02-04 has lab granted=10 unit=gpu-hour
        2026-02-04 has lab granted=900";
    play(&policy(""), script);
}

#[test]
fn the_first_unit_is_su_while_any_rate_draws_on_that() {
    assert_eq!(policy("").units(), [Unit::SU, the("gpu-hour")]);
    let named = toml("rates = [{ qos = ['a'], unit = 'x' }, { unit = 'y' }]");
    assert_eq!(named.units(), [the("x"), the("y")]);
    play(&named, "2026-01-01 open lab\n2026-01-01 grant lab 5\n2026-01-01 has lab granted=5 unit=x");
}

#[test]
fn a_correction_moves_a_charge_from_one_unit_to_the_other() {
    let script = "2026-01-01 open lab
        2026-01-01 grant lab 100
        2026-02-01 use lab 80 job=1
        2026-02-01 use lab 70 job=1 partition=gpu take=2
        2026-02-02 has lab granted=100
        2026-02-02 has lab overdraft=70 unit=gpu-hour";
    play(&policy(""), script);
}

#[test]
fn repricing_moves_a_charge_to_the_unit_of_its_new_rate() {
    let script = "2026-01-01 open lab\n2026-01-01 grant lab 100\n2026-02-01 use lab 80 job=1 partition=gpu";
    let mut bank = play(&toml("rates = [{ core = 1 }]"), script);
    bank.set_policy(&policy(""), "2026-01-15");
    let script = "2026-02-02 has lab granted=20
        - reprice 1
        2026-02-02 has lab granted=100
        2026-02-02 has lab overdraft=80 unit=gpu-hour";
    go_on(&mut bank, script);
}

#[test]
fn a_refund_stays_the_same_part_of_a_charge_that_moves_to_another_unit() {
    let script = "2026-01-01 open lab\n2026-02-01 use lab 80 job=1 partition=gpu\n2026-02-02 refund 1 amount=20";
    let mut bank = play(&toml("rates = [{ core = 1 }]"), script);
    bank.set_policy(&toml("rates = [{ core = 0.1, unit = 'node-hour' }]"), "2026-01-15");
    go_on(&mut bank, "- reprice 1\n2026-02-03 has lab\n2026-02-03 has lab overdraft=6 unit=node-hour");
}

#[test]
fn a_new_rate_does_not_hand_grants_to_another_unit() {
    let with = |rate: &str, kind: &str| {
        toml(&format!("rates = [{rate} {{ node = 1, unit = 'x' }}]\n[{kind}]\nopening_grant = 5"))
    };
    let mut bank = play(&with("", "kinds.lab"), "2026-01-01 open lab kind=lab");
    let set = |policy| Command::SetPolicy { policy: Arc::new(policy), from: None, reason: None };
    for rate in ["{ qos = ['a'], core = 1 },", "{ qos = ['a'], core = 1, unit = 'y' },"] {
        bank.refuses(set(with(rate, "kinds.lab")), "the first unit would change from x to");
    }
    bank.take(set(with("{ qos = ['free'] },", "kinds.lab")));
    let free = RunRecord { qos: Some(the("free")), ..row(0, 0, 60, 1) };
    assert_eq!(price(&with("{ qos = ['free'] },", "kinds.lab"), &free, the("2026-03-02"), 60).unwrap().unit, the("x"));
    bank.take(set(with("{ qos = ['a'], core = 1 },", "kinds.lab.units.x")));
}

#[test]
fn a_running_job_holds_its_own_unit() {
    let mut bank = Bank::new(&policy(""), the("2026-03-02T18:30:00Z"));
    bank.report(&on("gpu", running(row(0, 0, 0, 4))));
    bank.report(&RunRecord { job: Some(8), ..running(row(0, 0, 0, 9)) });
    let held = |bank: &Bank| [Unit::SU, the("gpu-hour")].map(|unit| bank.balance_in("lab", unit, None).held);
    assert_eq!(held(&bank), [the("9"), the("4")]);
    bank.report(&on("gpu", row(0, 0, 900, 4)));
    assert_eq!(held(&bank), [the("9"), Su::ZERO]);
}

#[test]
fn a_kind_grants_each_unit_and_each_has_its_price() {
    let terms = "[credit]\ndefault_kind = 'lab'\ncycle_months = 6
        [kinds.lab]\nperiod_grant = 1000
        [kinds.lab.units.gpu-hour]\nperiod_grant = 20\nopening_grant = 5
        [purchase]\nprice_per_su = 0.01
        [units.gpu-hour]\nprice_per_su = 2\nleast_purchase = 10";
    let script = "2026-01-01 open lab
        2026-01-01 purchase lab 100
        2026-01-01 purchase lab 9 unit=gpu-hour ! smallest purchase
        2026-01-01 purchase lab 10 unit=gpu-hour
        2026-07-01 lots lab granted/1000/2027-01-01/- purchased/100/-/1
        2026-07-01 lots lab granted/20/2027-01-01/- granted/5/-/- purchased/10/-/20 unit=gpu-hour";
    play(&policy(terms), script);
}

#[test]
fn transfers_merges_and_closing_reach_every_unit() {
    let script = "2026-01-01 open lab
        2026-01-01 open other
        2026-01-01 grant lab 100
        2026-01-01 grant lab 50 unit=gpu-hour
        2026-02-01 transfer lab other amount=60 unit=gpu-hour ! 50
        2026-02-01 transfer lab other amount=20 unit=gpu-hour
        2026-02-02 has other granted=20 unit=gpu-hour
        2026-02-02 has other
        2026-03-01 merge lab other
        2026-03-02 has other granted=50 unit=gpu-hour
        2026-03-02 has other granted=100
        2026-04-01 close other
        2026-04-02 has other unit=gpu-hour";
    play(&policy(""), script);
}

#[test]
fn a_meter_draws_on_its_own_unit() {
    let script = "2026-01-01 open lab
        2026-01-01 grant lab 100 unit=tb-hour
        2026-01-01 read_meters lab disk 2
        2026-01-03 read_meters lab disk 0
        2026-02-01 has lab granted=52 unit=tb-hour
        2026-02-01 has lab";
    play(&policy("[meters.disk]\nmeasure = 'TB'\nsu_per_hour = '1/2'\nunit = 'tb-hour'"), script);
}

#[test]
fn one_invoice_bills_each_unit_at_its_own_price() {
    let prices = "[finance]\nusage_price_per_su = 0.01\n[units.gpu-hour]\nusage_price_per_su = 2";
    let script = "2026-01-01 open lab
        2026-01-01 grant lab 1000
        2026-01-10 use lab 1500
        2026-01-10 use lab 30 partition=gpu";
    let mut bank = play(&policy(prices), script);
    bank.take(Command::CloseMonth { month: the("2026-01"), overriding: Some(the("no cluster reports")) });
    let bills = invoices(&books(&bank));
    let lines = bills
        .iter()
        .flat_map(|bill| &bill.lines)
        .map(|line| format!("{} {} {}", line.su, line.credit_unit().unwrap(), line.amount));
    assert_eq!((bills.len(), Vec::from_iter(lines)), (1, vec!["500 SU 5.00".into(), "30 gpu-hour 60.00".to_owned()]));
}
