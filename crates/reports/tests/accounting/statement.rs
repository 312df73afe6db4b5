//! One account's history, written as a statement. Each line is a day, a word and its figures:
//!
//! - `open [KIND]`, `grant SU [EXPIRES]`, `purchase SU`, `hardware CORES GPUS` and `use SU` happen on that day;
//! - `has FIELD=VALUE...` is the balance as that day begins. A kind of credit or overdraft that is left out is 0.

use hourbook_rules::{Command, Grant, Nodes, Opening, Purchase};
use hourbook_types::{Day, Policy, RunRecord, Su};

use crate::{
    bank::{Bank, the},
    reports::row,
};

/// A run on `lab` that starts at noon and costs `amount`, which has two decimals at most.
pub fn costing(bank: &Bank, job: u32, day: Day, amount: &str) -> RunRecord {
    let start = bank.state.calendar.start_of(day).plus_seconds(12 * 3_600);
    let cpus = (the::<Su>(amount).approximate() * 100.0).round() as u32;
    RunRecord { job: Some(job), submit: start, start, end: Some(start.plus_seconds(36)), ..row(0, 0, 36, cpus) }
}

fn command(bank: &Bank, job: u32, line: &[&str]) -> Command {
    let (lab, at) = (the("lab"), Some(the(line[0])));
    match line[1..] {
        ["open", ..] => {
            Command::OpenAccount(lab, Opening { at, kind: line.get(2).copied().map(the), ..Opening::default() })
        }
        ["grant", amount, ..] => Command::Grant(
            lab,
            Grant { amount: the(amount), at, expires: line.get(3).copied().map(the), ..Grant::default() },
        ),
        ["purchase", amount] => Command::Purchase(lab, Purchase { amount: the(amount), at, ..Purchase::default() }),
        ["hardware", cores, gpus] => Command::AddHardware(
            lab,
            Box::new(Nodes { nodes: 1, cores_per_node: the(cores), gpus_per_node: the(gpus), at, ..Nodes::default() }),
        ),
        ["use", amount] => Command::report(costing(bank, job, the(line[0]), amount)),
        _ => panic!("cannot read {line:?}"),
    }
}

/// Checks it as written, and again with everything after the first line arriving backwards. Each step is settled.
#[track_caller]
pub fn check(policy: &Policy, statement: &str) {
    let lines = statement.trim().lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let (balances, mut events): (Vec<_>, Vec<_>) = lines.partition(|line| line[1] == "has");
    assert!(!balances.is_empty());
    for _ in 0..2 {
        let mut bank = Bank::new(policy, the("2034-01-01T20:00:00Z"));
        for (job, event) in (1..).zip(&events) {
            bank.take(command(&bank, job, event));
            bank.settle("lab");
            assert_eq!(bank.posted("account:lab"), bank.balance("lab", None).balance, "after {event:?}");
        }
        for line in &balances {
            let balance = bank.balance("lab", Some(line[0]));
            let given = |field: &str| line[2..].iter().find_map(|pair| pair.strip_prefix(field)?.strip_prefix('='));
            let expected =
                ["granted", "converted", "purchased", "overdraft"].map(|field| the::<Su>(given(field).unwrap_or("0")));
            assert_eq!(
                [balance.granted, balance.converted, balance.purchased, balance.overdraft],
                expected,
                "{line:?}"
            );
            assert_eq!(balance.balance, expected[0] + expected[1] + expected[2] - expected[3], "{line:?}");
            if let Some(day) = given("until") {
                assert_eq!(balance.period.map(|period| period.ends), Some(the(day)), "{line:?}");
            }
        }
        events[1..].reverse();
    }
}
