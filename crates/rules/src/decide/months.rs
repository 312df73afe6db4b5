//! Closing a month, and all before it.

use hourbook_types::{Day, Instant, Label, Su, Swept};

use super::Draft;
use crate::{
    credit::{account::Account, settling::unsettled},
    entry::{Effect, EntryKind},
    months::{Accrual, Doubt, Gap, Month},
    refusal::Refusal,
    state::State,
    v1,
};

pub(super) fn close(state: &State, month: Month, is_overridden: bool, now: Instant) -> Result<Option<Draft>, Refusal> {
    let end = month.days().end;
    if end <= state.months.first_open_day() {
        return Ok(None);
    }
    if end > state.today(now) {
        return Err(Refusal::field("month", format!("{month} is not over; close it from {end} on")));
    }
    let is_behind = |account: &Account| !unsettled(state, account, month.last_day(), now).is_empty();
    if let Some((name, _)) = state.accounts.iter().find(|(_, account)| is_behind(account)) {
        return Err(Refusal::Conflict(format!("the grants and lapses of {name} are not all posted; try again")));
    }
    let mut doubts = doubts(state, end);
    doubts.extend(earlier_history(state, month, state.today(now)).map(Doubt::History));
    if !doubts.is_empty() && !is_overridden {
        let doubts = Vec::from_iter(doubts.iter().map(Doubt::to_string)).join("; ");
        return Err(Refusal::Conflict(format!(
            "{month} cannot close: {doubts}. To close it anyway, give --override REASON"
        )));
    }
    let accruals = accruals(state, state.calendar.start_of(end));
    let effect = match state.version {
        v1::VERSION => v1::month_closed(&doubts, accruals),
        _ => Effect::MonthClosed { overridden: Vec::new(), doubts, accruals },
    };
    Ok(Some(Draft { effect: Some(effect), ..Draft::plain(EntryKind::Close) }))
}

/// The history from before `month` that its close would invoice. An old bank may have billed that already.
fn earlier_history(state: &State, month: Month, today: Day) -> Option<Su> {
    let is_meant = [month.last_day(), today].iter().any(|day| state.policies.on(*day).charging_starts.is_some());
    if state.version == v1::VERSION || is_meant {
        return None;
    }
    Some(billable_history(state, month.days().start) - state.months.invoiced_history).filter(|new| *new > Su::ZERO)
}

/// The charges for runs before the day `end` that are history, and have a price. It only tells whether there are
/// more than at the last close, so it adds up all units.
pub(crate) fn billable_history(state: &State, end: Day) -> Su {
    let timeline = &state.policies;
    let accounts = state.accounts.values().filter(|_| timeline.ever(|policy| policy.has_usage_price()));
    let members = accounts.flat_map(|account| account.family());
    let days = members.flat_map(|member| timeline.units().iter().map(move |unit| (member, *unit))).flat_map(
        |(member, unit)| {
            let first = member.moved_in.as_ref().map_or(Day::FIRST, |moved| moved.day);
            let history = member.charges.of(unit).on(first..end.min(member.history_ends(timeline)));
            history
                .filter(move |(day, _)| member.usage_price(timeline, unit, *day).is_some_and(|it| !it.per_su.is_zero()))
        },
    );
    days.map(|(_, amount)| amount).sum()
}

/// Why the days before `end` may lack usage.
fn doubts(state: &State, end: Day) -> Vec<Doubt> {
    let (months, ends_at) = (&state.months, state.calendar.start_of(end));
    let mut doubts = Vec::new();
    // A row that cannot be read has no date, so it may be of any month.
    if state.open_rejections > 0 {
        doubts.push(Doubt::OpenRejections(state.open_rejections));
    }
    let unpriced: u64 = months.unpriced.range(..end).map(|(_, count)| count).sum();
    if unpriced > 0 {
        doubts.push(Doubt::UnpricedRuns(unpriced));
    }
    let opens_at = state.calendar.start_of(months.first_open_day());
    let is_mended = |gap: &Gap| match state.version {
        v1::VERSION => v1::is_gap_mended(state, gap),
        _ => is_mended(state, gap, Swept { from: gap.from.max(opens_at), through: gap.through.min(ends_at) }),
    };
    let mut gaps = months.gaps.iter().filter(|gap| gap.from < ends_at && gap.through >= opens_at);
    if let Some(Gap { from, through, .. }) = gaps.find(|gap| !is_mended(gap)) {
        doubts.push(Doubt::Gap { from: *from, through: *through });
    }
    let behind = state.sweeps.iter().filter(|(_, swept)| swept.through < ends_at);
    doubts.extend(behind.map(|(cluster, swept)| Doubt::Unswept { cluster: cluster.clone(), through: swept.through }));
    doubts
}

/// Whether sacct has given the runs of that time, for each cluster that the topic may have lost some of.
fn is_mended(state: &State, gap: &Gap, time: Swept) -> bool {
    let has_all_runs = |name: &Label| state.has_all_runs(name, time);
    match state.months.fed_by.get(&gap.topic) {
        Some(clusters) => clusters.iter().map(|name| state.cluster_named(name)).all(|name| {
            has_all_runs(name) || state.clusters.get(name).is_some_and(|cluster| cluster.retired.is_some())
        }),
        None => state.sweeps.keys().all(has_all_runs) && state.clusters.keys().any(has_all_runs),
    }
}

fn accruals(state: &State, ends_at: Instant) -> Vec<Accrual> {
    let holds = state.accounts.iter().flat_map(|(name, account)| account.holds.values().map(move |hold| (name, hold)));
    let each = holds.filter(|(_, hold)| hold.start < ends_at).map(|(name, hold)| {
        let seconds = |until: Instant| u32::try_from(until - hold.start).unwrap_or(u32::MAX);
        Accrual {
            account: name.clone(),
            cluster: hold.cluster.clone(),
            job: hold.job,
            user: hold.user.clone(),
            start: hold.start,
            held: hold.amount,
            unit: hold.unit,
            accrued: hold.amount.share(seconds(ends_at), seconds(hold.limit_ends)),
        }
    });
    each.collect()
}
