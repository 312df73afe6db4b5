//! Keeps a clock that jumps ahead from dating entries. Grants, lapses and releases follow it, and none can be undone.

use std::{fmt, sync::Arc};

use hourbook_types::{DAY_SECONDS, HOUR_SECONDS, Instant};
use parking_lot::Mutex;

use crate::Clock;

/// Seconds since the machine started, which no setting of the date changes.
pub type Uptime = Arc<dyn Fn() -> i64 + Send + Sync>;

/// A smaller step is a correction, and is believed at once.
const MAX_STEP_SECONDS: i64 = HOUR_SECONDS;
/// A larger one that lasts so long is a correction too, as after a virtual machine was paused.
const PROBATION_SECONDS: i64 = 15 * 60;
/// Beyond this, only a person can tell a leap of the clock from a ledger that lay idle.
const MAX_UNATTESTED_SECONDS: i64 = 190 * DAY_SECONDS;

/// Why the machine's clock is not believed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ClockDoubt {
    /// It jumped while the ledger was open, which goes on by its own count.
    Jumped { shows: Instant },
    /// The ledger was opened long after its last entry, and has no count of its own.
    Unattested { shows: Instant, last_entry: Instant },
}

impl fmt::Display for ClockDoubt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Jumped { shows } => {
                write!(
                    f,
                    "this machine's clock jumped ahead to {shows}, so the ledger keeps its own time; check the clock"
                )
            }
            Self::Unattested { shows, last_entry } => write!(
                f,
                "this machine's clock says {shows}, over half a year after the last entry ({last_entry}), so nothing is \
                 written; mend the clock, or if it is right, run `hourbook confirm date` with today's date"
            ),
        }
    }
}

pub(crate) struct Watch {
    clock: Clock,
    /// Without it, the clock is always believed.
    uptime: Option<Uptime>,
    count: Mutex<Count>,
}

#[derive(Default)]
struct Count {
    /// The last time that was believed, less the uptime then.
    booted_at: Option<Instant>,
    /// The uptime at which the clock jumped.
    doubted_since: Option<i64>,
}

impl Watch {
    pub fn new(clock: Clock, uptime: Option<Uptime>) -> Self {
        Self { clock, uptime, count: Mutex::default() }
    }

    /// Begins the count now, and not at the first request.
    pub fn start(&self, last_entry: impl FnOnce() -> Option<Instant>) {
        if self.uptime.is_some() {
            self.read(last_entry);
        }
    }

    /// The time to go by. `last_entry` is asked only while the clock is in doubt, or at first.
    pub fn read(&self, last_entry: impl FnOnce() -> Option<Instant>) -> (Instant, Option<ClockDoubt>) {
        let shows = (self.clock)();
        let Some(uptime) = self.uptime.as_ref().map(|uptime| uptime()) else { return (shows, None) };
        let mut count = self.count.lock();
        let Some(counted) = count.booted_at.map(|booted_at| booted_at.plus_seconds(uptime)) else {
            if let Some(last_entry) = last_entry().filter(|last| shows - *last > MAX_UNATTESTED_SECONDS) {
                return (shows, Some(ClockDoubt::Unattested { shows, last_entry }));
            }
            count.booted_at = Some(shows.plus_seconds(-uptime));
            return (shows, None);
        };
        let step = shows - counted;
        if step > MAX_STEP_SECONDS {
            let has_lasted = uptime - *count.doubted_since.get_or_insert(uptime) >= PROBATION_SECONDS;
            let is_attested = || last_entry().is_some_and(|last| shows - last <= MAX_STEP_SECONDS);
            if !(has_lasted && step <= MAX_UNATTESTED_SECONDS || is_attested()) {
                return (counted, Some(ClockDoubt::Jumped { shows }));
            }
        }
        count.doubted_since = None;
        // The count does not follow a clock that has gone far back, or its return would look like a jump.
        if step >= -MAX_STEP_SECONDS {
            count.booted_at = Some(shows.plus_seconds(-uptime));
        }
        (shows, None)
    }

    /// What the machine says, believed or not.
    pub fn shown(&self) -> Instant {
        (self.clock)()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

    use super::*;

    const YEAR: i64 = 365 * DAY_SECONDS;

    #[test]
    fn a_jump_is_believed_only_if_it_is_small_or_lasts_or_is_attested() {
        let [shown, up] = [(); 2].map(|()| Arc::new(AtomicI64::new(0)));
        let (clock, uptime) = (shown.clone(), up.clone());
        let at = |seconds| Instant::EPOCH.plus_seconds(10 * YEAR + seconds);
        let watch = Watch::new(Arc::new(move || at(clock.load(Relaxed))), Some(Arc::new(move || uptime.load(Relaxed))));
        for (uptime, clock, last_entry, goes_by, is_doubted) in [
            (0, YEAR, 0, YEAR, true),
            (10, 10, 0, 10, false),
            (20, YEAR, 0, 20, true),
            (5_000, YEAR, 0, 5_000, true),
            (5_010, -YEAR, 0, -YEAR, false),
            (5_020, 5_020, 0, 5_020, false),
            (5_030, 6_000, 0, 6_000, false),
            (5_040, 90_000, 0, 6_010, true),
            (5_940, 90_900, 0, 90_900, false),
            (5_950, YEAR, YEAR, YEAR, false),
        ] {
            up.store(uptime, Relaxed);
            shown.store(clock, Relaxed);
            let (now, doubt) = watch.read(|| Some(at(last_entry)));
            assert_eq!((now, doubt.is_some()), (at(goes_by), is_doubted), "at uptime {uptime}");
        }
    }
}
