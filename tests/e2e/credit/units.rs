//! An account with credit in two units, in every command that takes or shows credit.

use serde_json::{Value, json};

use crate::harness::{Job, Ledger, has};

pub const POLICY: &str = "[[rates]]\npartitions = ['gpu']\nunit = 'gpu-hour'\ncore = '1/4'\n[[rates]]\ncore = 1
[credit]\ncycle_months = 3\ncycle_starts = '01-01'
[purchase]\nprice_per_su = 0.01\n[units.gpu-hour]\nprice_per_su = 2\n";

/// Kelp is left with 900 SU and 45 gpu-hour, and reef with 5 gpu-hour.
pub fn two_units() -> Ledger {
    let ledger = Ledger::unmade();
    ledger.write("policy.toml", POLICY);
    ledger.run("init --policy policy.toml").exits(0);
    for line in [
        "account open kelp --at 2025-01-01",
        "account open reef --at 2025-01-01",
        "grant kelp 1000 --at 2025-01-01",
        "purchase kelp 60 --unit GPU-hour --at 2025-01-02",
        "transfer kelp reef 5 --unit gpu-hour --at 2025-01-20 --reason loan",
    ] {
        ledger.json(line);
    }
    let on_gpus = Job { partition: "gpu", ..Job::hour(2, "kelp", "2025-01-11", 40) };
    ledger.import_rows(&[Job::hour(1, "kelp", "2025-01-10", 100).row(), on_gpus.row()]);
    ledger
}

fn picked(items: &[Value], fields: &[&str]) -> Value {
    items.iter().map(|item| Value::from_iter(fields.iter().map(|field| item[*field].clone()))).collect()
}

#[test]
fn balances_usage_and_statements_keep_units_apart() {
    let ledger = two_units();
    let balance = ledger.json("balance kelp");
    has(&balance, json!({ "balance": "900" }));
    has(&balance["other_units"][0], json!({ "unit": "gpu-hour", "balance": "45" }));
    let listed = picked(&ledger.items("balance --unit gpu-hour"), &["account", "balance"]);
    assert_eq!(listed, json!([["kelp", "45"], ["reef", "5"]]));
    ledger.run("balance kelp --unit gpu").exits(1).says("[SU, gpu-hour]");

    has(&ledger.items("usage")[0], json!({ "charged": "100" }));
    has(&ledger.items("usage --unit gpu-hour")[0], json!({ "charged": "10" }));
    ledger.run("explain 2").says("(40 core × 0.25) gpu-hour/h × 3600 s / 3600 = 10 gpu-hour");

    let statement = ledger.json("statement kelp --month 2025-01");
    has(&statement, json!({ "closing": "900" }));
    has(&statement["other_units"][0], json!({ "unit": "gpu-hour", "closing": "45" }));
    ledger.run("statement kelp --month 2025-01 --pdf kelp.pdf").exits(0);
    ledger.assert_audit_passes();
}

#[test]
fn a_unit_has_its_own_price_in_costs_and_exports() {
    let ledger = two_units();
    has(
        &ledger.items("finance costs --from 2025-01-01 --unit gpu-hour")[0],
        json!({ "cost": "20.00", "purchased_su": "10" }),
    );
    ledger.run("export --format hledger").exits(0).says("account:kelp  -10 GPU_HOUR").says("account:kelp  -100 SU");
    ledger.run("export --format csv").exits(0).says(",unit\n").says(",gpu-hour\n");
}

#[test]
fn a_new_rate_is_simulated_and_repriced_in_its_unit() {
    let ledger = two_units();
    ledger.write("dear.toml", POLICY.replace("'1/4'", "'1/2'\nleast_minutes = 120"));
    let simulated = ledger.items("simulate dear.toml --from 2025-01-01 --unit gpu-hour");
    has(&simulated[0], json!({ "charged_before": "10", "charged_after": "40" }));
    ledger.json("policy set dear.toml --from 2025-01-01");
    ledger.run("reprice --from 2025-01-01 --reason dearer").exits(0).says("30.00 gpu-hour");
    has(&ledger.json("balance kelp --unit gpu-hour"), json!({ "balance": "15" }));
    has(&ledger.json("balance kelp"), json!({ "balance": "900" }));
    ledger.assert_audit_passes();
}

#[test]
fn an_award_is_previewed_granted_and_extended() {
    let ledger = two_units();
    let award = "grant reef 7 --unit gpu-hour --each-period --at 2025-01-01 --until 2025-07-01";
    let before = ledger.journal();
    ledger.json(&format!("{award} --dry-run"));
    assert_eq!(ledger.journal(), before);
    ledger.json(award);
    let granted = |day: &str| ledger.json(&format!("balance reef --unit gpu-hour --at {day}"))["granted"].clone();
    assert_eq!(["2025-06-30", "2025-07-01"].map(granted), ["7", "0"]);

    let extend = "extend reef --unit gpu-hour --until 2025-11-01 --reason late";
    let before = ledger.journal();
    ledger.run(&format!("{extend} --dry-run")).exits(0).says("2025-11-01");
    assert_eq!(ledger.journal(), before);
    ledger.json(extend);
    assert_eq!(["2025-07-01", "2025-10-31", "2025-11-01"].map(granted), ["7", "7", "0"]);
    ledger.run("extend kelp --until 2030-01-01").exits(1).says("no granted SU that lapse");
    ledger.assert_audit_passes();
}

#[test]
fn a_policy_that_drops_a_unit_says_whose_credit_is_stranded() {
    let ledger = two_units();
    ledger.write("plain.toml", "[[rates]]\ncore = 1\n");
    ledger.run("policy set plain.toml").exits(0).says("gpu-hour");
    has(&ledger.json("balance kelp --unit gpu-hour"), json!({ "balance": "45" }));
}

#[test]
fn a_count_that_cannot_be_read_is_never_free() {
    let ledger = Ledger::unmade();
    ledger.write("policy.toml", "[[rates]]\ntres = { 'gres/nvme' = 1, 'license/matlab' = 5 }\n");
    ledger.run("init --policy policy.toml").exits(0);
    let holding = |id, tres| Job::hour(id, "kelp", "2025-01-10", 1).row() + tres;
    let rows = [holding(1, ",gres/nvme=lots"), holding(2, ",gres/nvme=2K,license/matlab=2")];
    has(&ledger.import_rows(&rows), json!({ "unpriced": 1, "charged": 1, "rejected": 0 }));
    ledger.run("jobs --status unpriced").exits(0).says("a TRES whose count could not be read");
    has(&ledger.items("usage")[0], json!({ "charged": "2058" }));
}
