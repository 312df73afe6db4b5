//! At every stated limit the arithmetic holds, and just past it the input is refused.

use hourbook_reports::usage::{Measures, spread};
use hourbook_rules::{
    Command, Grant, Nodes, Purchase,
    runs::pricing::{Unpriced, price},
};
use hourbook_types::{Instant, MAX_RUN_SECONDS, MAX_UNITS, Policy, RunRecord, Su};

use crate::{
    bank::{Bank, hpc3_with, shipped, the},
    reports::{at, lasting, row, running, with_gpus},
};

#[test]
fn the_largest_and_longest_runs_are_booked_exactly() {
    for (report, cpu_seconds, charge) in [
        (row(0, 0, 100_000, MAX_UNITS), 10_000_000_000_000, "2777777777.777778"),
        (row(0, 0, MAX_RUN_SECONDS, 63_000), 9_961_056_000_000, "2766960000"),
    ] {
        let mut bank = Bank::new(&shipped("hpc3"), at(MAX_RUN_SECONDS));
        bank.report(&RunRecord { memory_mib: Some(u64::MAX), billing: Some(u64::MAX), ..report });
        let mut total = Measures::default();
        spread(&bank.state.calendar, &bank.runs[0].facts, &bank.runs[0].booked)
            .iter()
            .for_each(|piece| total += &piece.2);
        assert_eq!((total.runs, total.cpu_seconds, total.charged), (1, cpu_seconds, the(charge)));
    }
}

#[test]
fn a_report_past_a_limit_is_refused() {
    let mut bank = Bank::new(&shipped("default"), at(200_000));
    let many_types = (0..65).map(|number| (the(&format!("t{number}")), 1)).collect();
    for (report, words) in [
        (row(0, 0, 1, MAX_UNITS + 1), "over 10^8"),
        (row(0, 0, 100_001, MAX_UNITS), "over 10^13"),
        (with_gpus(u32::MAX, &[], row(0, 0, 1, 1)), "over 10^8"),
        (RunRecord { gpus: Some(65), gpu_types: many_types, ..row(0, 0, 1, 1) }, "over 64 GPU types"),
        (with_gpus(1, &[("a", u32::MAX), ("b", u32::MAX)], row(0, 0, 1, 1)), "add up to more"),
        (row(0, -MAX_RUN_SECONDS, 1, 1), "over five years"),
        (lasting(u32::MAX, row(0, 0, 1, 1)), "over five years"),
        (row(0, 0, 203_601, 1), "over an hour ahead"),
        (RunRecord { job: None, ..row(0, 0, 1, 1) }, "no job id"),
    ] {
        bank.refuses(Command::report(report), words);
    }
    bank.take(Command::report(row(0, 0, 203_600, 1)));
}

#[test]
fn a_price_past_the_largest_amount_leaves_the_run_unpriced() {
    let priced = |policy: &str, run: &RunRecord, seconds| {
        price(
            &Policy::from_toml(&policy.replace("MOST", "'999999999999.999999'")).unwrap(),
            run,
            the("2026-03-02"),
            seconds,
        )
        .map(|priced| priced.amount)
    };
    assert_eq!(priced("rates = [{ core = 1000000000000 }]", &row(0, 0, 1, 1), 3_600), Ok(Su::MAX));
    assert_eq!(priced("rates = [{ core = 1000000000000 }]", &row(0, 0, 1, 1), 3_601), Err(Unpriced::TooDear));
    let all = "rates = [{ core = MOST, gpu = MOST, node = MOST, memory_gib = MOST, billing = MOST, factor = MOST }]
        qos_factors = { normal = MOST }";
    let huge = RunRecord { memory_mib: Some(u64::MAX), billing: Some(u64::MAX), ..row(0, 0, 1, MAX_UNITS) };
    assert_eq!(priced(all, &huge, u32::MAX), Err(Unpriced::TooDear));
    // 10^12 x 10^8 x 10^-6 x 10^-6 an hour.
    let shrunk = "rates = [{ core = 1000000000000, factor = 0.000001 }]\nqos_factors = { normal = 0.000001 }";
    assert_eq!(priced(shrunk, &huge, 36_000_000), Ok(Su::MAX));
}

#[test]
fn the_largest_deposits_add_up_to_the_last_decimal() {
    let mut bank = Bank::new(&shipped("hpc3"), at(0));
    bank.open("lab", "2026-01-30");
    for _ in 0..100 {
        bank.take(Command::Grant(the("lab"), Grant { amount: the("999999999999.999999"), ..Grant::default() }));
    }
    bank.take(Command::Purchase(the("lab"), Purchase { amount: Su::MAX, ..Purchase::default() }));
    assert_eq!(bank.balance("lab", None).balance, the("101000000099999.9999"));
    bank.set_policy(&hpc3_with("price_per_su = 0.01", "price_per_su = 1000000000000"), "2026-03-01");
    bank.refuses(Command::Purchase(the("lab"), Purchase { amount: Su::MAX, ..Purchase::default() }), "buy less");
}

#[test]
fn hardware_is_bounded_even_when_a_later_policy_pays_more_for_it() {
    let mut bank = Bank::new(&shipped("hpc3"), at(0));
    bank.open("lab", "2026-01-30");
    let add = |nodes, cores_per_node, gpus_per_node| {
        Command::AddHardware(the("lab"), Box::new(Nodes { nodes, cores_per_node, gpus_per_node, ..Nodes::default() }))
    };
    bank.refuses(add(0, 1, 0), "nodes: give from 1");
    bank.refuses(add(2, u32::MAX, 0), "cores_per_node: give from 1");
    bank.refuses(add(MAX_UNITS, 1, 1), "over 10^12 SU a year");
    bank.take(add(MAX_UNITS, 1, 0));
    bank.set_policy(&hpc3_with("[conversion]\ncore = 1", "[conversion]\ncore = 1000000000000"), "2026-07-30");
    assert_eq!(bank.balance("lab", Some("2026-07-30")).converted, Su::MAX);
}

#[test]
fn both_ends_of_the_calendar_are_within_reach() {
    for (now, day) in [(Instant::EPOCH, "1970-01-01"), (the("2199-12-31T00:00:00Z"), "2199-12-30")] {
        let mut bank = Bank::new(&shipped("hpc3"), now);
        bank.open("lab", day);
        bank.take(Command::Purchase(the("lab"), Purchase { amount: the("10000"), ..Purchase::default() }));
        let report = RunRecord { submit: now, start: now, end: Some(now), ..row(0, 0, 3_600, 1) };
        bank.report(&RunRecord { limit_seconds: Some(u32::MAX), ..running(report.clone()) });
        bank.report(&report);
        bank.settle("lab");
        assert_eq!([bank.posted("account:lab"), bank.balance("lab", None).balance], [the("109999"); 2]);
        assert_eq!(bank.balance("lab", Some("2199-12-31")).purchased, Su::ZERO);
    }
}
