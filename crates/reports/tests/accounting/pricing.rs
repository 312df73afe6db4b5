//! What one run costs.

use hourbook_rules::runs::pricing::{Unpriced, price};
use hourbook_types::{Policy, RunRecord};

use crate::{
    bank::{Bank, hpc3_with, shipped, the, toml},
    reports::{in_state, on, row, with_gpus},
};

pub fn hour(partition: &str, cpus: u32, gpus: u32) -> RunRecord {
    on(partition, with_gpus(gpus, &[], row(0, 0, 3_600, cpus)))
}

pub fn in_qos(qos: &str, run: RunRecord) -> RunRecord {
    RunRecord { qos: Some(the(qos)), ..run }
}

#[track_caller]
pub fn check(policy: &Policy, run: RunRecord, expected: Result<&str, Unpriced>) {
    assert_eq!(
        price(policy, &run, the("2026-03-02"), run.elapsed_seconds).map(|priced| priced.amount),
        expected.map(the)
    );
}

#[test]
fn every_rate_of_hpc3() {
    let hpc3 = shipped("hpc3");
    for partition in ["standard", "highmem", "hugemem", "gpu", "gpu32", "Standard"] {
        check(&hpc3, hour(partition, 16, 0), Ok("16"));
    }
    check(&hpc3, hour("gpu", 2, 1), Ok("34"));
    check(&hpc3, with_gpus(1, &[("v100", 1)], hour("gpu", 2, 1)), Ok("34"));
    check(&hpc3, with_gpus(1, &[("rtx6000", 1)], hour("gpu32", 4, 1)), Ok("68"));
    check(&hpc3, with_gpus(1, &[("l40s", 1)], hour("gpu32", 2, 1)), Ok("34"));
    check(&hpc3, hour("gpu32", 2, 1), Ok("34"));
    check(&hpc3, RunRecord { nodes: Some(2), ..hour("maxmem", 3, 0) }, Ok("80"));
    check(&hpc3, in_qos("high", hour("gpu", 2, 1)), Ok("68"));
    check(&hpc3, row(0, 0, 72 * 3_600, 16), Ok("1152"));
    for partition in ["free", "free-gpu", "free-gpu32"] {
        check(&hpc3, in_qos("high", hour(partition, 4, 1)), Ok("0"));
    }
}

#[test]
fn the_default_rate_fits_every_run() {
    check(&shipped("default"), in_qos("high", hour("anything", 3, 2)), Ok("67"));
    check(&shipped("default"), RunRecord { partition: None, qos: None, gpus: None, ..hour("x", 3, 0) }, Ok("3"));
}

#[test]
fn a_run_is_never_priced_by_a_guess() {
    let hpc3 = shipped("hpc3");
    check(&hpc3, hour("new", 1, 0), Err(Unpriced::NoRate));
    check(&hpc3, RunRecord { partition: None, ..hour("x", 1, 0) }, Err(Unpriced::NoRate));
    check(&hpc3, RunRecord { nodes: None, ..hour("maxmem", 1, 0) }, Err(Unpriced::CountMissing));
    check(&hpc3, hour("standard,free", 1, 0), Err(Unpriced::PartitionsDisagree));
}

#[test]
fn a_price_is_rounded_once_half_to_even() {
    let tiny = toml("rates = [{ core = 0.0018 }]");
    for (cpus, expected) in [(1, "0"), (3, "0.000002"), (5, "0.000002"), (7, "0.000004")] {
        check(&tiny, row(0, 0, 1, cpus), Ok(expected));
    }
    // 1 / 3600 = 0.0002777..., and rounding before the factor would give 0.278.
    check(&shipped("default"), row(0, 0, 1, 1), Ok("0.000278"));
    check(&toml("rates = [{ core = 1, factor = 1000 }]"), row(0, 0, 1, 1), Ok("0.277778"));
}

#[test]
fn a_rate_may_count_memory_or_slurms_billing_and_name_a_qos_or_cluster() {
    let policy =
        toml(r#"rates = [{ qos = ["Debug"] }, { clusters = ["old"], billing = 2 }, { core = 1, memory_gib = 0.25 }]"#);
    check(&policy, in_qos("debug", hour("x", 4, 0)), Ok("0"));
    check(&policy, RunRecord { cluster: the("old"), billing: Some(25), ..hour("x", 4, 0) }, Ok("50"));
    check(&policy, RunRecord { cluster: the("old"), billing: None, ..hour("x", 4, 0) }, Ok("0"));
    check(&policy, RunRecord { memory_mib: Some(1_536), ..hour("x", 4, 0) }, Ok("4.375"));
    check(&policy, RunRecord { gpus: None, memory_mib: None, ..hour("x", 4, 0) }, Err(Unpriced::CountMissing));
}

#[test]
fn every_state_is_charged_unless_the_policy_waives_it() {
    let waiving = toml("waived_states = ['node_fail']\nrates = [{ core = 1 }]");
    for state in ["CANCELLED", "PREEMPTED", "NODE_FAIL", "OUT_OF_MEMORY", "DEADLINE", "NOT_KNOWN_YET"] {
        check(&shipped("hpc3"), in_state(state, hour("standard", 1, 0)), Ok("1"));
        check(&waiving, in_state(state, hour("standard", 1, 0)), Ok(if state == "NODE_FAIL" { "0" } else { "1" }));
    }
}

#[test]
fn runs_before_charging_starts_cost_nothing() {
    check(&toml("charging_starts = 2026-03-03\nrates = [{ core = 1 }]"), hour("x", 1, 0), Ok("0"));
    check(&toml("charging_starts = 2026-03-02\nrates = [{ core = 1 }]"), hour("x", 1, 0), Ok("1"));
}

#[test]
fn the_policy_of_the_day_it_starts_prices_a_run() {
    let mut bank = Bank::new(&shipped("hpc3"), the("2026-04-01T00:00:00Z"));
    bank.set_policy(&hpc3_with("high = 2", "high = 3"), "2026-03-03");
    // Midnight in Los Angeles is 14 hours after these times begin.
    for start in [14 * 3_600 - 1, 14 * 3_600] {
        bank.report(&in_qos("high", row(start, start, start + 3_600, 1)));
    }
    let booked: Vec<_> = bank.runs.iter().map(|run| (run.booked.amount, run.booked.policy)).collect();
    assert_eq!(booked, [(the("2"), 1), (the("3"), 2)]);
}

#[test]
fn the_format_states_rates_by_gpu_type() {
    let phoenix = toml(
        r#"rates = [
            { partitions = ["cpu", "skylake", "skypool", "highmem"], core = 1 },
            { partitions = ["gpu", "volta"], gpu_types = { kepler = 8, volta = 32 } },
            { partitions = ["test", "skytest"], gpu_types = { kepler = 8, volta = 32 }, factor = 3 },
        ]"#,
    );
    let typed = |partition, gpu_type| with_gpus(2, &[(gpu_type, 2)], hour(partition, 8, 0));
    check(&phoenix, hour("skylake", 40, 0), Ok("40"));
    check(&phoenix, typed("gpu", "kepler"), Ok("16"));
    check(&phoenix, in_qos("vxs", typed("volta", "volta")), Ok("64"));
    check(&phoenix, typed("test", "kepler"), Ok("48"));
    check(&phoenix, typed("skytest", "volta"), Ok("192"));
    check(&phoenix, with_gpus(3, &[("kepler", 2), ("volta", 1)], hour("gpu", 8, 0)), Ok("48"));
    check(&phoenix, typed("gpu", "ampere"), Err(Unpriced::NoRate));
    check(&phoenix, with_gpus(3, &[("kepler", 2)], hour("gpu", 8, 0)), Err(Unpriced::NoRate));
}

#[test]
fn the_format_states_node_hours_bundles_and_usage_without_a_price() {
    let nova = toml(r#"rates = [{ partitions = ["scavenger", "free"] }, { node = 1 }]"#);
    check(&nova, RunRecord { nodes: Some(4), ..hour("compute", 256, 0) }, Ok("4"));
    check(&nova, hour("scavenger", 64, 8), Ok("0"));
    check(&toml("rates = [{ gpu = 1 }]"), hour("pbatch", 56, 2), Ok("2"));
    check(&toml("[[rates]]"), hour("any", 56, 2), Ok("0"));
}
