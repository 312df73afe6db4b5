//! One row of sacct: a run, or a job that never had one.

use std::fmt::{self, Display};

use jiff::Timestamp;

use crate::{Account, Shape};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Completed,
    Failed,
    Timeout,
    Cancelled,
    Preempted,
    /// Another run of the job follows, unless the year ends first.
    Requeued,
    /// When the year ends.
    Running,
    /// Not a run.
    CancelledPending,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Job<'a> {
    /// The raw id, which the runs of a requeued job share.
    pub id: u64,
    /// The array's id and the task's.
    pub task: Option<(u64, u64)>,
    pub account: &'a Account,
    pub shape: Shape,
    pub limit_seconds: u64,
    pub submit: Timestamp,
    /// For a job that never ran, when it was cancelled.
    pub start: Timestamp,
    /// The end of the year, for a job that is still running.
    pub end: Timestamp,
    pub outcome: Outcome,
    pub(crate) login: usize,
    pub(crate) first_node: u64,
}

impl Job<'_> {
    pub fn user(&self) -> &str {
        &self.account.logins[self.login]
    }

    pub fn elapsed_seconds(&self) -> u64 {
        self.end.as_second().abs_diff(self.start.as_second())
    }

    pub fn ran(&self) -> bool {
        self.outcome != Outcome::CancelledPending
    }

    pub(crate) fn user_id(&self) -> u32 {
        self.account.id + 1 + self.login as u32
    }

    /// As sacct begins it.
    pub(crate) fn state(&self) -> &'static str {
        match self.outcome {
            Outcome::Completed => "COMPLETED",
            Outcome::Failed => "FAILED",
            Outcome::Timeout => "TIMEOUT",
            Outcome::Cancelled | Outcome::CancelledPending => "CANCELLED",
            Outcome::Preempted => "PREEMPTED",
            Outcome::Requeued => "REQUEUED",
            Outcome::Running => "RUNNING",
        }
    }

    pub(crate) fn node_list(&self) -> impl Display {
        let (prefix, first) = (if self.shape.gpus.is_some() { "g" } else { "c" }, self.first_node);
        fmt::from_fn(move |f| match self.shape.nodes {
            1 => write!(f, "{prefix}{first:03}"),
            nodes => write!(f, "{prefix}[{first:03}-{:03}]", first + nodes - 1),
        })
    }
}

/// Displays as nothing for `None`.
pub(crate) fn optional<T: Copy>(
    value: Option<T>,
    write: impl Fn(&mut fmt::Formatter, T) -> fmt::Result,
) -> impl Display {
    fmt::from_fn(move |f| value.map_or(Ok(()), |value| write(f, value)))
}
