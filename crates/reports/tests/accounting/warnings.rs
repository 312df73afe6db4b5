//! Which warnings are due, at each threshold and just short of it. Today is 1 March 2027.

use hourbook_reports::warnings::{Forecasts, KafkaWatch, Reading, Thresholds, Warning, WarningKind, due};
use hourbook_rules::{Command, Founding, ProjectChange};
use hourbook_types::{DAY_SECONDS, Policy, Purpose, RequestKind, RunRecord, Swept, Text, Verdict};

use crate::{
    bank::{Bank, shipped, the, toml},
    script::{go_on, play},
    statement::costing,
};

fn all(bank: &Bank) -> Vec<Warning> {
    due(&mut Forecasts::default(), &bank.state, &KafkaWatch::default(), &Thresholds::default(), bank.now, |_, _| true)
}

fn keys(bank: &Bank) -> Vec<String> {
    all(bank).into_iter().map(|warning| warning.key).collect()
}

/// Each case is a script, with `;` between its lines, and words of the one warning of that kind or nothing.
#[track_caller]
fn check(policy: &Policy, kind: WarningKind, before: &str, cases: &[(&str, &str)]) {
    for (script, words) in cases {
        let bank = play(policy, &format!("{before};{script}").replace(';', "\n"));
        let found = all(&bank).into_iter().filter(|warning| warning.kind == kind);
        let said = Vec::from_iter(found.map(|warning| format!("{}. {}", warning.summary, warning.advice)));
        assert_eq!(said.len(), usize::from(!words.is_empty()), "{script}: {said:?}");
        assert!(said.iter().all(|said| said.contains(words)), "{script}: {said:?}");
    }
}

const FUNDED: &str = "2026-01-01 open kelp\n2026-01-01 grant kelp 1000";

#[test]
fn a_balance_is_low_at_a_tenth_of_its_last_top_up_or_two_weeks_from_running_out() {
    let cases = [
        ("2026-02-01 use kelp 899.99", ""),
        ("2026-02-01 use kelp 900", "kelp has 100 SU available, of the 1000 SU that it had on 2026-01-01"),
        ("2026-02-01 use kelp 1000", "kelp has no credit left"),
        ("2026-02-01 use kelp 1025", "kelp is overdrawn by 25 SU"),
        // Credit that was spent long ago is no part of the share.
        ("2026-02-01 use kelp 1000; 2026-03-01 grant kelp 50", ""),
        ("2026-02-01 use kelp 1000; 2027-03-02 grant kelp 50", "no credit left"),
        // 600 SU in 30 days is 20 a day, and 280 last exactly 14 days.
        ("2026-02-01 use kelp 120; 2027-02-20 use kelp 600", ""),
        ("2026-02-01 use kelp 121; 2027-02-20 use kelp 600", "runs out on 2027-03-15 at 20 SU a day"),
        ("2026-02-01 use kelp 121; 2027-02-20 use kelp 600; 2027-03-10 grant kelp 500", ""),
        ("2026-02-01 use kelp 121; 2027-01-30 use kelp 600", ""),
    ];
    check(&shipped("default"), WarningKind::LowBalance, FUNDED, &cases);
}

#[test]
fn no_balance_is_low_where_credit_does_not_matter() {
    let overdrawn = "2026-02-01 use kelp 1025";
    check(&shipped("nyu"), WarningKind::LowBalance, FUNDED, &[(overdrawn, "")]);
    let cases = [
        (overdrawn, ""),
        ("2026-02-01 use kelp 25; 2027-04-01 grant kelp 10", ""),
        ("2026-01-01 grant kelp 10; 2026-02-01 use kelp 10", "no credit left"),
        ("2026-01-01 grant kelp 10; 2026-02-01 use kelp 10; 2026-03-01 close kelp", ""),
    ];
    check(&shipped("default"), WarningKind::LowBalance, "2026-01-01 open kelp", &cases);
}

#[test]
fn an_episode_outlasts_holds_refunds_and_late_runs_but_not_new_credit() {
    let mut bank = play(&shipped("default"), &format!("{FUNDED}\n2026-02-01 use kelp 850 job=1"));
    assert_eq!(keys(&bank), [""; 0]);
    let run = RunRecord { account: Some(the("kelp")), ..costing(&bank, 2, the("2027-03-01"), "0.6") };
    bank.report(&RunRecord { end: None, limit_seconds: Some(3_600), ..run.clone() });
    let episode = keys(&bank);
    assert_eq!(episode, ["low_balance:kelp:2026-01-01:3"], "its hold of 60 SU leaves 90");
    bank.report(&run);
    assert_eq!(keys(&bank), [""; 0]);

    go_on(&mut bank, "2026-01-15 use kelp 100\n2026-06-01 refund 1 amount=5");
    assert_eq!(keys(&bank), episode);
    go_on(&mut bank, "2026-01-01 grant kelp 1000");
    assert_eq!(keys(&bank), [""; 0]);
    go_on(&mut bank, "2026-07-01 use kelp 1000");
    assert!(keys(&bank).len() == 1 && keys(&bank) != episode, "{:?}", keys(&bank));
}

#[test]
fn each_period_is_an_episode_and_those_that_are_over_raise_nothing() {
    let mut bank = play(&shipped("hpc3"), "2026-06-01 open kelp\n2026-07-01 use kelp 100000");
    assert_eq!(keys(&bank), [""; 0]);
    go_on(&mut bank, "2026-12-10 use kelp 95000");
    assert_eq!(keys(&bank), ["low_balance:kelp:2026-12-01:0"]);
    assert!(all(&bank)[0].advice.contains("wait for the reallocation on 2027-06-01"));
    bank.now = the("2027-08-01T20:00:00Z");
    go_on(&mut bank, "2027-06-10 use kelp 95000");
    assert_eq!(keys(&bank), ["low_balance:kelp:2027-06-01:0"]);
}

#[test]
fn credit_is_about_to_lapse_if_the_pace_would_not_use_it_within_two_weeks() {
    let cases = [
        ("2026-01-01 grant kelp 300 expires=2027-03-16", ""),
        ("2026-01-01 grant kelp 300 expires=2027-03-15", "300 SU of kelp lapse on 2027-03-15"),
        ("2026-01-01 grant kelp 300 expires=2027-03-02", "by 2027-03-01"),
        ("2026-01-01 grant kelp 300 expires=2027-03-01", ""),
        ("2026-01-01 grant kelp 0.5 expires=2027-03-15", ""),
        // At 5 a day, 13 more days use 65.
        ("2026-01-01 grant kelp 300 expires=2027-03-15; 2027-02-20 use kelp 150", "85 SU of kelp lapse"),
        ("2026-01-01 grant kelp 300 expires=2027-03-15; 2027-02-20 use kelp 240", ""),
        ("2026-01-01 grant kelp 30 expires=2027-03-15; 2026-01-02 grant kelp 12 expires=2027-03-15", "42 SU"),
    ];
    check(&shipped("default"), WarningKind::CreditLapsing, FUNDED, &cases);
}

#[test]
fn a_bin_is_about_to_drop_within_30_days_unless_the_pace_would_keep_it() {
    let cases = [
        ("2026-10-01 open kelp", ""),
        ("2026-09-30 open kelp", "drops from 100000 SU to 12500 SU on 2027-03-30"),
        ("2026-09-30 open kelp; 2026-11-01 use kelp 49999", "to 75000 SU on 2027-03-30. To keep it, use another 1 SU"),
        ("2026-09-30 open kelp; 2026-11-01 use kelp 50000", ""),
        // At 1,000 a day, 28 more days bring it to 58,000.
        ("2026-09-30 open kelp; 2027-02-20 use kelp 30000", ""),
        ("2026-09-30 open kelp kind=gpu", ""),
        // It has dropped to the lowest already.
        ("2026-03-20 open kelp", ""),
    ];
    check(&shipped("hpc3"), WarningKind::BinDropping, "", &cases);
}

fn with_project(policy: &str) -> Bank {
    let mut bank = play(&shipped(policy), "");
    let [title, school, department, owner] = ["Kelp", "tandon", "cse", "ines"].map(the::<Text>);
    let new = Founding {
        title,
        purpose: Purpose::Research,
        school,
        department,
        owner,
        number: None,
        school_title: None,
        department_title: None,
    };
    bank.take(Command::CreateProject(Box::new(new)));
    bank
}

fn end_on(bank: &mut Bank, last: &str) {
    bank.take(Command::ChangeProject(1, ProjectChange::Ends(Some(the(last)))));
}

#[test]
fn a_project_is_about_to_end_in_its_last_30_days_and_its_request_waits_until_decided() {
    let mut bank = with_project("nyu");
    end_on(&mut bank, "2027-03-31");
    assert_eq!(keys(&bank), [""; 0]);
    end_on(&mut bank, "2027-03-30");
    let ending = all(&bank).remove(0);
    assert_eq!((&*ending.key, ending.path.as_deref()), ("project_ending:1:2027-03-30", Some("/projects/1")));
    assert!(ending.is_within(&bank.state, &the("tandon")) && !ending.is_within(&bank.state, &the("stern")));

    let request = bank.take(Command::Ask { wish: RequestKind::Renewal { project: 1 }, reason: the("more to do") }).seq;
    assert_eq!(keys(&bank), [format!("request_waiting:{request}")]);
    let patient = Thresholds { request_seconds: 60, ..Thresholds::default() };
    let after = |seconds| {
        due(
            &mut Forecasts::default(),
            &bank.state,
            &KafkaWatch::default(),
            &patient,
            bank.now.plus_seconds(seconds),
            |_, _| true,
        )
    };
    assert_eq!([after(59).len(), after(60).len()], [0, 1]);
    bank.take(Command::Answer { request, verdict: Verdict::Declined, reason: Some(the("no")) });

    bank.now = bank.now.plus_seconds(29 * DAY_SECONDS);
    assert_eq!(keys(&bank), [ending.key]);
    bank.now = bank.now.plus_seconds(DAY_SECONDS);
    assert_eq!(keys(&bank), [""; 0]);
}

#[test]
fn the_credit_of_a_project_that_has_ended_raises_nothing() {
    let mut bank = with_project("default");
    go_on(&mut bank, "2027-03-01 grant pr_1_general 10\n2027-03-01 use pr_1_general 10");
    end_on(&mut bank, "2027-03-01");
    assert_eq!(all(&bank)[0].summary, "pr_1_general has no credit left");
    bank.now = bank.now.plus_seconds(DAY_SECONDS);
    assert_eq!(keys(&bank), [""; 0]);
}

#[test]
fn a_swept_cluster_is_stalled_two_hours_behind() {
    let mut bank = play(&shipped("default"), "");
    let swept = Swept { from: bank.now.plus_seconds(-DAY_SECONDS), through: bank.now.plus_seconds(-7_199) };
    bank.take(Command::Sweep { cluster: the("tern"), swept });
    assert_eq!(keys(&bank), [""; 0]);
    bank.now = bank.now.plus_seconds(1);
    assert_eq!(keys(&bank), ["feed_stalled:sweep:tern"]);
}

#[test]
fn kafka_is_stalled_after_a_quarter_of_an_hour_of_trouble_or_of_lag_that_stands_still() {
    let (bank, usual, mut watch) = (play(&shipped("default"), ""), Thresholds::default(), KafkaWatch::default());
    for (second, trouble, next_offset, lag, expected) in [
        (0, Some("connecting"), 0, 0, "catching-up"),
        (899, Some("no broker"), 0, 0, "catching-up"),
        (900, Some("no broker"), 0, 0, "stalled"),
        (901, None, 0, 5_000, "catching-up"),
        (2_000, None, 4_000, 1_000, ""),
        (2_899, None, 4_000, 1_000, ""),
        (2_900, None, 4_000, 1_000, "stalled"),
        (2_901, None, 5_000, 0, "recovered"),
        // An idle cluster sends nothing, and that is no stall.
        (9_000, None, 5_000, 0, "recovered"),
    ] {
        let now = bank.now.plus_seconds(second);
        watch.observe(now, trouble, [Reading { topic: the("jobs"), partition: 0, next_offset, lag }]);
        let found = [
            (!due(&mut Forecasts::default(), &bank.state, &watch, &usual, now, |_, _| true).is_empty(), "stalled"),
            (watch.is_catching_up(&usual, now), "catching-up"),
            (watch.has_recovered_from("feed_stalled:kafka"), "recovered"),
        ];
        assert_eq!(String::from_iter(found.iter().filter(|(is, _)| *is).map(|(_, word)| *word)), expected, "{second}");
    }
    assert!(watch.has_recovered_from("feed_stalled:sweep:tern") && !watch.has_recovered_from("low_balance:kelp"));
}

#[test]
fn kept_forecasts_follow_each_entry_and_each_day() {
    let (mut bank, mut kept, mut seen) =
        (play(&shipped("hpc3"), "2026-01-01 open kelp"), Forecasts::default(), Vec::new());
    let mut compare = |bank: &Bank| {
        let found = due(&mut kept, &bank.state, &KafkaWatch::default(), &Thresholds::default(), bank.now, |_, _| true);
        assert_eq!(found, all(bank));
        seen.push(found);
    };
    compare(&bank);
    for line in ["2027-02-01 use kelp 200000", "2027-02-02 use kelp 5", "2027-02-03 grant kelp 900000"] {
        go_on(&mut bank, line);
        compare(&bank);
    }
    bank.now = bank.now.plus_seconds(115 * DAY_SECONDS);
    compare(&bank);
    assert!(seen.windows(2).all(|pair| pair[0] != pair[1]), "{seen:#?}");
}

#[test]
fn a_cut_is_announced_45_days_ahead_with_the_use_that_averts_it() {
    let policy = |starts: &str| {
        let cuts = "cuts = [{ after_months = 4, under_percent = 10, cut_percent = 30 }]";
        toml(&format!("rates = [{{ core = 1 }}]\n[credit]\ncycle_months = 12\ncycle_starts = '{starts}'\n{cuts}"))
    };
    let awarded = "2026-12-20 open kelp; 2026-12-20 grant kelp 1000 each_period=true";
    let cases = [
        ("", "300 SU of the grant of kelp are taken back on 2027-04-15. To keep them, use another 100 SU"),
        ("2027-02-01 use kelp 50", "285 SU of the grant of kelp are taken back on 2027-04-15"),
        ("2027-02-01 use kelp 100", ""),
    ];
    check(&policy("12-15"), WarningKind::GrantCut, awarded, &cases);
    check(&policy("12-16"), WarningKind::GrantCut, awarded, &[("", "")]);
}

#[test]
fn each_unit_runs_low_on_its_own() {
    let policy = toml("rates = [{ partitions = ['gpu'], core = 1, unit = 'gpu-hour' }, { core = 1 }]");
    let cases = [
        ("2026-02-01 use kelp 89 partition=gpu", ""),
        ("2026-02-01 use kelp 90 partition=gpu", "kelp has 10 gpu-hour available, of the 100 gpu-hour"),
        ("2026-02-01 use kelp 900", "kelp has 100 SU available"),
    ];
    check(&policy, WarningKind::LowBalance, &format!("{FUNDED}; 2026-01-01 grant kelp 100 unit=gpu-hour"), &cases);
    // An account that has neither had nor used a unit is not out of it.
    check(&policy, WarningKind::LowBalance, FUNDED, &[("", "")]);
}
