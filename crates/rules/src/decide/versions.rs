//! Entries that set the version of the rules and the zone's offsets.

use hourbook_types::{Instant, Offsets, Zone};

use super::Draft;
use crate::{
    entry::{Effect, EntryKind},
    refusal::Refusal,
    state::State,
    v1,
    versions::{NEWEST, Rules},
};

/// A ledger of version 1 names no rules.
pub(super) fn begin(zone: &Zone, rules: Option<&Rules>) -> Result<Draft, Refusal> {
    match rules {
        Some(rules) => check_later(rules.version, v1::VERSION).and_then(|()| check_form(&rules.offsets))?,
        None if v1::offsets(zone).is_none() => return Err(Refusal::field("timezone", "version 1 had no such zone")),
        None => {}
    }
    Ok(Draft::plain(EntryKind::Ledger))
}

pub(super) fn upgrade(state: &State, rules: &Rules, now: Instant) -> Result<Draft, Refusal> {
    check_later(rules.version, state.version)?;
    check_keeps_past(state, &rules.offsets, now)?;
    // A clock that has gone back must not date the new rules before entries that the old ones decided.
    let from = state.today(state.latest_time(now));
    Ok(Draft { effect: Some(Effect::Upgraded { from }), ..Draft::plain(EntryKind::Upgrade) })
}

pub(super) fn set_offsets(state: &State, offsets: &Offsets, now: Instant) -> Result<Option<Draft>, Refusal> {
    if state.version == v1::VERSION {
        return Err(Refusal::Conflict("version 1 journals no offsets".into()));
    }
    check_keeps_past(state, offsets, now)?;
    Ok((*offsets != *state.calendar.offsets).then(|| Draft::plain(EntryKind::Zone)))
}

fn check_later(version: u8, earlier: u8) -> Result<(), Refusal> {
    if version <= earlier || version > NEWEST {
        return Err(Refusal::field("version", format!("give one after {earlier}, up to {NEWEST}")));
    }
    Ok(())
}

fn check_form(offsets: &Offsets) -> Result<(), Refusal> {
    offsets.is_well_formed().then_some(()).ok_or_else(|| Refusal::field("offsets", "no zone has such offsets"))
}

fn check_keeps_past(state: &State, offsets: &Offsets, now: Instant) -> Result<(), Refusal> {
    check_form(offsets)?;
    let fixed_until = state.offsets_fixed_until(now);
    if offsets.before(fixed_until) != state.calendar.offsets.before(fixed_until) {
        return Err(Refusal::field("offsets", format!("those before {fixed_until} are in use, and cannot change")));
    }
    Ok(())
}
