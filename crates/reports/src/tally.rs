//! What became of the rows of a dump or the messages of a feed.

use hourbook_rules::{Decision, Entry, EntryKind, runs::Status};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Default, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Tally {
    /// Runs that were new and have a price, if only of nothing.
    pub charged: u64,
    /// Reports that changed an earlier charge or usage.
    pub adjusted: u64,
    /// Reports of runs that were known, and changed no charge.
    pub duplicates: u64,
    /// Rows that could not be read. Each is on record, and can be retried.
    pub rejected: u64,
    /// Runs that were new, and that the policy gives no price.
    pub unpriced: u64,
    /// Running jobs, which now hold credit.
    pub held: u64,
    /// Parts of resized jobs whose start or end is not known yet.
    pub waiting: u64,
    /// Jobs shown as running long past their time limit, which are not charged.
    pub overdue: u64,
    /// Reports that contradict another of their run in span, account or user.
    pub flagged: u64,
    /// Rows that are no runs: steps, and jobs that never started.
    pub skipped: u64,
}

impl Tally {
    /// Counts what a report gave.
    pub fn count(&mut self, decision: &Decision) {
        match decision {
            Decision::Append(entry) => self.count_entry(entry),
            Decision::Nothing | Decision::Repeat(_) => self.duplicates += 1,
            Decision::Contradicted => (self.duplicates, self.flagged) = (self.duplicates + 1, self.flagged + 1),
        }
    }

    fn count_entry(&mut self, entry: &Entry) {
        let gained = |wanted: fn(Status) -> bool| {
            let booked = entry.bookings().iter().filter(|booking| wanted(booking.status)).count();
            booked.saturating_sub(entry.mends().iter().filter(|mend| wanted(mend.status)).count()) as u64
        };
        let before = *self;
        let (ended, unpriced) = (gained(Status::counts_as_usage), gained(|status| status == Status::Unpriced));
        self.charged += ended.saturating_sub(unpriced);
        self.unpriced += unpriced;
        self.held += gained(|status| status == Status::Held);
        self.waiting += gained(|status| status == Status::Waiting);
        self.overdue += gained(|status| status == Status::Overdue);
        self.adjusted += u64::from(entry.kind == EntryKind::Adjustment);
        self.duplicates += u64::from(*self == before);
        self.flagged += u64::from(entry.bookings().iter().any(|booking| !booking.flags.is_empty()));
    }
}
