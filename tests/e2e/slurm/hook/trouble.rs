//! Whatever is wrong with the snapshot or the hook, jobs are let through.

use std::fs;

use hourbook_types::policy::preset;

use super::{Bank, redated, stand_in::Hook};
use crate::harness::{Job, repository};

const DEAR_JOB: &str = "account=kelp user_name=ines num_tasks=16 time_limit=600";

fn bank() -> Bank {
    let bank = Bank::new(preset("default").unwrap(), "tern");
    bank.run("account open kelp\n grant kelp 1");
    bank
}

#[test]
#[ignore = "needs lua5.1"]
fn a_snapshot_that_cannot_be_trusted_lets_jobs_through() {
    let bank = bank();
    let good = bank.refresh();
    for (snapshot, trouble) in [
        (redated(&good, -3_700), "s old"),
        (redated(&good, 7_200), "in the future"),
        (good.replace("version=1", "version=12"), "not a snapshot"),
        ("os.exit(1)".into(), "not a snapshot"),
        (good.replace("cluster=tern", "cluster=skua"), "for the cluster skua"),
        (good.replace("balance=1", "balance=x"), "in place of a number"),
        (good.replace("balance=1", "valence=1"), ".lua:"),
        (good.repeat(2), "cut short or changed"),
    ] {
        let mut hook = bank.hook("lua5.1");
        bank.store(&snapshot);
        let answer = hook.call(DEAR_JOB);
        assert!(!answer.is_refused && answer.told.is_empty() && answer.logged.contains(trouble), "{answer:?}");
        bank.store(&good);
        assert!(hook.call(DEAR_JOB).is_refused);
    }
    let mut hook = bank.hook("lua5.1");
    for length in 0..good.len() {
        bank.store(&good[..length]);
        assert!(!hook.call(DEAR_JOB).is_refused, "cut at {length}");
    }
}

#[test]
#[ignore = "needs lua5.1"]
fn trouble_is_logged_once_in_a_while() {
    let bank = bank();
    let mut hook = bank.hook("lua5.1");
    let [first, second, third, later] =
        [0, 0, 0, 300].map(|seconds| hook.call(&format!("{DEAR_JOB} seconds_later={seconds}")));
    assert!(!first.is_refused && first.logged.contains("No such file"), "{first:?}");
    assert_eq!([second.logged, third.logged], ["", ""]);
    assert!(later.logged.contains("3 since the last"), "{later:?}");
}

#[test]
#[ignore = "needs lua5.1"]
fn a_hook_without_its_folder_lets_jobs_through() {
    let bank = bank();
    bank.refresh();
    let alone = bank.ledger.path("job_submit.lua");
    fs::copy(repository("infra/slurm/job_submit.lua"), &alone).unwrap();
    let answer = Hook::start("lua5.1", &alone, &bank.snapshot_path(), "tern").call(DEAR_JOB);
    assert!(!answer.is_refused && answer.logged.contains("did not load"), "{answer:?}");
}

#[test]
#[ignore = "needs lua5.1"]
fn each_account_is_found_and_one_that_is_unknown_has_no_credit() {
    let bank = bank();
    // Names that begin alike, with bytes on either side of the letters.
    let funded = ["!", "a", "a-b", "a.b", "a0", "a_b", "aa", "end", "kelp-lab", "z", "é"];
    funded.iter().for_each(|name| bank.run(&format!("account open {name}\n grant {name} 100000000")));
    bank.ledger.import_rows(&[Job::hour(1, "only-runs", "2025-02-03", 4).row()]);
    bank.refresh();
    let mut hook = bank.hook("lua5.1");
    for name in funded.into_iter().chain(["only-runs", "a-", "kel", "kelpie", "zz", "ü"]) {
        let answer = hook.call(&format!("{DEAR_JOB} account={name}"));
        assert_eq!((answer.is_refused, answer.logged.as_str()), (!funded.contains(&name), ""), "{name}");
    }
}
