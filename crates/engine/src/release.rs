//! What this release brings to a ledger, and the entries by which it says so before it first writes.

use std::sync::Arc;

use hourbook_rules::{
    Command, Decision, Entry, NEWEST, Recalled, Request, Rules, State, apply, decide, limits::Limits, v1,
};
use hourbook_types::{DAY_SECONDS, Instant, Offsets, Policy, Text, Zone};
use uuid::Uuid;

const YEAR_SECONDS: i64 = 366 * DAY_SECONDS;
/// How far ahead offsets are journaled.
const OFFSETS_AHEAD_SECONDS: i64 = 10 * YEAR_SECONDS;
/// More are journaled before they would fall short of a command that is dated ahead.
const MIN_OFFSETS_AHEAD_SECONDS: i64 = (Limits::USUAL.years_ahead as i64 + 1) * YEAR_SECONDS;

/// All that may differ between two releases which share a journal.
#[derive(Debug, Clone, Copy)]
pub struct Release {
    /// The newest version of the rules that it knows.
    pub version: u8,
    pub limits: Limits,
    /// Its time-zone database.
    pub offsets: fn(&Zone, Instant) -> Offsets,
}

impl Release {
    pub const THIS: Self = Self { version: NEWEST, limits: Limits::USUAL, offsets: Offsets::of };

    /// The first command of a new ledger, in the policy's zone.
    pub fn begin(&self, ledger: Uuid, policy: Policy, now: Instant) -> Command {
        let offsets = (self.offsets)(&policy.timezone, now.plus_seconds(OFFSETS_AHEAD_SECONDS));
        let rules = (self.version > v1::VERSION).then_some(Rules { version: self.version, offsets });
        Command::Begin { ledger, timezone: policy.timezone.clone(), policy: Arc::new(policy), rules }
    }

    /// The `upgrade` or `zone` entry that must come before any other, with the state after it.
    pub(crate) fn prelude(&self, state: &State, now: Instant) -> Option<(Entry, State)> {
        let request = Request { actor: Text::fitted("system:upgrade"), source: None, command: self.due(state, now)? };
        let Ok(Decision::Append(entry)) = decide(state, &Recalled::default(), &request, now) else { return None };
        let mut after = state.clone();
        apply(&mut after, &entry);
        Some((entry, after))
    }

    fn due(&self, state: &State, now: Instant) -> Option<Command> {
        let latest = state.latest_time(now);
        let kept = &*state.calendar.offsets;
        let fresh = (self.offsets)(&state.calendar.zone, latest.plus_seconds(OFFSETS_AHEAD_SECONDS));
        let offsets = kept.joined(state.offsets_fixed_until(now), &fresh);
        if state.version < self.version {
            return Some(Command::Upgrade(Rules { version: self.version, offsets }));
        }
        let needed = latest.plus_seconds(MIN_OFFSETS_AHEAD_SECONDS);
        (offsets.before(needed) != kept.before(needed)).then_some(Command::SetOffsets(offsets))
    }
}
