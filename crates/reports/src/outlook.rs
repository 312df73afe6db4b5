//! Where an account is heading: its next grant, and the day its credit runs out.

use hourbook_rules::credit::{
    account::Account,
    fold::{Horizon, cuts_ahead, fold},
    reallocation::{Period, least_use_to_keep, next_grant},
};
use hourbook_types::{Day, Su, Unit, policy::Timeline};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The pace is the mean charge of so many days, or of all that a younger account has had.
pub const PACE_DAYS: u32 = 30;
pub(crate) const FORECAST_DAYS: i32 = 731;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Outlook {
    /// Null if the account gets no grant each period.
    pub next_reallocation: Option<NextReallocation>,
    /// Credit a day, over the last 30 days.
    pub pace: Su,
    /// The days that `pace` is the mean of, if the account is younger than 30.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pace_days: Option<u32>,
    /// The first day in overdraft at that pace, with what running jobs hold and the grants and lapses to come. Null if not within two years.
    pub runs_out: Option<Day>,
    /// The next cut to its grant, if it has not used enough to be spared that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_cut: Option<NextCut>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct NextCut {
    pub day: Day,
    /// What it would lose with no more use.
    pub heading_for: Su,
    /// How much more it must use before that day to lose nothing.
    pub use_to_keep: Su,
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
pub fn outlook(
    account: &Account,
    timeline: &Timeline,
    unit: Unit,
    horizon: Horizon,
    period: Option<&Period>,
    held: Su,
) -> Outlook {
    let (at_its_pace, pace) = at_its_pace(account, unit, horizon, held);
    let first_unknown = horizon.first_unknown();
    let is_overdrawn = !fold(account, timeline, unit, horizon).overdraft.is_zero();
    let last = first_unknown.plus_days(FORECAST_DAYS - 1).max(period.map_or(Day::FIRST, |period| period.ends));
    let forecast = fold(&at_its_pace, timeline, unit, Horizon::EndOf(last));
    let overdrawn = forecast.overdrawn_days.iter().copied().find(|day| *day >= first_unknown);

    let next_reallocation = period.and_then(|period| {
        let day = period.ends;
        let kind = account.allowance(timeline.on(period.ends), unit);
        let at_this_pace = forecast.periods.iter().find(|next| next.starts == day)?;
        // Only bins follow use, and only a fold knows what is given beside the bin.
        let heading_for = match (kind.and_then(|kind| kind.bins.as_ref()), at_this_pace.bin) {
            (None, _) => at_this_pace.grant,
            (Some(_), None) => next_grant(kind, Some(period)),
            (Some(_), Some(_)) => period_at_rest(account, timeline, unit, first_unknown, day)?.grant,
        };
        let use_to_keep = least_use_to_keep(kind, period).map(|least| least - period.measured(kind));
        let at_this_pace = at_this_pace.grant;
        (!heading_for.is_zero()).then_some(NextReallocation { day, heading_for, at_this_pace, use_to_keep })
    });
    let next_cut = period.and_then(|period| cuts(account, timeline, unit, horizon, period).into_iter().next());
    let runs_out = if is_overdrawn { Some(horizon.day()) } else { overdrawn };
    let pace_days =
        Some(days_of_pace(account, unit, first_unknown)).filter(|days| *days < PACE_DAYS && !pace.is_zero());
    Outlook { next_reallocation, pace, pace_days, runs_out, next_cut }
}

/// The first day in overdraft among so many from `first_unknown`, as the outlook has it.
pub(crate) fn overdrawn_within(
    account: &Account,
    timeline: &Timeline,
    unit: Unit,
    first_unknown: Day,
    days: i32,
    held: Su,
) -> Option<Day> {
    let going_on = going_on(account, unit, first_unknown, (pace(account, unit, first_unknown), days), held);
    let forecast = fold(&going_on, timeline, unit, Horizon::EndOf(first_unknown.plus_days(days - 1)));
    forecast.overdrawn_days.into_iter().find(|day| *day >= first_unknown)
}

/// Those that the account's use so far would not spare it, in order.
pub(crate) fn cuts(
    account: &Account,
    timeline: &Timeline,
    unit: Unit,
    horizon: Horizon,
    period: &Period,
) -> Vec<NextCut> {
    let mut cut_before = period.cut;
    let ahead = cuts_ahead(account, timeline, horizon.day()).into_iter().filter_map(|(day, cuts)| {
        let then = period_at_rest(account, timeline, unit, horizon.first_unknown(), day)?;
        let heading_for = then.cut - std::mem::replace(&mut cut_before, then.cut);
        let least = cuts.iter().filter(|cut| !cut.cut_percent.is_zero()).map(|cut| then.least_use(cut.under_percent));
        (!heading_for.is_zero()).then_some(NextCut {
            day,
            heading_for,
            use_to_keep: least.max()? - then.use_against_cuts(),
        })
    });
    ahead.collect()
}

/// As `day` begins, if nothing more is used.
fn period_at_rest(account: &Account, timeline: &Timeline, unit: Unit, first_unknown: Day, day: Day) -> Option<Period> {
    fold(&going_on(account, unit, first_unknown, (Su::ZERO, 0), Su::ZERO), timeline, unit, Horizon::StartOf(day))
        .periods
        .pop()
}

/// An account is as old as its opening, its first credit or its first charge, whichever came first.
fn days_of_pace(account: &Account, unit: Unit, first_unknown: Day) -> u32 {
    let beginnings = account.family().into_iter().flat_map(|member| {
        let opened = member.registration.as_ref().map(|registration| registration.opened);
        let charged = member.charges.of(unit).days().next().map(|(day, _)| day);
        opened.into_iter().chain(charged).chain(member.deposits.values().map(|deposit| deposit.starts))
    });
    beginnings.min().map_or(PACE_DAYS, |first| ((first_unknown - first).max(1).unsigned_abs()).min(PACE_DAYS))
}

pub(crate) fn pace(account: &Account, unit: Unit, first_unknown: Day) -> Su {
    let lately = first_unknown.plus_days(-(PACE_DAYS as i32))..first_unknown;
    account.charged(unit, lately).share(1, days_of_pace(account, unit, first_unknown))
}

/// The account as it would be if it were charged `pace` on so many `days` and `held` on the first, and nothing else.
pub(crate) fn going_on(
    account: &Account,
    unit: Unit,
    first_unknown: Day,
    (pace, days): (Su, i32),
    held: Su,
) -> Account {
    let mut going_on = account.clone();
    going_on.charges.split_off(first_unknown);
    going_on.charges.add(unit, first_unknown, held);
    if !pace.is_zero() {
        (0..days).for_each(|later| going_on.charges.add(unit, first_unknown.plus_days(later), pace));
    }
    going_on
}

/// The account with its pace charged on each day beyond `horizon` and its holds on the first, and that pace.
pub(crate) fn at_its_pace(account: &Account, unit: Unit, horizon: Horizon, held: Su) -> (Account, Su) {
    let first_unknown = horizon.first_unknown();
    let pace = pace(account, unit, first_unknown);
    let days = if account.is_closed(horizon.day()) { 0 } else { FORECAST_DAYS };
    (going_on(account, unit, first_unknown, (pace, days), held), pace)
}
