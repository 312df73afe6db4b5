//! Notices a dump read in the wrong time zone, which would make every known run look new.

use std::collections::BTreeMap;

use hourbook_core::{
    calendar::DAY_SECONDS,
    report::{Report, RunKey},
};

use crate::{Engine, Error, books::Decider};

const ZONE_STEP_SECONDS: i64 = 15 * 60;
/// So many shifted runs are no coincidence, however many others match.
const MANY: u64 = 5;

#[derive(Debug, Default)]
pub struct ShiftCheck {
    matched: u64,
    shifted: BTreeMap<i64, Shift>,
}

/// Runs of a dump that the ledger knows with all their times moved by one offset.
#[derive(Debug, Clone)]
pub struct Shift {
    /// Positive if the dump's times are later.
    pub seconds: i64,
    pub runs: u64,
    pub example: Report,
}

impl ShiftCheck {
    /// One such run proves nothing, and a few count only if they are at least half of those known.
    pub fn verdict(self) -> Option<Shift> {
        let commonest = self.shifted.into_values().max_by_key(|shift| shift.runs)?;
        (commonest.runs >= MANY || commonest.runs >= self.matched.max(2)).then_some(commonest)
    }
}

impl Engine {
    pub fn check_shift(&self, check: &mut ShiftCheck, reports: &[Report]) -> Result<(), Error> {
        let offsets = self.read(|books| {
            reports.iter().map(|report| offset(&mut books.decider, report)).collect::<Result<Vec<_>, _>>()
        })?;
        for (report, offset) in reports.iter().zip(offsets.value) {
            match offset {
                Some(0) => check.matched += 1,
                Some(seconds) => {
                    check
                        .shifted
                        .entry(seconds)
                        .or_insert_with(|| Shift { seconds, runs: 0, example: report.clone() })
                        .runs += 1;
                }
                None => {}
            }
        }
        Ok(())
    }
}

/// How far the report lies from the run that the ledger knows, if it knows it.
fn offset(Decider { history, store, .. }: &mut Decider, report: &Report) -> Result<Option<i64>, Error> {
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
    let is_shifted = |known: &Report| {
        report.start - known.start == seconds
            && report.end.zip(known.end).is_none_or(|(end, known)| end - known == seconds)
    };
    Ok(known.iter().any(is_shifted).then_some(seconds))
}
