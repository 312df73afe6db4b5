//! The policy file.

use std::sync::Arc;

use hourbook_rules::{Command, Decision};
use hourbook_types::{
    Policy,
    policy::{MAX_POLICY_BYTES, PRESETS, preset},
};

use crate::bank::{Bank, shipped, the};

/// `hpc3` with one slip is refused with all these words.
#[track_caller]
fn check(right: &str, wrong: &str, words: &[&str]) {
    let text = preset("hpc3").unwrap();
    assert!(text.contains(right), "the preset has no {right}");
    let error = Policy::from_toml(&text.replacen(right, wrong, 1)).unwrap_err().to_string();
    assert!(words.iter().all(|word| error.contains(word)), "{error}");
}

#[test]
fn each_preset_survives_being_written_out() {
    for (name, _) in PRESETS {
        assert_eq!(Policy::from_toml(&shipped(name).to_toml()), Ok(shipped(name)));
    }
    assert_eq!(["default", "hpc3"].map(|name| shipped(name).timezone.to_string()), ["UTC", "America/Los_Angeles"]);
}

#[test]
fn a_misspelt_field_or_value_is_shown_on_its_line() {
    check("node = 40", "nodes = 40", &["line ", "nodes", "expected one of"]);
    check("node = 40", "node = -40", &["node = -40", "a number from 0 to 10^12"]);
    check("node = 40", "node = 0.0000000000001", &["node = ", "12 decimals"]);
    check("node = 40", "node = '1/0'", &["line ", "node = '1/0'", "zero"]);
    check("node = 40", "node = nan", &["node = nan", "write digits"]);
    check("node = 40", "node = 99999999999.000001", &["node = ", "in quotes"]);
    check("least = 10000", "least = '10,000'", &["least = ", "no separators"]);
    check("America/Los_Angeles", "PST", &["timezone = ", "IANA name"]);
    check("\"USD\"", "\"$\"", &["currency = ", "three letters"]);
    check("\"prorated\"", "\"half\"", &["part_period = ", "whole"]);
    check("[holds]", "[holds", &["line ", "[holds"]);
}

#[test]
fn wrong_rates() {
    check(r#"["gpu32"]"#, r#"["gpu"]"#, &["rates, number 3", "number 2 fits all its runs"]);
    check(r#"["gpu32"]"#, r#"["GPU"]"#, &["rates, number 3", "can never apply"]);
    check(r#"partitions = ["gpu"]"#, "", &["rates, number 3", "put it first"]);
    check(r#"["gpu32"]"#, r#"["gpu32,gpu64"]"#, &["rates, number 3", "each partition on its own"]);
    check("hours_without_limit = 336", "hours_without_limit = 0", &["holds.hours_without_limit", "from 1 to"]);
    check("hours_without_limit = 336", "grace_hours = 99999", &["holds.grace_hours", "from 1 to 43800"]);
    assert!(Policy::from_toml("").unwrap_err().to_string().starts_with("rates: give 1 to 1,000"));
    assert!(Policy::from_toml(&" ".repeat(MAX_POLICY_BYTES + 1)).unwrap_err().to_string().contains("1 MiB"));
}

#[test]
fn wrong_credit() {
    check(r#""granted", "purchased""#, r#""granted", "granted""#, &["credit.spending_order", "once each"]);
    check("cycle_months = 6", "cycle_months = 0", &["credit.cycle_months", "from 1 to 1200"]);
    check("cycle_months = 6", "", &["credit.manual_grants_lapse", "needs credit.cycle_months"]);
    check("cycle_months = 6\nmanual_grants_lapse = true", "", &["kinds.gpu", "needs credit.cycle_months"]);
    check(r#"default_kind = "lab""#, r#"default_kind = "group""#, &["credit.default_kind", "name one of"]);
    check("opening_grant = 1000", "opening_grant = 0", &["kinds.personal.opening_grant", "more than 0"]);
    check("period_grant = 32000", "period_grant = -1", &["kinds.gpu.period_grant", "more than 0"]);
    check("least_purchase = 8000", "least_purchase = 0", &["kinds.gpu.least_purchase", "leave it out"]);
    check("[kinds.lab.bins]", "[kinds.lab]\nperiod_grant = 1\n[kinds.lab.bins]", &["kinds.lab", "not both"]);
    check("least = 10000", "least = 1000000000001", &["purchase.least", "at most 10^12"]);
    check("after_months = 18", "after_months = 0", &["purchase.forfeited_after_months", "from 1 to"]);
    check("[purchase]", "[fairshare]\ndampening = 0\n[purchase]", &["fairshare.dampening", "more than 0"]);
}

#[test]
fn wrong_bins() {
    check("12500, 25000", "25000, 12500", &["kinds.lab.bins.amounts", "from the lowest up"]);
    check("12500, 25000", "0, 25000", &["kinds.lab.bins.amounts", "more than 0"]);
    check("first = 100000", "first = 90000", &["kinds.lab.bins.first", "one of the amounts"]);
    check("{ move = -2 },", "", &["kinds.lab.bins.steps", "the last step"]);
    check("under_su = 100, ", "", &["kinds.lab.bins.steps", "and only it"]);
    check("over_percent = 85", "over_percent = 10001", &["kinds.lab.bins.steps", "from 0 to 10000"]);
}

#[test]
fn wrong_conversion() {
    check("availability = 0.95", "availability = 95", &["conversion.availability", "such as 0.95"]);
    check("hours_a_year = 8760", "hours_a_year = 87600", &["conversion.hours_a_year", "to 8784"]);
    check("warranty_years = 5", "warranty_years = 0", &["hardware.warranty_years", "from 1 to 50"]);
    check("after_warranty = 1", "after_warranty = 51", &["conversion.years_after_warranty", "from 0 to 50"]);
    check("every_months = 6", "every_months = 0", &["conversion.every_months", "from 1 to"]);
    check("every_months = 6", "", &["missing field", "every_months"]);
}

#[test]
fn a_new_policy_must_be_sound_keep_the_kinds_in_use_and_differ() {
    let mut bank = Bank::new(&shipped("hpc3"), the("2026-02-01T20:00:00Z"));
    bank.open("lab", "2026-01-30");
    let set = |policy| Command::SetPolicy { policy: Arc::new(policy), from: None, reason: None };
    bank.refuses(set(Policy::default()), "the policy is wrong: rates");
    bank.refuses(set(Policy::from_toml("[[rates]]").unwrap()), "keep a [kinds.lab] table");
    assert_eq!(bank.ask(set(shipped("hpc3"))), Ok(Decision::Nothing));
}

#[test]
fn a_contradiction_is_named_by_its_line() {
    let rates = "[[rates]]\npartitions = ['gpu']\nunit = 'gpu-hour'\ngpu = 1\n[[rates]]\ncore = 1\n";
    for (more, line, words) in [
        ("[[rates]]\nfrom_nodes = 8\nnode = 1", 7, "number 2 fits all its runs"),
        ("[units.gpu-hours]\nprice_per_su = 1", 7, "gpu-hours is an unknown unit"),
        ("[units.gpu-hour]\n[units.GPU_HOUR]", 8, "are one name"),
        ("[kinds.lab]\nopening_grant = 1\n[kinds.lab.units.tb]\nopening_grant = 1", 9, "[SU, gpu-hour]"),
        ("[kinds.lab.units.gpu-hour]\ncycle_months = 3", 7, "the same for every unit"),
        ("[purchase]\nprice_per_su = 1\n[units.su]\nprice_per_su = 2", 9, "say it once"),
        ("[meters.disk]\nmeasure = 'TB'\nprice_per_month = 1\nunit = 'tb'", 10, "draws on no credit"),
        ("[credit]\n\ncycle_starts = '06-01'", 9, "give cycle_months too"),
        ("[credit]\ncycle_months = 5\ncycle_starts = '06-01'", 8, "1, 2, 3, 4, 6 or 12"),
        ("[credit]\ncycle_months = 12\ncycle_starts = '02-29'", 9, "a day that every year has"),
        ("[kinds.lab]\ncycle_months = 3\nuntil_used_percent = 0", 9, "above 0"),
        (
            "[credit]\ncycle_months = 3\ncuts = [\n{ after_months = 3, under_percent = 1, cut_percent = 1 }]",
            10,
            "within",
        ),
        (
            "[credit]\ncycle_months = 3\ncuts = [{ after_months = 1, under_percent = 20, cut_percent = 1 },\n\
             { after_months = 1, under_percent = 10, cut_percent = 2 }]",
            10,
            "put it first",
        ),
    ] {
        let error = Policy::from_toml(&format!("{rates}{more}")).unwrap_err().to_string();
        assert!(error.contains(&format!("line {line}")) && error.contains(words), "{more}: {error}");
    }
}

#[test]
fn a_rate_that_could_never_charge_is_refused() {
    for (rates, words) in [
        ("{ tres = { cpu = 1 } }", "write `core`"),
        ("{ tres = { nvme = 1 } }", "such as \"gres/nvme\""),
        ("{ largest = { tres = { 'gres/gpu:a100' = 1 } } }", "write `gpu_types`"),
        ("{ tres = { energy = 1 } }", "no rate can price it"),
        ("{ largest = {} }", "give its terms"),
        ("{ accounts = ['m[0-9]*'] }", "with * for any letters"),
        ("{ accounts = ['m*'] }, { accounts = ['m1?_g'] }", "can never apply"),
        ("{ partitions = ['a'] }, { partitions = ['b'] }, { partitions = ['b', 'a'] }", "numbers 1, 2 fit all"),
        ("{ gpu_types = { a = 1, b = 1 } }, { gpu_types.a = 2 }", "can never apply"),
        ("{ tres = { 'gres/NVME' = 1, 'gres/nvme' = 2 } }", "are one name"),
        ("{ from_nodes = 2 }, { from_nodes = 4 }", "can never apply"),
    ] {
        let error = Policy::from_toml(&format!("rates = [{rates}]")).unwrap_err().to_string();
        assert!(error.contains("line 1") && error.contains(words), "{rates}: {error}");
    }
    for rates in ["{ from_nodes = 4 }, { from_nodes = 2 }", "{ accounts = ['m?'] }, { accounts = ['m*'] }"] {
        assert!(Policy::from_toml(&format!("rates = [{rates}]")).is_ok(), "{rates}");
    }
}
