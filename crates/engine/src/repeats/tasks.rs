//! An array's task that one dump names only as `16_7`, and another only by its raw id.
//!
//! Sibling tasks may be alike in all else, so they are paired by count. Which is which is left to a report with both ids.

use std::mem;

use foldhash::{HashMap, HashSet};
use hourbook_rules::runs::Run;
use hourbook_types::{Feed, Instant, JobId, Label, RunKey, RunRecord};

use super::{Twin, agree, are_alike, as_reported, shift::Shifts};
use crate::{Error, books::Books, views::listings::Listed};

/// A cluster, a submit time and a start.
type Moment = (Label, Instant, Instant);

#[derive(Default)]
pub(super) struct Tasks {
    /// The known runs that lack one of their ids, and the dump's rows that may be those.
    moments: HashMap<Moment, (Vec<Run>, Vec<RunRecord>)>,
    /// The dump names tasks, so its rows with only a raw id are of plain jobs.
    has_task_ids: bool,
}

fn moment(run: &RunRecord) -> Moment {
    (run.cluster.clone(), run.submit, run.start)
}

fn lacks_an_id(run: &RunRecord) -> bool {
    run.feed == Feed::Sacct && run.ids().count() == 1
}

/// A task's raw id is its array's or a later one.
pub(super) fn may_be_one(a: &RunRecord, b: &RunRecord) -> bool {
    let fits = |shown: &RunRecord, raw: &RunRecord| match (shown.job, shown.shown, raw.job) {
        (None, Some(JobId::Task(array, _)), Some(raw)) => raw >= array,
        (None, Some(JobId::Component(leader, offset)), Some(raw)) => leader.checked_add(offset) == Some(raw),
        _ => false,
    };
    lacks_an_id(a) && lacks_an_id(b) && (fits(a, b) || fits(b, a)) && agree(&a.end, &b.end) && are_alike(a, b)
}

/// Those that share their moment with `run`, and have the id that it lacks.
pub(super) fn counterparts(Books { decider, listings, .. }: &mut Books, run: &RunRecord) -> Result<Vec<Run>, Error> {
    if !lacks_an_id(run) || run.job.is_some() && !listings.catalogue.has_tasks_without_raw_id {
        return Ok(Vec::new());
    }
    let first = Listed { start: run.start, key: RunKey { job: JobId::Raw(0), submit: Instant::EPOCH }, profile: 0 };
    let page = &listings.runs.read(&decider.store, &decider.state.calendar.day_of(run.start))?.0;
    let keys = page.range(first..).map(|(listed, _)| listed).take_while(|listed| listed.start == run.start);
    let is_other_kind =
        |key: &RunKey| key.submit == run.submit && matches!(key.job, JobId::Raw(_)) == run.job.is_none();
    let mut found = Vec::new();
    for key in keys.map(|listed| listed.key).filter(is_other_kind).collect::<std::collections::BTreeSet<_>>() {
        found.extend(decider.history.runs.runs_at(&decider.store, &run.cluster, key)?);
    }
    found.retain(|known| known.facts.start == run.start && lacks_an_id(&known.facts));
    Ok(found)
}

impl Tasks {
    pub fn take(&mut self, books: &mut Books, all: &[&RunRecord], unknown: &[&RunRecord]) -> Result<(), Error> {
        self.has_task_ids |= all.iter().any(|row| row.shown.is_some());
        let rows =
            Vec::from_iter(unknown.iter().filter(|row| lacks_an_id(row) && (row.job.is_none() || !self.has_task_ids)));
        let mut asked = HashSet::default();
        let fresh = Vec::from_iter(
            rows.iter().filter(|row| !self.moments.contains_key(&moment(row)) && asked.insert(moment(row))),
        );
        let found = fresh.iter().map(|row| counterparts(books, row)).collect::<Result<Vec<_>, _>>()?;
        for (row, known) in fresh.into_iter().zip(found).filter(|(_, known)| !known.is_empty()) {
            self.moments.insert(moment(row), (known, Vec::new()));
        }
        for row in rows {
            self.moments.entry(moment(row)).and_modify(|(_, rows)| rows.push(RunRecord::clone(row)));
        }
        Ok(())
    }

    /// The rows that are known runs. A run that the dump itself lists is none of its other rows.
    pub fn paired(&mut self, shifts: &Shifts) -> impl Iterator<Item = ((Label, RunKey), Twin)> + use<> {
        let mut paired = Vec::new();
        for (mut known, mut rows) in mem::take(&mut self.moments).into_values() {
            known.retain(|run| !shifts.has_matched(&run.facts));
            rows.sort_by_key(RunRecord::key);
            rows.dedup_by_key(|row| row.key());
            rows.retain(|row| row.job.is_none() || !self.has_task_ids);
            // Those with the same end first, since one that is still running fits any of its siblings.
            for needs_same_end in [true, false] {
                rows.retain(|row| {
                    let fits =
                        |run: &Run| may_be_one(&as_reported(run), row) && (run.facts.end == row.end || !needs_same_end);
                    let Some(run) = known.iter().position(fits).map(|place| known.swap_remove(place)) else {
                        return true;
                    };
                    let twin = match (run.facts.end, row.end) {
                        (None, Some(_)) => Twin::mistimed(&run),
                        _ => Twin::Stands,
                    };
                    paired.push(((row.cluster.clone(), row.key()), twin));
                    false
                });
            }
        }
        paired.into_iter()
    }
}
