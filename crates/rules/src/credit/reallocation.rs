//! An account's periods, and the grant that each one brings.

use hourbook_types::{
    Day, Figure, Policy, Su,
    policy::{Bins, Kind, Measure, Step, Timeline},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// From the day `starts` until the day `ends` begins.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Span {
    pub starts: Day,
    pub ends: Day,
    pub months: u32,
}

/// The periods that begin from `opened` to `through`, each as long as the policy of its first day says.
///
/// Months count from `opened` itself, so 31 August is followed by the last of February and then by 31 August.
pub(crate) fn spans(
    opened: Day,
    through: Day,
    timeline: &Timeline,
    months_of: fn(&Policy) -> Option<u32>,
) -> Vec<Span> {
    let mut spans = Vec::new();
    if timeline.versions().iter().all(|version| months_of(&version.policy).is_none()) {
        return spans;
    }
    let (mut starts, mut months_so_far) = (opened, 0);
    while starts <= through && starts < Day::LAST {
        let months = months_of(timeline.on(starts));
        months_so_far += months.unwrap_or(1);
        let ends = opened.plus_months(months_so_far);
        spans.extend(months.map(|months| Span { starts, ends, months }));
        starts = ends;
    }
    spans
}

/// One period of an account's cycle.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Period {
    pub starts: Day,
    /// The day of the next reallocation.
    pub ends: Day,
    pub grant: Su,
    /// Drawn from this period's own grant.
    pub grant_used: Su,
    /// Every charge of the period, whatever paid for it.
    pub charged: Su,
}

impl Period {
    /// The use that the next bin follows.
    pub fn measured(&self, kind: Option<&Kind>) -> Su {
        match kind.and_then(|kind| kind.bins.as_ref()).map(|bins| bins.measure) {
            Some(Measure::Total) => self.charged,
            _ => self.grant_used,
        }
    }
}

pub fn next_grant(kind: Option<&Kind>, previous: Option<&Period>) -> Su {
    match (kind.and_then(|kind| kind.bins.as_ref()), previous.filter(|period| !period.grant.is_zero())) {
        (Some(bins), Some(previous)) => next_bin(bins, previous.grant, previous.measured(kind)),
        (Some(bins), None) => bins.first,
        (None, _) => kind.and_then(|kind| kind.period_grant).unwrap_or(Su::ZERO),
    }
}

/// The least measured use, no less than the present, that would not lower the account's bin.
pub fn least_use_to_keep(kind: Option<&Kind>, period: &Period) -> Option<Su> {
    let (bins, used) = (kind?.bins.as_ref()?, period.measured(kind));
    let percents = bins.steps.iter().flat_map(|step| [step.over_percent, step.from_percent]).flatten();
    let thresholds = percents
        .map(Figure::fraction)
        .filter_map(|(above, below)| Su::from_ratio(period.grant.millionths() * above, 100 * below));
    let thresholds = thresholds.chain(bins.steps.iter().filter_map(|step| step.under_su));
    let candidates = thresholds.flat_map(|exact| [exact, exact + Su::SMALLEST]).chain([used]);
    candidates.filter(|more| *more >= used && next_bin(bins, period.grant, *more) >= period.grant).min()
}

fn next_bin(bins: &Bins, grant: Su, used: Su) -> Su {
    // After a change of policy the last grant may be no bin any more; it then counts as the one below.
    let present = bins.amounts.partition_point(|amount| *amount <= grant).saturating_sub(1);
    let moved = bins.steps.iter().find(|step| fits(step, grant, used)).map_or(0, |step| step.move_bins);
    let next = bins.amounts.get(present.saturating_add_signed(moved.into())).or(bins.amounts.last());
    next.copied().unwrap_or(Su::ZERO)
}

fn fits(step: &Step, grant: Su, used: Su) -> bool {
    let against = |percent: Figure| {
        let (above, below) = percent.fraction();
        (used.millionths() * 100 * below).cmp(&(grant.millionths() * above))
    };
    step.under_su.is_none_or(|least| used < least)
        && step.over_percent.is_none_or(|percent| against(percent).is_gt())
        && step.from_percent.is_none_or(|percent| against(percent).is_ge())
}
