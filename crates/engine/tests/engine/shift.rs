//! A dump read in the wrong time zone.

use hourbook_engine::repeats::Screening;
use hourbook_types::RunRecord;

use crate::ledger::{DAY, HOUR, Ledger, hour, report, running};

/// One run of each job, so long after the time that the ledger knows.
fn jobs(ids: std::ops::Range<u32>, later: i64) -> Vec<RunRecord> {
    ids.map(|job| hour(job, 10 * DAY + later, 1)).collect()
}

/// The verdict is an offset and how many jobs have it.
#[track_caller]
fn check(known: &[Vec<RunRecord>], dump: &[Vec<RunRecord>], expected: Option<(i64, u64)>) {
    let (ledger, mut check) = (Ledger::new(), Screening::default());
    ledger.take(known.concat().into_iter().map(report));
    dump.iter().for_each(|batch| ledger.engine.screen(&mut check, &Vec::from_iter(batch)).unwrap());
    assert_eq!(check.finish().shift.map(|shift| (shift.seconds, shift.runs)), expected);
}

#[test]
fn many_known_jobs_at_one_offset_give_the_dump_away() {
    check(&[jobs(0..20, 0)], &[jobs(0..3, 8 * HOUR), jobs(3..5, 8 * HOUR), jobs(5..40, 0)], Some((8 * HOUR, 5)));
    check(&[jobs(0..2, 0)], &[jobs(0..40, -34_200)], Some((-34_200, 2)));
    check(&[jobs(0..9, 0).into_iter().map(running).collect()], &[jobs(0..9, HOUR)], Some((HOUR, 9)));
}

#[test]
fn one_job_proves_nothing_however_often_the_dump_has_it() {
    check(&[jobs(0..1, 0)], &[jobs(0..40, HOUR)], None);
    check(&[jobs(0..1, 0)], &vec![jobs(0..1, HOUR); 6], None);
    check(&[jobs(0..20, 0)], &[jobs(0..4, HOUR), jobs(4..20, 0)], None);
}

#[test]
fn ids_that_came_round_again_are_no_shift() {
    check(&[jobs(0..9, 0)], &[jobs(0..9, 0)], None);
    check(&[jobs(0..9, 0)], &[jobs(0..9, HOUR + 7)], None);
    check(&[jobs(0..9, 0)], &[jobs(0..9, 30 * DAY)], None);
    let longer = |run: RunRecord| RunRecord { end: Some(run.start.plus_seconds(HOUR + 1)), ..run };
    check(&[jobs(0..9, 0)], &[jobs(0..9, HOUR).into_iter().map(longer).collect()], None);
}

#[test]
fn jobs_that_scrontab_starts_every_hour_are_no_shift() {
    let hourly = |hours: std::ops::Range<i64>| hours.map(|hours| jobs(0..6, hours * HOUR)).collect::<Vec<_>>();
    check(&hourly(0..3), &hourly(3..9), None);
    check(&hourly(0..1), &hourly(0..9), None);
}
