//! Jobs that shrank while they ran. Each is submitted at 0.

use hourbook_types::RunRecord;

use crate::{
    bank::the,
    reports::{ambiguous, at, check, in_state, lasting, message, row, running, started},
};

/// Says only when its part ended.
fn cut_message(cut: i64, cpus: u32) -> RunRecord {
    in_state("RESIZING", message(0, cut, cut, cpus))
}

/// Starts at the last cut, and has the whole job's elapsed time.
fn last_message(start: i64, cut: i64, end: i64, cpus: u32) -> RunRecord {
    lasting((end - start) as u32, message(0, cut, end, cpus))
}

/// Like every row of such a job, it has the whole job's start.
fn cut_row(submit: i64, start: i64, cut: i64, cpus: u32) -> RunRecord {
    in_state("RESIZING", row(submit, start, cut, cpus))
}

#[test]
fn four_cpus_for_8_seconds_and_two_for_9_are_50_by_every_feed() {
    let parts = ["0..8 x4 = 32", "8..17 x2 = 18"];
    let (messages, rows) = ([cut_message(8, 4), last_message(0, 8, 17, 2)], [cut_row(0, 0, 8, 4), row(8, 0, 17, 2)]);
    check(&messages, &parts);
    check(&rows, &parts);
    check(&[messages[0].clone(), rows[1].clone()], &parts);
    check(&[rows[0].clone(), messages[1].clone()], &parts);
    check(&[&[started(0, 0, 4)], &messages[..], &rows].concat(), &parts);
}

#[test]
fn several_cuts_chain_whichever_feed_tells_of_each_part() {
    let messages = [cut_message(10, 8), cut_message(30, 4), cut_message(60, 2), last_message(3, 60, 100, 1)];
    let rows = [cut_row(0, 3, 10, 8), cut_row(10, 3, 30, 4), cut_row(30, 3, 60, 2), row(60, 3, 100, 1)];
    for choice in 0..16 {
        let reports: Vec<_> = (0..4).map(|part| [&messages, &rows][choice >> part & 1][part].clone()).collect();
        check(&reports, &["3..10 x8 = 56", "10..30 x4 = 80", "30..60 x2 = 60", "60..100 x1 = 40"]);
    }
}

#[test]
fn a_part_whose_start_is_not_known_waits_uncharged() {
    check(&[cut_message(8, 4)], &["x4 waiting"]);
    check(&[cut_message(8, 4), cut_message(12, 2)], &["x4 waiting", "8..12 x2 = 8"]);
    check(&[cut_message(8, 4), started(0, 3, 4)], &["3..8 x4 = 20"]);
    check(&[cut_message(8, 4), running(row(8, 3, 8, 2))], &["3..8 x4 = 20", "x2 held"]);
}

#[test]
fn a_part_whose_cut_was_lost_waits_and_holds_nothing() {
    check(&[started(0, 3, 4), last_message(3, 8, 17, 2)], &["x4 waiting", "8..17 x2 = 18"]);
    check(&[started(0, 3, 4), row(8, 3, 17, 2)], &["x4 waiting", "8..17 x2 = 18"]);
    check(&[running(row(0, 3, 3, 4)), running(row(8, 3, 8, 2))], &["x4 waiting", "x2 held"]);
}

#[test]
fn sacct_mends_what_a_lost_message_hid() {
    let heard = [cut_message(30, 4), last_message(3, 30, 60, 2)];
    check(&heard, &["3..30 x4 = 108", "30..60 x2 = 60"]);
    let parts = ["3..10 x8 = 56", "10..30 x4 = 80", "30..60 x2 = 60"];
    check(&[&heard[..], &[cut_row(0, 3, 10, 8)]].concat(), &parts);
    check(&[&heard[..], &[cut_row(0, 3, 10, 8), cut_row(10, 3, 30, 4), row(30, 3, 60, 2)]].concat(), &parts);
}

#[test]
fn two_cuts_in_one_second_charge_no_second_twice() {
    let messages = [cut_message(8, 8), cut_message(8, 4), last_message(3, 8, 17, 2)];
    let parts = ["3..8 x8 = 40", "8..17 x2 = 18"];
    check(&messages, &parts);
    check(&[&messages[..], &[cut_row(0, 3, 8, 8), row(8, 3, 17, 2)]].concat(), &parts);
}

#[test]
fn a_cut_in_the_first_or_last_second_leaves_a_part_that_costs_nothing() {
    let (messages, parts) = ([cut_message(3, 4), last_message(3, 3, 17, 2)], ["3..3 x4 = 0", "3..17 x2 = 28"]);
    check(&messages, &parts);
    check(&[&messages[..], &[started(0, 3, 4)]].concat(), &parts);
    check(&[&messages[..], &[cut_row(0, 3, 3, 4), row(3, 3, 17, 2)]].concat(), &parts);
    // Cut as it was submitted, both parts have one key.
    check(&[started(0, 0, 4), cut_message(0, 4), last_message(0, 0, 17, 2), row(0, 0, 17, 2)], &["0..17 x2 = 34"]);
    check(&[cut_message(17, 4), last_message(3, 17, 17, 2), row(17, 3, 17, 2)], &["3..17 x4 = 56", "17..17 x2 = 0"]);
}

#[test]
fn the_end_of_a_clipped_row_is_no_cut() {
    check(
        &[cut_row(0, 0, 5, 4), cut_row(0, 0, 8, 4), cut_message(8, 4), last_message(0, 8, 17, 2)],
        &["0..8 x4 = 32", "8..17 x2 = 18"],
    );
}

#[test]
fn a_resize_leaves_the_runs_before_and_after_it_alone() {
    let (before, after) = (in_state("REQUEUED", row(-50, -40, -30, 4)), message(17, 140, 150, 4));
    check(
        &[before, cut_message(8, 4), in_state("REQUEUED", last_message(3, 8, 17, 2)), after],
        &["-40..-30 x4 = 40", "3..8 x4 = 20", "8..17 x2 = 18", "140..150 x4 = 40"],
    );
}

#[test]
fn a_resized_task_matches_rows_that_have_only_its_shown_id() {
    let task = |job, report| RunRecord { job, shown: Some(the("5_1")), ..report };
    check(
        &[
            task(Some(7), cut_message(8, 4)),
            task(Some(7), last_message(0, 8, 17, 2)),
            task(None, cut_row(0, 0, 8, 4)),
            task(None, row(8, 0, 17, 2)),
        ],
        &["0..8 x4 = 32", "8..17 x2 = 18"],
    );
}

#[test]
fn a_cut_in_the_hour_that_repeats_is_read_as_the_part_before_it_ends() {
    let (misread, parts) = (ambiguous(row(400, 3, 9_000, 2)), ["3..4000 x4 = 15988", "4000..9000 x2 = 10000"]);
    check(&[cut_row(0, 3, 4_000, 4), misread.clone()], &parts);
    check(&[cut_message(4_000, 4), misread.clone()], &parts);
    check(&[last_message(3, 4_000, 9_000, 2), misread], &parts[1..]);

    // The whole job ran in that hour's second pass.
    let cut = RunRecord { submit: at(3_600), ..cut_message(3_608, 4) };
    check(
        &[cut, ambiguous(cut_row(0, 3, 8, 4)), ambiguous(row(8, 3, 17, 2))],
        &["3603..3608 x4 = 20", "3608..3617 x2 = 18"],
    );
}

#[test]
fn a_requeue_in_the_hour_that_repeats_is_no_cut() {
    check(
        &[
            cut_message(3_000, 4),
            last_message(0, 3_000, 4_000, 2),
            message(4_000, 4_100, 4_110, 4),
            ambiguous(row(400, 500, 510, 4)),
        ],
        &["0..3000 x4 = 12000", "3000..4000 x2 = 2000", "4100..4110 x4 = 40"],
    );
}

#[test]
fn no_part_is_longer_than_a_run_may_be() {
    let long_ago = -1_000_000_000;
    let start = started(long_ago, long_ago, 4);
    check(&[RunRecord { submit: start.submit, ..cut_message(8, 4) }, start], &["x4 waiting"]);
}
