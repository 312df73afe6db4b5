//! Cuts a job that changed size into parts that do not overlap.
//!
//! Slurm's last record of such a job covers all of it, and a `RESIZING` message says only when its part ended.
//! Every part but the first is keyed by the instant it began, as sacct has it.

use super::merge::same_job;
use crate::{
    calendar::Instant,
    report::{Feed, Report},
};

/// The stretch of time that one report vouches for.
pub(super) struct Part {
    pub facts: Report,
    /// Its start or end is not known yet.
    pub waits: bool,
}

pub(super) fn part_of(report: &Report, all: &[&Report]) -> Part {
    // Only a report of the same execution can be submitted no earlier and still fall within this one's time.
    let kin = all.iter().copied().filter(|other| same_job(report, other) && other.submit >= report.submit);
    let mut facts = report.clone();
    let mut waits = false;
    match (report.feed, report.end) {
        (Feed::Message, Some(end)) if report.is_resizing() => {
            match (last_cut_before(end, report, kin.clone()), first_start(end, report, kin)) {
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
        // If the job has ended and this is still its only report, the message that cut this part was lost.
        (_, None) => waits = kin.clone().any(|other| other.submit == report.submit && other.end.is_some()),
        (Feed::Sacct, Some(_)) => {}
    }
    Part { facts, waits }
}

fn span(report: &Report) -> u32 {
    report.span_seconds().and_then(|seconds| seconds.try_into().ok()).unwrap_or(0)
}

/// A last message whose elapsed time exceeds its span counts from the first part's start.
fn start_of_whole_job(message: &Report) -> Option<Instant> {
    let start = message.end?.plus_seconds(-i64::from(message.elapsed_seconds));
    (message.submit..message.start).contains(&start).then_some(start)
}

fn last_cut_before<'a>(end: Instant, message: &Report, kin: impl Iterator<Item = &'a Report>) -> Option<Instant> {
    let cuts = kin.flat_map(|other| {
        [other.end.filter(|_| other.is_resizing()), Some(other.submit).filter(|submit| *submit > message.submit)]
    });
    cuts.flatten().filter(|cut| *cut < end).max()
}

fn first_start<'a>(end: Instant, message: &Report, kin: impl Iterator<Item = &'a Report> + Clone) -> Option<Instant> {
    let in_time = |start: &Instant| (message.submit..=end).contains(start);
    let from_ended = kin.clone().filter(|other| other.end.is_some()).filter_map(|other| match other.feed {
        Feed::Message => start_of_whole_job(other),
        Feed::Sacct => (other.submit == message.submit || other.start < other.submit).then_some(other.start),
    });
    // A start is moved later when nodes have to power up, so a report of the running job comes second.
    let from_running =
        kin.filter(|other| other.end.is_none() && other.submit == message.submit).map(|other| other.start);
    from_ended.filter(in_time).min().or_else(|| from_running.filter(in_time).max())
}
