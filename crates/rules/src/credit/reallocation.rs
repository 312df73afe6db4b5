//! An account's periods, and the grant that each one brings.

use hourbook_types::{
    Day, Figure, Su,
    policy::{Bins, Kind, Measure, Step},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// One period of an account's cycle.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Period {
    pub starts: Day,
    /// The day of the next reallocation.
    pub ends: Day,
    /// Its kind's, and those made by hand for each period.
    pub grant: Su,
    /// Drawn from this period's own grant.
    pub grant_used: Su,
    /// Every charge of the period, whatever paid for it.
    pub charged: Su,
    /// Taken back from the grant, as too little of it was used in time.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cut: Su,
    /// Its bin, where the grant is another amount.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bin: Option<Su>,
}

pub(crate) fn is_zero(amount: &Su) -> bool {
    amount.is_zero()
}

impl Period {
    pub fn bin(&self) -> Su {
        self.bin.unwrap_or(self.grant)
    }

    /// The use that the next bin follows.
    pub fn measured(&self, kind: Option<&Kind>) -> Su {
        match kind.and_then(|kind| kind.bins.as_ref()).map(|bins| bins.measure) {
            Some(Measure::Total) => self.charged,
            _ => self.grant_used,
        }
    }
}

/// The whole grant that a kind's allowance gives next.
pub fn next_grant(kind: Option<&Kind>, previous: Option<&Period>) -> Su {
    match (kind.and_then(|kind| kind.bins.as_ref()), previous.filter(|period| !period.grant.is_zero())) {
        (Some(bins), Some(previous)) => next_bin(bins, previous, previous.measured(kind)),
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
    candidates.filter(|more| *more >= used && next_bin(bins, period, *more) >= period.bin()).min()
}

fn next_bin(bins: &Bins, period: &Period, used: Su) -> Su {
    // After a change of policy the last grant may be no bin any more; it then counts as the one below.
    let present = bins.amounts.partition_point(|amount| *amount <= period.bin()).saturating_sub(1);
    let moved = bins.steps.iter().find(|step| fits(step, period.grant, used)).map_or(0, |step| step.move_bins);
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
