//! Months, which close only by command. What arrives for a closed one is booked on the first open day.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    ops::Range,
    str::FromStr,
    sync::Arc,
};

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_types::{AccountName, Day, Instant, JobId, Label, ParseError, Su, Text, Unit, spelling::as_text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize)]
pub struct Month(Day);

impl Month {
    pub fn of(day: Day) -> Self {
        Self(day.first_of_month())
    }

    pub fn days(self) -> Range<Day> {
        self.0..self.0.plus_months(1)
    }

    pub fn last_day(self) -> Day {
        self.days().end.plus_days(-1)
    }

    /// "March 2026"
    pub fn in_words(self) -> String {
        self.0.date().strftime("%B %Y").to_string()
    }

    pub fn next(self) -> Self {
        Self::of(self.days().end)
    }
}

impl FromStr for Month {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        format!("{}-01", text.trim())
            .parse()
            .map(Self)
            .map_err(|_| ParseError::new(text, "a month: write it as 2026-01"))
    }
}

impl fmt::Display for Month {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.date().strftime("%Y-%m").fmt(f)
    }
}

as_text!(Month, "a month, such as 2026-01");

/// Which months are closed, and what stands in the way of closing more.
#[derive(Debug, Default, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Months {
    /// The entry of each close, by the first day that it left open.
    pub closes: BTreeMap<Day, u64>,
    /// Runs that have ended and have no price yet, by the day they started, less those that a close overrode.
    pub unpriced: BTreeMap<Day, u64>,
    /// When a message from Kafka was last booked.
    pub heard_at: Option<Instant>,
    /// The same for each topic and partition.
    pub heard_from: BTreeMap<(Text, i32), Instant>,
    /// The clusters whose runs each topic has brought.
    pub fed_by: BTreeMap<Text, BTreeSet<Label>>,
    pub gaps: Vec<Gap>,
    /// By each name that an account has had: its parent at the closes, from the first day of each that saw another.
    pub parents: Arc<BTreeMap<AccountName, Vec<(Day, AccountName)>>>,
    /// The billable history of the closed months, as the last close knew it.
    pub invoiced_history: Su,
}

/// A time in which a topic's messages may have been missed.
#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Gap {
    pub topic: Text,
    pub from: Instant,
    pub through: Instant,
}

impl Months {
    pub fn first_open_day(&self) -> Day {
        self.closes.last_key_value().map_or(Day::FIRST, |(day, _)| *day)
    }

    /// Whether `day` was closed after entry `seq` was made.
    pub(crate) fn was_closed_since(&self, seq: u64, day: Day) -> bool {
        self.closes.last_key_value().is_some_and(|(first_open, close)| day < *first_open && seq < *close)
    }

    pub(crate) fn close(&mut self, month: Month, seq: u64) {
        self.closes.insert(month.days().end, seq);
        self.unpriced = self.unpriced.split_off(&month.days().end);
    }

    /// The entry that closed the days before `to`, if one has.
    pub fn closing_entry(&self, to: Day) -> Option<u64> {
        self.closes.range(to..).next().map(|(_, seq)| *seq)
    }

    /// The day that entry `seq` is booked on. Any state from that entry on gives the same.
    pub fn booking_day(&self, seq: u64, effective: Day) -> Day {
        let closed_before = self.closes.iter().rev().find(|(_, close)| **close < seq);
        closed_before.map_or(effective, |(first_open, _)| effective.max(*first_open))
    }
}

/// Why a month may lack usage, or bill too much.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Doubt {
    OpenRejections(u64),
    UnpricedRuns(u64),
    Gap {
        from: Instant,
        through: Instant,
    },
    Unswept {
        cluster: Label,
        through: Instant,
    },
    /// So much history of earlier months would be invoiced.
    History(Su),
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::OpenRejections(count) => write!(f, "rejected rows are open ({count}), see `hourbook rejected list`"),
            Self::UnpricedRuns(count) => {
                write!(f, "runs are unpriced or waiting ({count}), see `hourbook jobs --status unpriced`")
            }
            Self::Gap { from, through } => {
                write!(
                    f,
                    "Kafka may have lost messages from {from} to {through}, so sweep that time or import a dump that covers it"
                )
            }
            Self::Unswept { cluster, through } => {
                write!(f, "{cluster} is reconciled only through {through}, so sweep it or retire it")
            }
            Self::History(amount) => write!(
                f,
                "{amount} SU of earlier months, from before this ledger, would be invoiced; if they were billed already, \
                 set charging_starts in the policy and reprice"
            ),
        }
    }
}

/// A job that began in a closing month and was still running at the close. Its charge is booked when it ends.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Accrual {
    pub account: AccountName,
    pub cluster: Label,
    pub job: JobId,
    pub user: Option<Text>,
    pub start: Instant,
    /// What its whole time limit would cost.
    pub held: Su,
    /// What it had cost when the month ended.
    pub accrued: Su,
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
}
