//! How a ledger is opened.

use std::{
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use hourbook_types::Instant;

use crate::{Error, Release, Uptime};

pub type Clock = Arc<dyn Fn() -> Instant + Send + Sync>;

pub fn system_clock() -> Instant {
    let seconds = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    Instant::EPOCH.plus_seconds(seconds.try_into().unwrap_or(i64::MAX))
}

/// It counts the time that the machine was suspended, too.
pub fn system_uptime() -> i64 {
    rustix::time::clock_gettime(rustix::time::ClockId::Boottime).tv_sec
}

#[derive(Clone)]
pub struct Options {
    pub clock: Clock,
    /// What the clock is held against. Without it, the clock is always believed.
    pub uptime: Option<Uptime>,
    pub release: Release,
    pub journal: hourbook_journal::Options,
    /// How much of the views may stay in memory, against the usual 100. At 0, every batch saves them.
    pub cache_percent: u16,
    /// Called when a write fails and the writer stops for good. A service ends its process here.
    pub on_failure: fn(&Error),
    /// Told how long each batch took to write and sync.
    pub on_sync: Arc<dyn Fn(Duration) + Send + Sync>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            clock: Arc::new(system_clock),
            uptime: None,
            release: Release::THIS,
            journal: hourbook_journal::Options::default(),
            cache_percent: 100,
            on_failure: |_| {},
            on_sync: Arc::new(|_| {}),
        }
    }
}
