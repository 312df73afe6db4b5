//! Requests that wait, and projects that are about to end.

use std::collections::BTreeSet;

use hourbook_rules::State;
use hourbook_types::{Day, Instant, RequestKind, Text};

use super::{Thresholds, Warning, WarningKind};

pub(super) fn waiting(state: &State, thresholds: &Thresholds, now: Instant) -> impl Iterator<Item = Warning> {
    let undecided = state.requests.iter().filter(|(_, asked)| asked.ruling.is_none());
    undecided.filter(move |(_, asked)| now - asked.at >= thresholds.request_seconds.into()).map(|(number, asked)| {
        let (wish, day) = (Text::fitted(&asked.wish.in_words()), state.calendar.day_of(asked.at));
        let summary = format!("Request {number} is waiting: on {day}, {} asked for {wish}", asked.by);
        let advice = format!("Its approver should approve or decline it; `hourbook request show {number}` says more.");
        Warning {
            path: Some(format!("/requests/{number}")),
            account: asked.wish.account().map(|name| state.resolve(name).clone()),
            project: state.project_asking(&asked.wish),
            request: Some(*number),
            ..Warning::new(WarningKind::RequestWaiting, &number.to_string(), summary, advice)
        }
    })
}

/// One whose renewal is asked for already is left to its approver.
pub(super) fn ending(state: &State, thresholds: &Thresholds, today: Day) -> impl Iterator<Item = Warning> {
    let renewals = state.requests.values().filter_map(|asked| match asked.wish {
        RequestKind::Renewal { project } if asked.ruling.is_none() => Some(project),
        _ => None,
    });
    let renewing: BTreeSet<u32> = renewals.collect();
    state.projects.iter().filter_map(move |(number, project)| {
        let is_soon = |last: &Day| (0..thresholds.project_days.into()).contains(&(*last - today));
        let last = project.ends.filter(|last| is_soon(last) && !renewing.contains(number))?;
        let summary = format!("Project {number} ({}) ends on {last}", project.title);
        let advice = "After that day no job starts on its accounts. To go on, its owner should request a renewal.";
        Some(Warning {
            path: Some(format!("/projects/{number}")),
            project: Some(*number),
            ..Warning::new(WarningKind::ProjectEnding, &format!("{number}:{last}"), summary, advice.into())
        })
    })
}
