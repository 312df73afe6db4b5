//! From every report of a job to its runs. The result depends on the set of reports, and on their order only where two
//! are equals and contradict each other: the later is then Slurm's correction.

mod merge;
pub mod pricing;
mod resize;

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_types::{Day, RunRecord, Su, Unit, words};
use schemars::JsonSchema;

pub(crate) use self::merge::{Judge, Resolved, same_run};

words! {
    #[derive(JsonSchema, BorshSerialize, BorshDeserialize)]
    Status {
        /// Running, and holding credit.
        Held = "held",
        /// Ended and priced, perhaps at nothing.
        Charged = "charged",
        /// Ended; counted as usage, but the policy gives it no price.
        Unpriced = "unpriced",
        /// A part of a resized job whose start or end no report has given yet.
        Waiting = "waiting",
        /// No end was reported, and it is long past its time limit or gone from Slurm. It holds nothing and is not charged.
        Overdue = "overdue",
    }
}

impl Status {
    pub fn counts_as_usage(self) -> bool {
        matches!(self, Self::Charged | Self::Unpriced)
    }
}

words! {
    /// How the reports of one run contradict each other.
    #[derive(JsonSchema, BorshSerialize, BorshDeserialize)]
    Flag { SpansDiffer = "spans_differ", AccountsDiffer = "accounts_differ", UsersDiffer = "users_differ" }
}

/// One execution, as the journal now has it.
#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Run {
    pub facts: RunRecord,
    pub booked: Booked,
}

#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Booked {
    /// The entry that booked it last.
    pub seq: u64,
    pub status: Status,
    /// The day it started.
    pub day: Day,
    /// Charged or held.
    pub amount: Su,
    pub unit: Unit,
    /// The entry that set the policy which priced it.
    pub policy: u64,
    pub flags: Vec<Flag>,
    /// An admin gave it its account, and no report changes that.
    pub is_moved: bool,
}

/// A job that is requeued is submitted again within this time of its run's end.
pub const REQUEUE_SECONDS: i64 = 60;

/// The earlier reports that bear on one report, and the runs they gave.
#[derive(Debug, Default, Clone)]
pub struct Job {
    pub reports: Vec<RunRecord>,
    pub runs: Vec<Run>,
}
