use std::{collections::BTreeSet, ops::ControlFlow};

use hourbook_campus::{Campus, Job, Kind, Outcome, Plan, Times, Totals};
use hourbook_slurm::{Options, Row, SACCT_COMMAND, read_dump, read_message, read_trees};
use hourbook_types::{Feed, Instant, RunRecord};

const ENDS: &str = "2026-07-01T19:00:00Z";

fn campus(seed: u64, accounts: usize, runs: u64) -> Campus {
    Campus::new(Plan { seed, accounts, runs, years: 1, ends: ENDS.parse().unwrap() })
}

fn now() -> Instant {
    ENDS.parse().unwrap()
}

fn sacct(campus: &Campus, times: &Times) -> String {
    let mut dump = Vec::new();
    campus.write_sacct(&mut dump, times).unwrap();
    String::from_utf8(dump).unwrap()
}

fn rows(dump: &str) -> Vec<Row> {
    let zone = "America/Los_Angeles".parse().unwrap();
    let (options, mut rows) = (Options { zone, cluster: None, columns: None, delimiter: None, now: now() }, Vec::new());
    let summary = read_dump(dump.as_bytes(), &options, |_, row| {
        rows.push(row);
        ControlFlow::Continue(())
    });
    assert_eq!(summary.unwrap().warnings, [""; 0]);
    rows
}

/// Published figures are measured on this workload, so it must not change by accident.
#[test]
fn a_seed_always_gives_the_same_year() {
    let digest = |seed| {
        let campus = campus(seed, 40, 2_000);
        let messages: String =
            campus.jobs().flat_map(|job| [job.start_message(), job.end_message()]).flatten().collect();
        [campus.sacctmgr_dump(), sacct(&campus, &Times::Epoch), messages].map(|text| crc32fast::hash(text.as_bytes()))
    };
    assert_eq!(digest(1), [293_681_508, 2_129_012_575, 1_881_882_221]);
    assert_ne!(digest(1), digest(2));
}

#[test]
fn any_plan_gives_its_count_of_distinct_runs_within_the_year() {
    for (seed, (accounts, runs)) in (0..).zip([(1, 0), (1, 1), (3, 500), (10, 7), (800, 50), (10, 20_000)]) {
        let (campus, mut keys) = (campus(seed, accounts, runs), BTreeSet::new());
        for job in campus.jobs() {
            assert!(job.submit <= job.start && job.start <= job.end && job.end <= now().timestamp(), "{job:?}");
            assert!(keys.insert((job.id, job.submit)), "{job:?}");
        }
        let totals: Totals = campus.jobs().collect();
        assert_eq!(totals.ended + totals.running, runs);
    }
}

#[test]
fn the_year_has_the_stated_mix() {
    let campus = campus(1, 40, 20_000);
    let runs: Vec<Job> = campus.jobs().filter(Job::ran).collect();
    let percent = |wanted: fn(&Job) -> bool| (runs.iter().filter(|job| wanted(job)).count() + 100) / 200;
    assert_eq!(percent(|job| job.shape.gpus.is_some()), 8);
    assert!((10..40).contains(&percent(|job| job.shape.su_per_hour() == 0)));
    assert!((10..50).contains(&percent(|job| job.task.is_some())));
    assert!(runs.iter().all(|job| job.shape.gpus.is_some() == (job.account.kind == Kind::Gpu)));
    for outcome in [Outcome::Timeout, Outcome::Requeued, Outcome::Running, Outcome::CancelledPending] {
        assert!(campus.jobs().any(|job| job.outcome == outcome), "{outcome:?}");
    }
}

#[test]
fn sacct_and_the_messages_report_the_same_runs() {
    let campus = campus(1, 10, 3_000);
    let dump = sacct(&campus, &Times::Epoch);
    let mut with_steps = Vec::new();
    campus.write_sacct_with_steps(&mut with_steps, &Times::Epoch, jiff::Timestamp::MIN).unwrap();
    let header = str::from_utf8(&with_steps).unwrap().lines().next().unwrap();
    assert!(SACCT_COMMAND.ends_with(&format!("-o {}", header.replace('|', ","))));
    let (exact, local) = (rows(&dump), rows(&sacct(&campus, &Times::default())));
    assert_eq!([exact.len(), local.len()], [campus.jobs().count(); 2]);

    for ((job, exact), local) in campus.jobs().zip(exact).zip(local) {
        let read = |message: String| read_message(message.as_bytes(), None, now());
        let (start, last) = (job.start_message().map(read), job.end_message().or(job.start_message()).map(read));
        match (exact, local, start, last) {
            (Row::Report(exact), Row::Report(local), Some(Row::Report(start)), Some(Row::Report(last))) => {
                assert_eq!(RunRecord { feed: Feed::Message, seen_at: None, ..exact.clone() }, last);
                assert_eq!((start.key(), start.end), (exact.key(), None));
                assert_eq!((local.job, local.elapsed_seconds), (exact.job, exact.elapsed_seconds));
            }
            (Row::NotARun, Row::NotARun, None, Some(Row::NotARun)) => assert!(!job.ran()),
            other => panic!("{job:?} was read as {other:?}"),
        }
    }
}

#[test]
fn the_tree_holds_every_account_and_login() {
    let campus = campus(1, 800, 0);
    let (_, tree) = read_trees(&campus.sacctmgr_dump()).unwrap().remove(0);
    for account in campus.accounts() {
        let branch = &tree[account.name.as_str()];
        assert_eq!(branch.parent.as_ref().unwrap().as_str(), account.school);
        assert!(branch.users.keys().map(|user| user.as_str()).eq(&account.logins));
    }
}
