//! Cuts a job that changed size into parts that do not overlap.
//!
//! Slurm's last record of such a job covers all of it, and a `RESIZING` message says only when its part ended.
//! Every part but the first is keyed by the instant it began, as sacct has it.

use std::borrow::Cow;

use hourbook_types::{Feed, Instant, MAX_RUN_SECONDS, RunRecord};

/// The stretch of time that one report vouches for.
pub(super) struct Part {
    pub facts: RunRecord,
    /// Its start or end is not known yet.
    pub waits: bool,
}

/// A row whose local submit time is ambiguous, read as the instant at which its job is known to have been cut.
pub(super) fn pinned_to_cut<'a>(row: &'a RunRecord, all: &[&RunRecord]) -> Cow<'a, RunRecord> {
    let Some(other_submit) = row.other_submit else { return Cow::Borrowed(row) };
    let cuts = all.iter().filter(|other| **other != row && same_job(row, other)).filter_map(|other| {
        let cut = match other.feed {
            _ if other.is_resizing() => other.end?,
            Feed::Message => start_of_whole_job(other).map(|_| other.start)?,
            Feed::Sacct => return None,
        };
        // A message's times are exact, so its word comes first.
        [row.submit, other_submit].contains(&cut).then_some((other.feed, cut))
    });
    let Some((_, submit)) = cuts.min() else { return Cow::Borrowed(row) };
    // A row that would end before that instant lies wholly in the repeated hour, and all its times were misread.
    let misread_seconds = if row.end.is_some_and(|end| end < submit) { submit - row.submit } else { 0 };
    let moved = |time: Instant| time.plus_seconds(misread_seconds);
    Cow::Owned(RunRecord {
        submit,
        other_submit: None,
        start: moved(row.start),
        end: row.end.map(moved),
        ..row.clone()
    })
}

pub(super) fn part_of(report: &RunRecord, all: &[&RunRecord]) -> Part {
    // Only a report of the same execution can be submitted no earlier and still fall within this one's time.
    let kin = all.iter().copied().filter(|other| same_job(report, other) && other.submit >= report.submit);
    let mut facts = report.clone();
    let mut waits = false;
    match (report.feed, report.end) {
        (Feed::Message, Some(end)) if report.is_resizing() => {
            match (last_cut_before(end, report, kin.clone()), first_start(end, report, kin.clone())) {
                (Some(cut), _) => (facts.submit, facts.start) = (cut, cut),
                (None, Some(start)) => facts.start = start,
                (None, None) => (facts.start, waits) = (end, true),
            }
            facts.elapsed_seconds = span(&facts);
        }
        (Feed::Message, Some(_)) => {
            let follows_cut = kin.clone().any(|other| other.is_resizing() && other.end == Some(report.start));
            if follows_cut || start_of_whole_job(report).is_some() {
                facts.submit = report.start;
            }
            facts.elapsed_seconds = report.elapsed_seconds.min(span(report));
        }
        (Feed::Sacct, end) if report.submit > report.start => {
            facts.start = end.map_or(report.submit, |end| end.min(report.submit));
            facts.elapsed_seconds = report.elapsed_seconds.min(span(&facts));
        }
        (_, None) | (Feed::Sacct, Some(_)) => {}
    }
    if report.end.is_none() {
        // If the job has moved on and this is still the part's only report, the one that cut it was lost.
        waits = kin.clone().any(|other| match other.submit == report.submit {
            true => other.end.is_some(),
            false => other.feed == Feed::Sacct && other.start == report.start,
        });
    }
    Part { facts, waits }
}

/// How long the parts ran that led up to `part`, if any did. `parts` are in order.
pub(super) fn earlier_seconds<'a>(
    part: &RunRecord,
    parts: impl DoubleEndedIterator<Item = &'a RunRecord>,
) -> Option<u32> {
    let mut start = part.start;
    let mut sum = None::<u32>;
    for earlier in parts.rev().filter(|other| other.is_resizing() && same_job(part, other)) {
        if earlier.end == Some(start) {
            (start, sum) = (earlier.start, Some(sum.unwrap_or(0).saturating_add(earlier.elapsed_seconds)));
        }
    }
    sum
}

fn span(report: &RunRecord) -> u32 {
    report.span_seconds().and_then(|seconds| seconds.try_into().ok()).unwrap_or(0)
}

/// A last message whose elapsed time exceeds its span counts from the first part's start.
fn start_of_whole_job(message: &RunRecord) -> Option<Instant> {
    let start = message.end?.plus_seconds(-i64::from(message.elapsed_seconds));
    (message.submit..message.start).contains(&start).then_some(start)
}

/// Whether a part that `message` ends may have begun at `start`.
fn in_time(start: Instant, end: Instant, message: &RunRecord) -> bool {
    (message.submit..=end).contains(&start) && end - start <= MAX_RUN_SECONDS
}

fn last_cut_before<'a>(
    end: Instant,
    message: &RunRecord,
    kin: impl Iterator<Item = &'a RunRecord> + Clone,
) -> Option<Instant> {
    // `sacct -T` ends a row with its window, which is no cut.
    let is_clipped = |row: &RunRecord| {
        let outlasts = |other: &RunRecord| (other.feed, other.submit) == (row.feed, row.submit) && other.end > row.end;
        row.feed == Feed::Sacct && kin.clone().any(outlasts)
    };
    let ends = kin.clone().filter(|other| other.is_resizing() && !is_clipped(other)).filter_map(|other| other.end);
    // A requeue's submit time, if misread by an hour, may fall within the run before it.
    let later_parts = kin.clone().filter(|other| other.other_submit.is_none() || other.start < other.submit);
    let submits = later_parts.map(|other| other.submit).filter(|submit| *submit > message.submit);
    ends.chain(submits).filter(|cut| *cut < end && in_time(*cut, end, message)).max()
}

fn first_start<'a>(
    end: Instant,
    message: &RunRecord,
    kin: impl Iterator<Item = &'a RunRecord> + Clone,
) -> Option<Instant> {
    let in_time = |start: &Instant| in_time(*start, end, message);
    // Every sacct row of a resized job has the start of the whole job.
    let kin = kin.filter(|other| other.submit == message.submit || other.start < other.submit);
    let (ended, running) = (kin.clone().filter(|other| other.end.is_some()), kin.filter(|other| other.end.is_none()));
    let from_ended = ended.clone().filter_map(|other| match other.feed {
        Feed::Message => start_of_whole_job(other),
        Feed::Sacct => Some(other.start),
    });
    // A start is moved later when nodes have to power up, so a report of the running job comes second.
    let from_running = || running.map(|other| other.start).filter(in_time).max();
    // If the last part's elapsed time is the whole job's, the job was cut in the second that it started.
    let cut_at_once = || ended.filter(|other| !other.is_resizing()).map(|last| last.start).find(|start| *start == end);
    from_ended.filter(in_time).min().or_else(from_running).or_else(cut_at_once)
}

pub(super) fn same_job(a: &RunRecord, b: &RunRecord) -> bool {
    match (a.job, b.job) {
        (Some(a), Some(b)) => a == b,
        _ => a.shown.is_some() && a.shown == b.shown,
    }
}
