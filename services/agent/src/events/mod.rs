//! Starts from `squeue` and ends from `sacct`, which every Slurm has, and their delivery.

mod kafka;
mod spool;

use std::collections::BTreeSet;

use hourbook_api::{self as api, Client, Events};
use hourbook_types::{Instant, RunRecord};

use crate::slurm::{Slurm, now};

pub use self::{kafka::Kafka, spool::Spool};

/// An end reaches slurmdbd a little after it happened.
const OVERLAP_SECONDS: i64 = 120;
/// Anything older is the sweep's.
const MAX_LOOK_BACK_SECONDS: i64 = 3_600;

/// Remembers the last answers, so that only news is spooled.
#[derive(Default)]
pub struct Watch {
    running: BTreeSet<RunRecord>,
    ended: BTreeSet<RunRecord>,
    ends_seen_at: Option<Instant>,
}

impl Watch {
    /// Starts are spooled even while slurmdbd is away.
    pub fn poll(&mut self, slurm: &Slurm, spool: &Spool) -> anyhow::Result<()> {
        let starts = slurm.running().and_then(|running| spool_news(&mut self.running, running, spool));
        let began = now();
        let from = self.ends_seen_at.unwrap_or(began).max(began.plus_seconds(-MAX_LOOK_BACK_SECONDS));
        spool_news(&mut self.ended, slurm.ended_since(from.plus_seconds(-OVERLAP_SECONDS))?, spool)?;
        self.ends_seen_at = Some(began);
        starts
    }
}

fn spool_news(known: &mut BTreeSet<RunRecord>, found: Vec<RunRecord>, spool: &Spool) -> anyhow::Result<()> {
    let timeless = |run: &RunRecord| RunRecord { seen_at: None, ..run.clone() };
    spool.add(&Vec::from_iter(found.iter().filter(|run| !known.contains(&timeless(run)))))?;
    *known = found.iter().map(timeless).collect();
    Ok(())
}

pub enum Outlet {
    Kafka(Box<Kafka>),
    Rest(Client),
}

impl Outlet {
    pub fn deliver(&mut self, events: Vec<RunRecord>) -> anyhow::Result<()> {
        match self {
            Self::Kafka(kafka) => kafka.publish(&events),
            Self::Rest(ledger) => Ok(ledger.call(api::BookEvents { events: Events { events } }).map(drop)?),
        }
    }
}
