//! Where an account is heading: its next grant, and the day its credit runs out.

use hourbook_rules::credit::{
    account::Account,
    fold::{Horizon, fold, kind_of},
    reallocation::{Period, least_use_to_keep, next_grant},
};
use hourbook_types::{Day, Su, policy::Timeline};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The pace is the mean charge of so many days.
pub const PACE_DAYS: u32 = 30;
pub(crate) const FORECAST_DAYS: i32 = 731;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Outlook {
    /// Null if the account gets no grant each period.
    pub next_reallocation: Option<NextReallocation>,
    /// SU a day, over the last 30 days.
    pub pace: Su,
    /// The first day in overdraft at that pace, with the grants and lapses to come. Null if not within two years.
    pub runs_out: Option<Day>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct NextReallocation {
    pub day: Day,
    /// The grant it would get with no more use.
    pub heading_for: Su,
    /// The grant it would get if the pace holds.
    pub at_this_pace: Su,
    /// How much more of the present grant it must use to keep its bin; null if no use would.
    pub use_to_keep: Option<Su>,
}

/// As seen from `horizon`: later charges are left out, and the pace takes their place.
pub fn outlook(account: &Account, timeline: &Timeline, horizon: Horizon, period: Option<&Period>) -> Outlook {
    let ((going_on, pace), first_unknown) = (at_its_pace(account, horizon), horizon.first_unknown());
    let is_overdrawn = !fold(account, timeline, horizon).overdraft.is_zero();
    let last = first_unknown.plus_days(FORECAST_DAYS - 1).max(period.map_or(Day::FIRST, |period| period.ends));
    let forecast = fold(&going_on, timeline, Horizon::EndOf(last));
    let overdrawn = forecast.overdrawn_days.iter().copied().find(|day| *day >= first_unknown);

    let next_reallocation = period.and_then(|period| {
        let kind = kind_of(account.registration.as_ref()?, timeline.on(period.ends));
        let at_this_pace = forecast.periods.iter().find(|next| next.starts == period.ends)?.grant;
        let (day, heading_for) = (period.ends, next_grant(kind, Some(period)));
        let use_to_keep = least_use_to_keep(kind, period).map(|least| least - period.measured(kind));
        (!heading_for.is_zero()).then_some(NextReallocation { day, heading_for, at_this_pace, use_to_keep })
    });
    Outlook { next_reallocation, pace, runs_out: if is_overdrawn { Some(horizon.day()) } else { overdrawn } }
}

pub(crate) fn pace(account: &Account, first_unknown: Day) -> Su {
    let lately = first_unknown.plus_days(-(PACE_DAYS as i32))..first_unknown;
    account.family().iter().map(|member| member.charges.within(lately.clone())).sum::<Su>().share(1, PACE_DAYS)
}

/// The account as it would be if it were charged `pace` on so many `days`, and nothing else from the first of them.
pub(crate) fn going_on(account: &Account, first_unknown: Day, pace: Su, days: i32) -> Account {
    let mut going_on = account.clone();
    going_on.charges.split_off(first_unknown);
    if !pace.is_zero() {
        (0..days).for_each(|later| going_on.charges.add(first_unknown.plus_days(later), pace));
    }
    going_on
}

/// The account with its pace charged on each day beyond `horizon`, and that pace.
pub(crate) fn at_its_pace(account: &Account, horizon: Horizon) -> (Account, Su) {
    let first_unknown = horizon.first_unknown();
    let pace = pace(account, first_unknown);
    let going_on =
        going_on(account, first_unknown, pace, if account.is_closed(horizon.day()) { 0 } else { FORECAST_DAYS });
    (going_on, pace)
}
