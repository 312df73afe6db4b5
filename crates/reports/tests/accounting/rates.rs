//! The parts of a rate beyond a plain sum.

use hourbook_rules::runs::{
    Status,
    pricing::{Unpriced, arithmetic},
};
use hourbook_types::{RunRecord, Su};

use crate::{
    bank::{Bank, the, toml},
    pricing::{check, hour, in_qos},
    reports::{in_state, row, running, with_gpus},
};

fn with_memory(gib: u64, run: RunRecord) -> RunRecord {
    RunRecord { memory_mib: Some(gib * 1_024), ..run }
}

fn with_tres(name: &str, count: Option<u64>, run: RunRecord) -> RunRecord {
    RunRecord { tres: [(the(name), count)].into(), ..run }
}

#[test]
fn the_largest_term_is_added_to_the_sum() {
    let policy = toml("rates = [{ node = 100, largest = { core = 1, memory_gib = '1/2', gpu = 8 } }]");
    check(&policy, with_memory(4, hour("x", 3, 0)), Ok("103"));
    check(&policy, with_memory(7, hour("x", 3, 0)), Ok("103.5"));
    check(&policy, with_memory(7, hour("x", 3, 1)), Ok("108"));
    check(&policy, RunRecord { gpus: None, memory_mib: None, ..hour("x", 3, 0) }, Err(Unpriced::CountMissing));
    let typed = toml("rates = [{ largest = { core = 1, gpu_types = { a = 4, b = 5 } } }]");
    check(&typed, with_gpus(2, &[("a", 1), ("b", 1)], hour("x", 6, 0)), Ok("9"));
    check(&typed, with_gpus(1, &[("c", 1)], hour("x", 6, 0)), Err(Unpriced::NoRate));
}

#[test]
fn the_hourly_sum_is_rounded_before_the_factors() {
    let policy =
        |way| toml(&format!("rates = [{{ core = '1/3', round = '{way}', factor = 0.5 }}]\nqos_factors.high = 3"));
    for (cpus, up, down) in [(1, "1.5", "0"), (3, "1.5", "1.5"), (4, "3", "1.5"), (6, "3", "3")] {
        check(&policy("up"), in_qos("high", hour("x", cpus, 0)), Ok(up));
        check(&policy("down"), in_qos("high", hour("x", cpus, 0)), Ok(down));
    }
}

#[test]
fn fractions_and_twelve_decimals_are_exact() {
    check(&toml("rates = [{ core = '1/3' }]"), hour("x", 3_000_000, 0), Ok("1000000"));
    check(&toml("rates = [{ core = 0.333333333333 }]"), hour("x", 3_000_000, 0), Ok("999999.999999"));
    check(&toml("rates = [{ core = '1/7', factor = '7/11' }]\nqos_factors.normal = 11"), hour("x", 5, 0), Ok("5"));
    let policy = toml("rates = [{ core = '1/3', gpu = 0.000000000001 }]");
    assert_eq!(toml(&policy.to_toml()), policy);
}

#[test]
fn any_tres_has_a_price_and_one_that_cannot_be_read_leaves_the_run_unpriced() {
    let policy = toml("rates = [{ core = 1, tres = { 'gres/nvme' = 0.006, 'license/Matlab' = 2 } }]");
    check(&policy, hour("x", 4, 0), Ok("4"));
    check(&policy, with_tres("gres/nvme", Some(100), hour("x", 4, 0)), Ok("4.6"));
    check(&policy, with_tres("license/matlab", Some(3), hour("x", 4, 0)), Ok("10"));
    check(&policy, with_tres("gres/fpga", None, hour("x", 4, 0)), Ok("4"));

    let mut bank = Bank::new(&policy, the("2026-04-01T00:00:00Z"));
    bank.report(&with_tres("gres/nvme", None, hour("x", 4, 0)));
    assert_eq!((bank.runs[0].booked.status, bank.runs[0].booked.amount), (Status::Unpriced, Su::ZERO));
    bank.report(&with_tres("gres/nvme", Some(100), hour("x", 4, 0)));
    assert_eq!(Vec::from_iter(bank.runs.iter().map(|run| run.booked.amount)), [the("4.6")]);
}

#[test]
fn a_rate_may_be_for_large_jobs_or_for_some_accounts() {
    let policy =
        toml("rates = [{ accounts = ['M*_g', 'x?'], node = 7 }, { from_nodes = 4, node = 0.5 }, { node = 1 }]");
    let on = |nodes, account| RunRecord { nodes, account: Some(the(account)), ..hour("x", 4, 0) };
    for (nodes, account, expected) in
        [(3, "lab", "3"), (4, "lab", "2"), (1, "m12_g", "7"), (1, "m12_gx", "1"), (1, "x1", "7"), (1, "x12", "1")]
    {
        check(&policy, on(Some(nodes), account), Ok(expected));
    }
    check(&policy, on(None, "lab"), Err(Unpriced::CountMissing));
}

#[test]
fn a_short_run_is_charged_and_held_for_the_least_time() {
    let policy = toml("rates = [{ core = 4, least_minutes = 15 }]\nwaived_states = ['NODE_FAIL']");
    for (seconds, expected) in [(0, "1"), (899, "1"), (900, "1"), (1_800, "2")] {
        check(&policy, row(0, 0, seconds, 1), Ok(expected));
    }
    check(&policy, in_state("NODE_FAIL", row(0, 0, 5, 1)), Ok("0"));
    let sum = arithmetic(&policy, &row(0, 0, 5, 1), the("2026-03-02"), 5);
    assert_eq!(sum, "(1 core × 4) SU/h × 900 s (the least time) / 3600 = 1 SU");

    let mut bank = Bank::new(&policy, the("2026-03-02T18:00:30Z"));
    bank.report(&RunRecord { limit_seconds: Some(60), ..running(row(0, 0, 0, 1)) });
    assert_eq!(bank.balance("lab", None).held, the("1"));
}

#[test]
fn a_resized_job_pays_the_least_time_once_in_any_order() {
    let policy = toml("rates = [{ core = 1, least_minutes = 60 }]");
    let mut parts = [in_state("RESIZING", row(0, 0, 900, 8)), row(900, 900, 1_800, 4)];
    for _ in 0..2 {
        let mut bank = Bank::new(&policy, the("2026-04-01T00:00:00Z"));
        parts.iter().for_each(|part| _ = bank.report(part));
        // A quarter of an hour on 8 cores, and the rest of the hour on 4.
        assert_eq!(bank.posted("centre:used"), the("5"));
        parts.reverse();
    }
}

#[test]
fn a_run_is_not_free_because_its_gpus_are_unknown() {
    let policy = toml("rates = [{ partitions = ['free'] }, { partitions = ['typed'], gpu_types.a = 1 }, { gpu = 1 }]");
    let unknown = |partition| RunRecord { gpus: None, ..hour(partition, 4, 0) };
    check(&policy, unknown("x"), Err(Unpriced::CountMissing));
    check(&policy, unknown("typed"), Err(Unpriced::CountMissing));
    check(&policy, unknown("free"), Ok("0"));
    check(&policy, hour("x", 4, 0), Ok("0"));
}
