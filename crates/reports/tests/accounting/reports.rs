//! Reports as the feeds give them, and a check of the runs they come to in every order of arrival.

use hourbook_rules::{
    Decision,
    runs::{Run, Status},
};
use hourbook_types::{Feed, Instant, Policy, RunRecord, Su};

use crate::bank::{Bank, the};

/// Times in these tests count seconds from here.
pub fn at(seconds: i64) -> Instant {
    the::<Instant>("2026-03-02T18:00:00Z").plus_seconds(seconds)
}

pub fn row(submit: i64, start: i64, end: i64, cpus: u32) -> RunRecord {
    RunRecord {
        feed: Feed::Sacct,
        cluster: the("hpc"),
        job: Some(7),
        shown: None,
        submit: at(submit),
        other_submit: None,
        start: at(start),
        end: Some(at(end)),
        elapsed_seconds: (end - start).max(0) as u32,
        limit_seconds: Some(3_600),
        state: Some(the("COMPLETED")),
        account: Some(the("lab")),
        user: Some(the("ada")),
        partition: Some(the("standard")),
        qos: Some(the("normal")),
        cpus,
        nodes: Some(1),
        gpus: Some(0),
        gpu_types: [].into(),
        memory_mib: Some(1_024),
        billing: Some(cpus.into()),
        node_list: None,
        seen_at: None,
        tres: Default::default(),
        earlier_seconds: None,
        cpu_used: None,
        mib_used: None,
    }
}

pub fn message(submit: i64, start: i64, end: i64, cpus: u32) -> RunRecord {
    RunRecord { feed: Feed::Message, ..row(submit, start, end, cpus) }
}

pub fn running(report: RunRecord) -> RunRecord {
    RunRecord { end: None, elapsed_seconds: 0, state: None, ..report }
}

pub fn started(submit: i64, start: i64, cpus: u32) -> RunRecord {
    running(message(submit, start, start, cpus))
}

pub fn in_state(state: &str, report: RunRecord) -> RunRecord {
    RunRecord { state: Some(the(state)), ..report }
}

pub fn lasting(elapsed_seconds: u32, report: RunRecord) -> RunRecord {
    RunRecord { elapsed_seconds, ..report }
}

/// As it is read in the hour that repeats: under the earlier instant.
pub fn ambiguous(row: RunRecord) -> RunRecord {
    RunRecord { other_submit: Some(row.submit.plus_seconds(3_600)), ..row }
}

pub fn on(partition: &str, report: RunRecord) -> RunRecord {
    RunRecord { partition: Some(the(partition)), ..report }
}

pub fn with_gpus(gpus: u32, types: &[(&str, u32)], report: RunRecord) -> RunRecord {
    RunRecord { gpus: Some(gpus), gpu_types: types.iter().map(|(name, count)| (the(name), *count)).collect(), ..report }
}

/// One SU for each CPU-second, so that charges can be read off the times.
pub fn by_the_second() -> Bank {
    let rates = r#"rates = [
        { partitions = ["standard", "long"], core = 3600, gpu = 36000, gpu_types = { a100 = 360000 } },
        { partitions = ["dear"], core = 7200 },
    ]
    qos_factors = { high = 2 }"#;
    Bank::new(&Policy::from_toml(rates).unwrap(), at(10_000))
}

/// Each run as `start..end x cpus = charge`, or with its status in place of a charge; earliest first.
pub fn summary(bank: &Bank) -> Vec<String> {
    let mut runs: Vec<&Run> = bank.runs.iter().collect();
    runs.sort_by_key(|run| (run.facts.start, run.facts.end, run.facts.cpus));
    let line = |Run { facts, booked }: &Run| match (booked.status, facts.end) {
        (Status::Charged, Some(end)) => {
            format!("{}..{} x{} = {}", facts.start - at(0), end - at(0), facts.cpus, booked.amount)
        }
        (status, _) => format!("x{} {status}", facts.cpus),
    };
    runs.into_iter().map(line).collect()
}

/// In every order, the reports give these runs and post their charges, and a second delivery appends nothing.
#[track_caller]
pub fn check(reports: &[RunRecord], expected: &[&str]) {
    let mut unseen = vec![(by_the_second(), Vec::new())];
    while let Some((mut bank, order)) = unseen.pop() {
        for next in (0..reports.len()).filter(|next| !order.contains(next)) {
            let mut bank = bank.clone();
            bank.report(&reports[next]);
            unseen.push((bank, [&order[..], &[next]].concat()));
        }
        if order.len() == reports.len() {
            assert_eq!(summary(&bank), expected, "in the order {order:?}");
            let charged = bank.runs.iter().filter(|run| run.booked.status == Status::Charged);
            assert_eq!(bank.posted("centre:used"), charged.map(|run| run.booked.amount).sum::<Su>());
            for report in reports {
                assert!(!matches!(bank.report(report), Decision::Append(_)), "after the order {order:?}");
            }
        }
    }
}
