//! The ledger's days, by the offsets from UTC that its journal holds. A newer time-zone database thus moves no run to
//! another day.

use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    calendar::{DAY_SECONDS, Day, HOUR_SECONDS, Instant, Zone},
    spelling::{read_json, write_json},
};

/// No zone has ever been as far from UTC.
const MAX_OFFSET_SECONDS: i64 = 26 * HOUR_SECONDS;

/// A zone's offsets from UTC, in seconds, since 1970.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct Offsets {
    pub initial: i32,
    /// Each time at which the clocks changed, in order, with the offset from then on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<(Instant, i32)>,
    /// Changes from this time on are not listed yet.
    pub until: Instant,
}

impl Default for Offsets {
    fn default() -> Self {
        Self { initial: 0, changes: Vec::new(), until: Instant::LAST }
    }
}

impl Offsets {
    /// By the database that is built into this program. Those of a zone with no later change last for good.
    pub fn of(zone: &Zone, until: Instant) -> Self {
        let initial = zone.rules().to_offset(Instant::EPOCH.timestamp()).seconds();
        let mut offsets = Self { initial, ..Self::default() };
        for change in zone.rules().following(Instant::EPOCH.timestamp()) {
            if change.timestamp() >= until.timestamp() {
                offsets.until = until;
                break;
            }
            offsets.push(change.timestamp().into(), change.offset().seconds());
        }
        offsets
    }

    pub fn is_well_formed(&self) -> bool {
        let mut all = self.changes.iter().map(|(_, offset)| *offset).chain([self.initial]);
        self.changes.is_sorted_by(|earlier, later| earlier.0 < later.0)
            && self.changes.last().is_none_or(|(last, _)| *last < self.until)
            && all.all(|offset| i64::from(offset).abs() <= MAX_OFFSET_SECONDS)
    }

    /// These offsets before `from`, and those of `later` from then on.
    pub fn joined(&self, from: Instant, later: &Self) -> Self {
        let mut joined = Self { until: later.until, ..self.before(from) };
        joined.push(from, later.at(from));
        joined.changes.extend(later.changes.iter().filter(|(at, _)| *at > from));
        joined
    }

    /// Cut off at `end`, so that two tables can be compared that far.
    pub fn before(&self, end: Instant) -> Self {
        let changes = self.changes.iter().copied().take_while(|(at, _)| *at < end).collect();
        Self { initial: self.initial, changes, until: self.until.min(end) }
    }

    /// A change of name alone, as from GMT to WET, is no change here.
    fn push(&mut self, at: Instant, offset: i32) {
        if offset != self.after(self.changes.len()) {
            self.changes.push((at, offset));
        }
    }

    fn at(&self, instant: Instant) -> i32 {
        self.after(self.changes.partition_point(|(at, _)| *at <= instant))
    }

    /// The offset once so many changes have passed.
    fn after(&self, changes: usize) -> i32 {
        changes.checked_sub(1).map_or(self.initial, |last| self.changes[last].1)
    }
}

/// A zone with the offsets that the ledger goes by. Times that people type or read go by the zone's own database.
#[derive(Debug, Default, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Calendar {
    #[borsh(serialize_with = "write_json", deserialize_with = "read_json")]
    pub zone: Zone,
    pub offsets: Arc<Offsets>,
}

impl Calendar {
    pub fn day_of(&self, instant: Instant) -> Day {
        let local_seconds = instant.epoch_seconds() + i64::from(self.offsets.at(instant));
        Day::FIRST.plus_days(local_seconds.div_euclid(DAY_SECONDS) as i32)
    }

    /// A midnight that the clocks skip or repeat is taken by the offset before the change.
    pub fn start_of(&self, day: Day) -> Instant {
        let midnight = i64::from(day - Day::FIRST) * DAY_SECONDS;
        let Offsets { changes, .. } = &*self.offsets;
        let mut passed = changes.partition_point(|(at, offset)| at.epoch_seconds() + i64::from(*offset) <= midnight);
        if passed > 0 && midnight < changes[passed - 1].0.epoch_seconds() + i64::from(self.offsets.after(passed - 1)) {
            passed -= 1;
        }
        Instant::EPOCH.plus_seconds(midnight - i64::from(self.offsets.after(passed)))
    }
}

/// By this program's database, for days that no journal has a say in.
impl From<Zone> for Calendar {
    fn from(zone: Zone) -> Self {
        Self { offsets: Arc::new(Offsets::of(&zone, Instant::LAST)), zone }
    }
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZoneDatabase;

    use super::*;

    #[test]
    fn days_begin_and_end_as_the_database_says_around_every_change_of_every_zone() {
        let until: Instant = "2030-01-01T00:00:00Z".parse().unwrap();
        let mut checked = 0;
        for zone in TimeZoneDatabase::bundled().available().filter_map(|name| name.as_str().parse::<Zone>().ok()) {
            let calendar = Calendar { offsets: Arc::new(Offsets::of(&zone, until)), zone };
            let rules = calendar.zone.rules();
            assert!(calendar.offsets.is_well_formed());
            for (change, _) in calendar.offsets.changes.iter().filter(|(at, _)| at.epoch_seconds() > 2 * DAY_SECONDS) {
                for instant in [change.plus_seconds(-1), *change] {
                    let day = calendar.day_of(instant);
                    assert_eq!(day.date(), rules.to_datetime(instant.timestamp()).date(), "{}", calendar.zone);
                    for day in [day, day.plus_days(1)] {
                        let start = rules.to_timestamp(day.date().into()).unwrap();
                        assert_eq!(calendar.start_of(day).timestamp(), start, "{} {day}", calendar.zone);
                    }
                }
                checked += 1;
            }
        }
        assert!(checked > 10_000);
    }
}
