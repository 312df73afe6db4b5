//! Several reports of one run, and several runs of one id.

use hourbook_reports::tally::Tally;
use hourbook_rules::{Command, Decision, runs::Flag};
use hourbook_types::{Policy, RunRecord};

use crate::{
    bank::the,
    reports::{
        ambiguous, at, by_the_second, check, in_state, lasting, message, on, row, running, started, summary, with_gpus,
    },
};

#[test]
fn a_run_seen_by_every_feed_is_charged_once() {
    check(&[started(0, 5, 4), running(row(0, 5, 5, 4)), message(0, 5, 15, 4), row(0, 5, 15, 4)], &["5..15 x4 = 40"]);
}

#[test]
fn each_requeue_and_each_cluster_has_a_run_of_its_own() {
    let elsewhere = RunRecord { cluster: the("other"), ..row(0, 0, 3, 1) };
    let requeued = in_state("REQUEUED", message(0, 0, 10, 2));
    check(
        &[requeued, started(10, 130, 2), row(10, 130, 135, 2), elsewhere],
        &["0..3 x1 = 3", "0..10 x2 = 20", "130..135 x2 = 10"],
    );
}

#[test]
fn no_seconds_with_an_allocation_is_a_run_that_costs_nothing() {
    check(&[started(0, 5, 4), in_state("FAILED", message(0, 5, 5, 4))], &["5..5 x4 = 0"]);
}

#[test]
fn the_longest_span_stands_against_clipped_rows() {
    check(&[row(0, 0, 40, 2), row(0, 40, 100, 2)], &["40..100 x2 = 120"]);
    check(&[row(0, 0, 40, 2), row(0, 40, 100, 2), message(0, 0, 100, 2)], &["0..100 x2 = 200"]);
    check(&[row(0, 0, 40, 2), row(0, 40, 100, 2), row(0, 0, 100, 2)], &["0..100 x2 = 200"]);
}

#[test]
fn suspended_time_is_left_out_once() {
    check(&[message(0, 0, 25, 4)], &["0..25 x4 = 100"]);
    check(&[started(0, 0, 4), message(0, 0, 25, 4), lasting(10, row(0, 0, 25, 4))], &["0..25 x4 = 40"]);
    // A dump without Elapsed knows only the span.
    check(&[row(0, 0, 25, 4), lasting(10, row(0, 0, 25, 4))], &["0..25 x4 = 40"]);
}

#[test]
fn a_finished_job_that_is_requeued_ends_later() {
    let (again, rewritten) = (in_state("REQUEUED", message(0, 0, 7, 1)), in_state("REQUEUED", row(0, 0, 7, 1)));
    check(&[message(0, 0, 5, 1), row(0, 0, 5, 1), again.clone()], &["0..7 x1 = 7"]);
    check(&[message(0, 0, 5, 1), again, rewritten, row(7, 130, 135, 1)], &["0..7 x1 = 7", "130..135 x1 = 5"]);
}

#[test]
fn a_start_that_moved_for_nodes_to_power_up_is_the_same_run() {
    check(&[started(0, 5, 2), message(0, 65, 75, 2), row(0, 65, 75, 2)], &["65..75 x2 = 20"]);
}

#[test]
fn a_list_of_partitions_is_priced_only_if_they_agree() {
    check(&[on("standard,long", message(0, 0, 10, 1))], &["0..10 x1 = 10"]);
    check(&[on("standard,dear", message(0, 0, 10, 1))], &["x1 unpriced"]);
    check(&[on("standard,unknown", message(0, 0, 10, 1))], &["x1 unpriced"]);
    check(&[on("standard,dear", message(0, 0, 10, 1)), on("dear", row(0, 0, 10, 1))], &["0..10 x1 = 20"]);
    check(&[on("standard,dear", message(0, 0, 10, 1)), on("dear", row(0, 4, 10, 1))], &["0..10 x1 = 20"]);
}

#[test]
fn a_dump_with_fewer_columns_erases_nothing() {
    let full = RunRecord { qos: Some(the("high")), ..with_gpus(2, &[("a100", 2)], message(0, 0, 25, 4)) };
    let bare = RunRecord { qos: None, partition: None, gpus: None, user: None, nodes: None, ..row(0, 0, 25, 4) };
    // (4 + 2 x 100) x 10 s x 2
    check(&[full.clone(), lasting(10, bare.clone())], &["0..25 x4 = 4080"]);
    check(&[RunRecord { feed: bare.feed, ..full.clone() }, lasting(10, bare)], &["0..25 x4 = 4080"]);
    check(&[full, lasting(10, with_gpus(2, &[], RunRecord { qos: None, ..row(0, 0, 25, 4) }))], &["0..25 x4 = 4080"]);
}

fn known_as(job: Option<u32>, shown: Option<&str>, report: RunRecord) -> RunRecord {
    RunRecord { job, shown: shown.map(the), ..report }
}

#[test]
fn a_task_known_by_one_id_each_is_joined_by_a_report_with_both() {
    for shown in ["16_7", "16+1"] {
        let (raw, task) = (known_as(Some(17), None, row(0, 0, 9, 2)), known_as(None, Some(shown), row(0, 0, 9, 2)));
        check(&[raw.clone(), task.clone(), known_as(Some(17), Some(shown), message(0, 0, 9, 2))], &["0..9 x2 = 18"]);
        check(&[raw, task, known_as(Some(17), Some(shown), started(0, 0, 2))], &["0..9 x2 = 18"]);
    }
}

#[test]
fn tasks_of_one_array_stay_apart() {
    let task = |job, shown, cpus| known_as(job, Some(shown), row(0, 0, 9, cpus));
    check(
        &[task(Some(17), "16_0", 1), task(None, "16_0", 1), task(Some(16), "16_1", 2), task(None, "16_2", 3)],
        &["0..9 x1 = 9", "0..9 x2 = 18", "0..9 x3 = 27"],
    );
}

#[test]
fn an_ambiguous_time_is_found_under_both_instants() {
    let local = ambiguous(lasting(8, row(0, 5, 15, 1)));
    check(&[local.clone(), started(0, 5, 1), message(0, 5, 15, 1)], &["5..15 x1 = 8"]);
    check(&[local.clone(), started(3_600, 3_605, 1), message(3_600, 3_605, 3_615, 1)], &["3605..3615 x1 = 8"]);
    check(&[local, lasting(8, row(3_600, 3_605, 3_615, 1))], &["3605..3615 x1 = 8"]);
}

#[test]
fn an_ambiguous_row_does_not_join_the_runs_of_an_hourly_job() {
    let (first, second) = (message(0, 5, 35, 1), message(3_600, 3_605, 3_625, 1));
    let (first_row, second_row) = (ambiguous(lasting(29, row(0, 5, 35, 1))), ambiguous(lasting(18, row(0, 5, 25, 1))));
    check(&[first.clone(), second.clone(), first_row.clone()], &["5..35 x1 = 29", "3605..3625 x1 = 20"]);
    check(&[first, second, first_row, second_row], &["5..35 x1 = 29", "3605..3625 x1 = 18"]);
}

/// The kind of entry that each report gives in turn.
#[track_caller]
fn check_entries(reports: &[RunRecord], expected: &[&str]) {
    let mut bank = by_the_second();
    let kinds = reports.iter().map(|report| match bank.report(report) {
        Decision::Append(entry) => entry.kind.word(),
        Decision::Contradicted => "contradicted",
        _ => "nothing",
    });
    assert_eq!(kinds.collect::<Vec<_>>(), expected);
}

#[test]
fn only_a_difference_is_an_adjustment_and_only_news_is_kept() {
    let (start, end) = (started(0, 0, 1), message(0, 0, 9, 1));
    check_entries(&[start.clone(), end.clone(), row(0, 0, 9, 1), end.clone()], &["hold", "charge", "note", "nothing"]);
    check_entries(&[row(0, 0, 9, 1), end.clone(), start], &["charge", "nothing", "nothing"]);
    check_entries(&[end.clone(), lasting(5, row(0, 0, 9, 1))], &["charge", "adjustment"]);
    check_entries(&[end.clone(), row(0, 3, 9, 1)], &["charge", "contradicted"]);
    check_entries(&[row(0, 0, 9, 1), known_as(Some(7), Some("5_1"), end.clone())], &["charge", "note"]);
    check_entries(&[on("standard,dear", end), row(0, 0, 9, 1)], &["unpriced", "adjustment"]);
}

#[test]
fn a_winner_on_another_account_moves_the_charge_and_is_flagged() {
    let mut bank = by_the_second();
    let charge = bank.take(Command::report(message(0, 0, 9, 1)));
    let moved = RunRecord { account: Some(the("Other")), user: Some(the("bo")), ..row(0, 0, 10, 1) };
    let adjustment = bank.take(Command::report(moved));
    assert_eq!(adjustment.mends()[0].seq, charge.seq);
    assert_eq!([bank.posted("account:lab"), bank.posted("account:other")], [the("0"), the("-10")]);
    assert_eq!(bank.runs[0].booked.flags, [Flag::SpansDiffer, Flag::AccountsDiffer, Flag::UsersDiffer]);
}

#[test]
fn a_run_without_an_account_goes_to_none_until_a_report_names_one() {
    let mut bank = by_the_second();
    bank.report(&RunRecord { account: None, ..row(0, 0, 9, 1) });
    assert_eq!(bank.balance("(none)", None).overdraft, the("9"));
    bank.report(&message(0, 0, 9, 1));
    assert_eq!([bank.balance("(none)", None).overdraft, bank.balance("lab", None).overdraft], [the("0"), the("9")]);
}

#[test]
fn a_report_that_cannot_be_true_is_refused_even_where_it_would_lose() {
    let mut bank = by_the_second();
    bank.report(&row(0, 0, 9, 1));
    bank.refuses(Command::report(row(0, 9, 5, 1)), "before it starts");
}

#[test]
fn a_backdated_policy_changes_no_charge_that_a_report_only_confirms() {
    let mut bank = by_the_second();
    bank.report(&known_as(None, Some("5_1"), row(0, 0, 9, 1)));
    bank.set_policy(&Policy::from_toml("[[rates]]").unwrap(), "2026-01-01");
    bank.report(&known_as(Some(7), Some("5_1"), message(0, 0, 9, 1)));
    assert_eq!(summary(&bank), ["0..9 x1 = 9"]);
    // A correction is a new price, by the policy that now covers its day.
    bank.report(&lasting(4, row(0, 0, 9, 1)));
    assert_eq!(summary(&bank), ["0..9 x1 = 0"]);
}

#[test]
fn a_tally_says_what_became_of_each_report() {
    let (mut bank, mut tally) = (by_the_second(), Tally::default());
    let job = |id, report| known_as(Some(id), None, report);
    let runaway = RunRecord { submit: at(-900_000), start: at(-900_000), ..started(0, 0, 1) };
    for report in [
        started(0, 0, 1),
        message(0, 0, 9, 1),
        message(0, 0, 9, 1),
        lasting(5, row(0, 0, 9, 1)),
        row(0, 3, 9, 1),
        job(8, on("unknown", row(0, 0, 9, 1))),
        job(9, runaway),
        job(10, in_state("RESIZING", message(0, 5, 5, 1))),
    ] {
        tally.count(&bank.report(&report));
    }
    let once = Tally { charged: 1, adjusted: 1, unpriced: 1, held: 1, waiting: 1, overdue: 1, ..Tally::default() };
    assert_eq!(tally, Tally { duplicates: 2, flagged: 1, ..once });
}
