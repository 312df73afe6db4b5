//! The outlook, simulations, differences between policies, and a charge's arithmetic.

use std::sync::Arc;

use hourbook_reports::{
    outlook::{NextReallocation, Outlook, outlook},
    simulation::Simulation,
};
use hourbook_rules::{credit::fold::Horizon, runs::pricing::arithmetic};
use hourbook_types::{RunRecord, Su, Unit};

use crate::{
    bank::{shipped, the},
    reports::{on, row, with_gpus},
    script::play,
};

fn outlook_on(day: &str, script: &str) -> Outlook {
    let bank = play(&shipped("hpc3"), script);
    let (account, period) = (bank.state.account(&the("lab")).unwrap(), bank.balance("lab", Some(day)).period);
    outlook(account, &bank.state.policies, Unit::SU, Horizon::StartOf(the(day)), period.as_ref(), Su::ZERO)
}

#[test]
fn the_outlook_names_the_next_bin_and_the_use_that_keeps_the_present_one() {
    // From 30 June, 30 days are left at the pace of the 30 before.
    for (used, heading_for, at_this_pace, use_to_keep) in [
        ("60", "12500", "50000", "49940"),
        ("15000", "50000", "75000", "35000"),
        ("30000", "75000", "100000", "20000"),
        ("60000", "100000", "100000", "0"),
    ] {
        let script = format!("2026-01-30 open lab\n 2026-05-31 use lab {used}\n 2026-07-01 use lab 9999");
        let [heading_for, at_this_pace, use_to_keep] = [heading_for, at_this_pace, use_to_keep].map(the);
        let next =
            NextReallocation { day: the("2026-07-30"), heading_for, at_this_pace, use_to_keep: Some(use_to_keep) };
        assert_eq!(outlook_on("2026-06-30", &script).next_reallocation, Some(next), "{used}");
    }
}

#[test]
fn credit_runs_out_on_the_first_day_that_it_does_not_cover() {
    // 700 SU at 10 a day last through 9 May.
    for (runs, pace, runs_out) in [
        ("2026-02-01 use lab 300", "10", Some("2026-05-10")),
        ("2026-02-01 use lab 300\n 2026-04-01 grant lab 500 expires=2026-04-11", "10", Some("2026-05-20")),
        ("2026-01-29 use lab 300", "0", None),
        ("2026-01-29 use lab 1001", "0", Some("2026-03-01")),
    ] {
        let found = outlook_on("2026-03-01", &format!("2026-01-01 open lab kind=personal\n {runs}"));
        assert_eq!(
            found,
            Outlook {
                next_reallocation: None,
                pace: the(pace),
                pace_days: None,
                runs_out: runs_out.map(the),
                next_cut: None
            },
            "{runs}"
        );
    }
}

#[test]
fn a_simulation_compares_charges_grants_and_overdraft() {
    let bank = play(
        &shipped("hpc3"),
        "2026-01-30 open lab
         2026-01-30 open ada kind=personal
         2026-02-01 use ada 100
         2026-03-01 use ada 600
         2026-03-01 use lab 30000
         2026-03-01 use lab 5 partition=novel
         - rename ada bo",
    );
    let (mut policy, days) = (shipped("hpc3"), the("2026-03-01")..the("2026-08-01"));
    policy.rates[0].core = the("2");
    let mut simulation = Simulation::new(Arc::new(bank.state.clone()), policy, days.clone());
    bank.runs.iter().filter(|run| days.contains(&run.booked.day)).for_each(|run| simulation.reprice(run));
    let found = simulation.compare().into_iter().map(|c| {
        let figures = [c.charged_before, c.charged_after, c.granted_before, c.granted_after, c.overdraft_after];
        format!("{} {}", c.account, figures.map(|figure: Su| figure.to_string()).join(" "))
    });
    assert_eq!(Vec::from_iter(found), ["bo 600 1200 0 0 300", "lab 30000 60000 75000 100000 0"]);
    assert_eq!((simulation.runs, simulation.unpriced_runs), (3, 1));
}

#[test]
fn a_refunded_run_costs_nothing_under_a_simulated_policy_either() {
    let bank = play(&shipped("default"), "2026-03-01 use lab 600 job=1\n 2026-03-02 refund 1");
    let mut policy = shipped("default");
    policy.rates[0].core = the("2");
    let mut simulation = Simulation::new(Arc::new(bank.state.clone()), policy, the("2026-03-01")..the("2026-04-01"));
    simulation.reprice(&bank.runs[0]);
    let lab = &simulation.compare()[0];
    assert_eq!([lab.charged_after, lab.granted_after, lab.overdraft_after], ["1200", "1200", "0"].map(the));
}

#[test]
fn a_difference_names_each_changed_setting_and_no_other() {
    let (old, mut new) = (shipped("hpc3"), shipped("hpc3"));
    assert_eq!(old.differences(&new), []);
    (new.rates[1].gpu, new.purchase.least, new.charging_starts) = (Some(the("40")), None, Some(the("2026-01-01")));
    let found = old.differences(&new).into_iter().map(|d| format!("{} {:?} {:?}", d.setting, d.before, d.after));
    let expected = [
        r#"charging_starts None Some("2026-01-01")"#,
        r#"purchase.least Some("10000") None"#,
        r#"rates[gpu].gpu Some("32") Some("40")"#,
    ];
    assert_eq!(Vec::from_iter(found), expected);
    new = shipped("hpc3");
    new.rates.swap(0, 1);
    assert_eq!(Vec::from_iter(old.differences(&new).into_iter().map(|d| d.setting)), ["rates in order"]);
}

#[test]
fn the_arithmetic_of_a_charge_can_be_redone_by_hand() {
    let gpus = RunRecord { qos: Some(the("high")), ..on("gpu", with_gpus(2, &[("a100", 2)], row(0, 0, 900, 4))) };
    for (run, words) in [
        (row(0, 0, 900, 4), "(4 core × 1) SU/h × 900 s / 3600 = 1 SU"),
        (gpus, "(4 core × 1 + 2 GPU a100 × 32) SU/h × 2 (QOS high) × 900 s / 3600 = 34 SU"),
        (on("maxmem", row(0, 0, 900, 4)), "(1 node × 40) SU/h × 900 s / 3600 = 10 SU"),
        (on("free", row(0, 0, 900, 4)), "(0) SU/h × 900 s / 3600 = 0 SU"),
        (
            on("novel", row(0, 0, 900, 4)),
            "no price, because no rate in the policy fits its partition, QOS and GPU types",
        ),
    ] {
        assert_eq!(arithmetic(&shipped("hpc3"), &run, the("2026-03-02"), 900), words);
    }
}
