//! The `matrix` preset.

use hourbook_reports::{
    misuse::Links,
    utilisation::{Resource, utilisation},
};
use hourbook_types::RunRecord;

use crate::{
    bank::{shipped, the},
    quoting::centre,
    reports::row,
};

#[test]
fn whole_bundles() {
    let bank = centre(&shipped("matrix"));
    for (requests, gpus, cores) in [
        (&["-G 1", "-n 1", "-n 28", "-N 1", "--mem=128G"][..], 1, 28),
        (&["-G 2", "-n 29", "-N 2", "-G 2 -N 1", "-G 2 -N 2", "--mem=129G", "-G 1 -N 2"], 2, 56),
        (&["-G 1 --exclusive", "-N 2 -c 29", "--mem=0G"], 4, 112),
        (&["-G 5 --exclusive"], 8, 224),
    ] {
        for flags in requests {
            let quote = bank.allows(flags, &gpus.to_string());
            let memory_mib = Some(u64::from(gpus) * 128 * 1_024);
            assert_eq!((quote.gpus, quote.cpus, quote.memory_mib), (gpus, cores, memory_mib), "{flags}");
            assert_eq!(quote.partition, Some(the("pbatch")));
        }
    }
}

#[test]
fn limits_of_a_job_and_of_a_user() {
    let mut bank = centre(&shipped("matrix"));
    bank.allows("-p pdebug -G 4", "4");
    bank.denies("-p pdebug -G 5 -t 1:01", "pdebug is 1, and this needs 2", "-p pdebug -N 1 -G 4 -t 01:00:00");
    for partition in ["pbatch", "pci"] {
        bank.allows(&format!("-p {partition} -N 10 -t 24"), "240");
        bank.denies(&format!("-p {partition} -N 11 -t 25"), "is 10", &format!("-p {partition} -N 10 -t 1-00:00:00"));
    }
    bank.ran("other", "pci", 7, 0);
    bank.ran("lab", "pbatch", 9, 0);
    bank.denies("-p pci -N 4", "10 nodes at once, has 7 in use", "-p pci -N 3 -t 01:00:00");
    bank.allows("-N 10", "10");
}

#[test]
fn capacity_is_148_gpus() {
    let bank = centre(&shipped("matrix"));
    let rows = utilisation(&bank.state, &[], the("2026-03-01")..the("2026-03-02"), bank.now);
    let gpus = rows.iter().filter(|row| row.resource == Resource::Gpu).map(|row| (row.pool.as_str(), row.capacity));
    assert_eq!(gpus.collect::<Vec<_>>(), [("all", 148), ("pdebug", 8), ("pbatch+pci", 140), ("pci", 80)]);
}

/// Each job is its user, and its start and end in minutes. Jobs count from 1.
#[track_caller]
fn check_chains(jobs: &[(&str, i64, i64)], expected: &[&str]) {
    let terms = shipped("matrix").admission.rules_of(Some("pdebug")).unwrap().chains.unwrap();
    let mut links = Links::default();
    for (place, (user, start, end)) in jobs.iter().enumerate().rev() {
        links.add(&RunRecord {
            job: Some(place as u32 + 1),
            user: Some(the(user)),
            ..row(0, start * 60, end * 60, 28)
        });
    }
    let chains = links.chains(&the("pdebug"), terms);
    let found = chains.iter().map(|chain| chain.jobs.iter().map(ToString::to_string).collect::<String>());
    assert_eq!(found.collect::<Vec<_>>(), expected);
}

#[test]
fn chains_are_one_users_jobs_one_after_another() {
    check_chains(&[("ada", 0, 60), ("ada", 60, 120), ("ada", 125, 180)], &["123"]);
    check_chains(&[("ada", 0, 60), ("ada", 60, 120), ("ada", 126, 180)], &[]);
    check_chains(&[("ada", 0, 60), ("bo", 60, 120), ("ada", 120, 180)], &[]);
    check_chains(&[("ada", 0, 60), ("ada", 1, 60), ("ada", 2, 60)], &[]);
    check_chains(&[("ada", 0, 60), ("ada", 10, 20), ("ada", 61, 90), ("ada", 90, 99)], &["134"]);
}
