//! Notices a dump read in the wrong time zone, which would make every known run look new.

use std::{collections::BTreeMap, fmt, hash::BuildHasher};

use foldhash::{HashSet, quality::FixedState};
use hourbook_types::{DAY_SECONDS, RunKey, RunRecord};

use crate::{Engine, Error, books::Decider};

const ZONE_STEP_SECONDS: i64 = 15 * 60;
/// So many shifted runs are no coincidence, however many others match.
const MANY: u64 = 5;

/// Counts jobs, not rows, since a dump may repeat one. Each is kept as a hash, as there may be millions.
#[derive(Debug, Default)]
pub struct ShiftCheck {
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

impl ShiftCheck {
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

impl Engine {
    pub fn check_shift(&self, check: &mut ShiftCheck, reports: &[RunRecord]) -> Result<(), Error> {
        check.note(reports, self.read(|books| offsets(&mut books.decider, reports))?.value);
        Ok(())
    }
}

pub(crate) fn offsets(decider: &mut Decider, reports: &[RunRecord]) -> Result<Vec<Option<i64>>, Error> {
    reports.iter().map(|report| offset(decider, report)).collect()
}

impl ShiftCheck {
    pub(crate) fn note(&mut self, reports: &[RunRecord], offsets: Vec<Option<i64>>) {
        for (report, offset) in reports.iter().zip(offsets) {
            let jobs = match offset {
                Some(0) => &mut self.matched,
                Some(seconds) => {
                    &mut self.shifted.entry(seconds).or_insert_with(|| (HashSet::default(), report.clone())).0
                }
                None => continue,
            };
            jobs.insert(FixedState::default().hash_one((&report.cluster, report.home_id())));
        }
    }
}

/// How far the report lies from the run that the ledger knows, if it knows it.
fn offset(Decider { history, store, .. }: &mut Decider, report: &RunRecord) -> Result<Option<i64>, Error> {
    let mut near: Vec<RunKey> = Vec::new();
    for job in report.ids() {
        near.extend(history.runs.keys_of(store, &report.cluster, job)?);
    }
    near.retain(|key| (key.submit - report.submit).abs() < 2 * DAY_SECONDS);
    if report.keys().any(|key| near.contains(&key)) {
        return Ok(Some(0));
    }
    // A job that scrontab starts every hour keeps its id, and looks like itself shifted.
    let Some(first) = near.first().filter(|first| near.iter().all(|key| key.submit == first.submit)) else {
        return Ok(None);
    };
    let seconds = report.submit - first.submit;
    if seconds % ZONE_STEP_SECONDS != 0 || seconds.abs() >= DAY_SECONDS {
        return Ok(None);
    }
    let known = history.runs.recall(store, &report.cluster, &near, false)?.reports;
    let is_shifted = |known: &RunRecord| {
        report.start - known.start == seconds
            && report.end.zip(known.end).is_none_or(|(end, known)| end - known == seconds)
    };
    Ok(known.iter().any(is_shifted).then_some(seconds))
}
