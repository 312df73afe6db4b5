//! Closing a month, and all before it.

use super::Draft;
use crate::{
    calendar::{Day, Instant},
    entry::{Effect, EntryKind},
    months::{Accrual, Month},
    name::Text,
    refusal::Refusal,
    settling::unsettled,
    state::State,
};

pub(super) fn close(state: &State, month: Month, is_overridden: bool, now: Instant) -> Result<Option<Draft>, Refusal> {
    let end = month.days().end;
    if end <= state.months.first_open_day() {
        return Ok(None);
    }
    if end > state.today(now) {
        return Err(Refusal::field("month", format!("{month} is not over; close it from {end} on")));
    }
    let is_behind = |account| !unsettled(account, &state.policies, end.plus_days(-1)).is_empty();
    if let Some((name, _)) = state.accounts.iter().find(|(_, account)| is_behind(account)) {
        return Err(Refusal::Conflict(format!("the grants and lapses of {name} are not all posted; try again")));
    }
    let doubts = doubts(state, end);
    if !doubts.is_empty() && !is_overridden {
        let doubts = doubts.join("; ");
        return Err(Refusal::Conflict(format!(
            "{month} cannot close: {doubts}. To close it anyway, give --override REASON"
        )));
    }
    let overridden = doubts.iter().map(|doubt| Text::fitted(doubt)).collect();
    let effect = Effect::MonthClosed { overridden, accruals: accruals(state, state.zone.start_of(end)) };
    Ok(Some(Draft { effect: Some(effect), ..Draft::plain(EntryKind::Close) }))
}

/// Why the days before `end` may lack usage.
fn doubts(state: &State, end: Day) -> Vec<String> {
    let (months, ends_at) = (&state.months, state.zone.start_of(end));
    let mut doubts = Vec::new();
    // A row that cannot be read has no date, so it may be of any month.
    if state.open_rejections > 0 {
        doubts.push(format!("rejected rows are open ({}), see `hourbook rejected list`", state.open_rejections));
    }
    let unpriced: u64 = months.unpriced.range(..end).map(|(_, count)| count).sum();
    if unpriced > 0 {
        doubts.push(format!("runs are unpriced or waiting ({unpriced}), see `hourbook jobs --status unpriced`"));
    }
    let is_swept = |from: Instant, through: Instant| {
        !state.sweeps.is_empty() && state.sweeps.values().all(|swept| swept.from <= from && through <= swept.through)
    };
    let opens_at = state.zone.start_of(months.first_open_day());
    let mut gaps = months.gaps.iter().filter(|(from, through)| *from < ends_at && *through >= opens_at);
    if let Some((from, through)) = gaps.find(|(from, through)| !is_swept(*from, *through)) {
        doubts.push(format!("Kafka may have lost messages from {from} to {through}, so sweep that time"));
    }
    let behind = state.sweeps.iter().filter(|(_, swept)| swept.through < ends_at);
    doubts.extend(
        behind.map(|(cluster, swept)| format!("{cluster} is reconciled only through {}, so sweep it", swept.through)),
    );
    doubts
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
            accrued: hold.amount.share(seconds(ends_at), seconds(hold.limit_ends)),
        }
    });
    each.collect()
}
