//! Notices a dump read in the wrong time zone, which would make every known run look new.

use std::{collections::BTreeMap, fmt, hash::BuildHasher};

use foldhash::{HashSet, quality::FixedState};
use hourbook_rules::runs::Run;
use hourbook_types::{DAY_SECONDS, HOUR_SECONDS, Label, RunKey, RunRecord};

use super::{MANY, are_alike, as_reported};
use crate::{Error, decider::Decider};

const ZONE_STEP_SECONDS: i64 = 15 * 60;
/// Between a run's end and the submission of the next, where scrontab starts it.
const REQUEUE_SECONDS: i64 = 5;

/// Counts jobs, not rows, since a dump may repeat one. Each is kept as a hash, as there may be millions.
#[derive(Debug, Default)]
pub(super) struct Shifts {
    matched: HashSet<u64>,
    /// By offset, with an example.
    shifted: BTreeMap<i64, (HashSet<u64>, RunRecord)>,
}

/// Runs of a dump that the ledger knows with all their times moved by one offset.
#[derive(Debug, Clone)]
pub struct Shift {
    /// Positive if the dump's times are later.
    pub seconds: i64,
    pub runs: u64,
    pub example: RunRecord,
}

impl Shifts {
    /// One such run proves nothing, and a few count only if they are at least half of those known.
    pub fn verdict(self) -> Option<Shift> {
        let shifts = self.shifted.into_iter().map(|(seconds, (jobs, example))| {
            // A job that the dump also has at its known time has simply run again.
            Shift { seconds, runs: jobs.difference(&self.matched).count() as u64, example }
        });
        let commonest = shifts.max_by_key(|shift| shift.runs)?;
        (commonest.runs >= MANY || commonest.runs >= self.matched.len().max(2) as u64).then_some(commonest)
    }
}

impl fmt::Display for Shift {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (minutes, way) = (self.seconds.abs() / 60, if self.seconds > 0 { "later" } else { "earlier" });
        write!(f, "{} jobs, such as {}, are known already, ", self.runs, self.example.shown_id())?;
        write!(f, "but here all their times are {}:{:02} hours {way}", minutes / 60, minutes % 60)
    }
}

fn job_hash(report: &RunRecord) -> u64 {
    FixedState::default().hash_one((&report.cluster, report.home_id()))
}

impl Shifts {
    pub fn note(&mut self, report: &RunRecord, offset: Option<i64>) {
        let jobs = match offset {
            Some(0) => &mut self.matched,
            Some(seconds) => &mut self.shifted.entry(seconds).or_insert_with(|| (HashSet::default(), report.clone())).0,
            None => return,
        };
        jobs.insert(job_hash(report));
    }

    /// Whether the dump has that job as the ledger does.
    pub fn has_matched(&self, run: &RunRecord) -> bool {
        self.matched.contains(&job_hash(run))
    }
}

/// Those of the report's job that a wrong zone could explain.
pub(super) fn keys_near(
    Decider { history, store, .. }: &mut Decider,
    cluster: &Label,
    report: &RunRecord,
) -> Result<Vec<RunKey>, Error> {
    let mut near: Vec<RunKey> = Vec::new();
    for job in report.ids() {
        near.extend(history.runs.keys_of(store, cluster, job)?);
    }
    near.retain(|key| (key.submit - report.submit).abs() < 2 * DAY_SECONDS);
    Ok(near)
}

fn is_zone_step(seconds: i64) -> bool {
    seconds != 0 && seconds % ZONE_STEP_SECONDS == 0 && seconds.abs() < DAY_SECONDS
}

/// A clock change in either zone moves the times after it by another hour.
fn is_shifted(known: &RunRecord, report: &RunRecord, seconds: i64) -> bool {
    let fits = |moved: i64| [0, HOUR_SECONDS].contains(&(moved - seconds).abs());
    fits(report.start - known.start) && report.end.zip(known.end).is_none_or(|(end, known)| fits(end - known))
}

/// The known run that is surely this one with all its times moved. Unless someone `insists`, other runs of the job
/// that lead from the one to the other leave that in doubt.
pub(super) fn twin(
    Decider { history, store, .. }: &mut Decider,
    report: &RunRecord,
    near: &[RunKey],
    insists: bool,
) -> Result<Option<Run>, Error> {
    let others = Vec::from_iter(near.iter().copied().filter(|key| report.keys().all(|own| own.submit != key.submit)));
    let insists = insists && others.len() == near.len();
    if !others.iter().any(|key| is_zone_step(report.submit - key.submit)) || report.end.is_none() && !insists {
        return Ok(None);
    }
    let runs = history.runs.recall(store, &report.cluster, &others, false)?.runs;
    let mut known = runs.iter().filter(|run @ Run { facts, .. }| {
        let seconds = report.submit - facts.submit;
        is_zone_step(seconds)
            && is_shifted(facts, report, seconds)
            && are_alike(&as_reported(run), report)
            && (report.end.is_some() || facts.end.is_none())
            && (insists || !may_follow(report, seconds) && !is_series(facts, report, &runs))
    });
    Ok(known.next().filter(|_| known.next().is_none()).cloned())
}

/// Whether runs fill the time between the two, end to end, as scrontab's do even where some are not reported yet.
/// Those of a requeued job that was moved leave most of it empty, or overlap.
fn is_series(known: &RunRecord, report: &RunRecord, runs: &[Run]) -> bool {
    let (earlier, later) = (known.submit.min(report.submit), known.submit.max(report.submit));
    let between = runs.iter().map(|run| &run.facts).filter(|run| earlier < run.submit && run.submit < later);
    let lives = Vec::from_iter(between.chain([known]).map(|run| run.end.map_or(0, |end| end - run.submit)));
    let slack = REQUEUE_SECONDS * lives.len() as i64;
    lives.len() > 1 && ((later - earlier) / 2..=later - earlier + slack).contains(&lives.iter().sum())
}

/// scrontab submits a job again as it ends, so a run waits, and may well look like the one before it.
fn may_follow(report: &RunRecord, seconds: i64) -> bool {
    let period = report.end.map_or(0, |end| end - report.submit);
    report.start - report.submit > REQUEUE_SECONDS && (seconds.abs() - period).abs() <= REQUEUE_SECONDS
}

/// How far the report lies from the run that the ledger knows, if it knows it.
pub(super) fn offset(
    Decider { history, store, .. }: &mut Decider,
    report: &RunRecord,
    near: &[RunKey],
) -> Result<Option<i64>, Error> {
    if report.keys().any(|key| near.contains(&key)) {
        return Ok(Some(0));
    }
    // A job that scrontab starts every hour keeps its id, and looks like itself shifted.
    let Some(first) = near.first().filter(|first| near.iter().all(|key| key.submit == first.submit)) else {
        return Ok(None);
    };
    let seconds = report.submit - first.submit;
    if !is_zone_step(seconds) {
        return Ok(None);
    }
    let known = history.runs.recall(store, &report.cluster, near, false)?.reports;
    Ok(known.iter().any(|known| is_shifted(known, report, seconds)).then_some(seconds))
}
