//! What the writer is asked to do, and what it answers.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use crossbeam_channel::Sender;
use hourbook_rules::{Entry, Request};
use hourbook_types::Day;

use crate::{Error, Outcome, views::Store};

/// Waiting interactive batches go ahead of waiting bulk ones.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Lane {
    Interactive,
    Bulk,
}

/// What is settled after a batch's own requests.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Settle {
    /// Nothing. An import settles once, at its end.
    Later,
    /// The accounts that the batch touched, up to today.
    Touched,
    /// Only releases the holds that are overdue.
    Holds,
    /// Overdue holds and every account, up to that day or today.
    All(Option<Day>),
}

#[derive(Debug)]
pub struct Receipt {
    /// The journal's size after the batch.
    pub seq: u64,
    /// Handed back, so that the caller need keep no copy and the writer need not free them.
    pub requests: Vec<Request>,
    /// One for each request.
    pub outcomes: Vec<Outcome>,
    /// What settling appended.
    pub settled: Vec<Entry>,
}

/// Batches of which none is booked once an earlier one has failed, as for a feed whose position would pass that one's.
#[derive(Default, Clone)]
pub struct Chain {
    pub(crate) is_broken: Arc<AtomicBool>,
}

pub(crate) struct Order {
    pub requests: Vec<Request>,
    pub settle: Settle,
    /// If one request is refused, none is booked.
    pub is_all_or_none: bool,
    pub reply: Reply,
}

pub(crate) struct Reply {
    pub sender: Sender<Result<Receipt, Error>>,
    pub chain: Chain,
}

impl Reply {
    pub fn send(self, answer: Result<Receipt, Error>) {
        self.chain.is_broken.fetch_or(answer.is_err(), Ordering::Relaxed);
        // A caller that has gone away needs no answer.
        _ = self.sender.send(answer);
    }
}

pub(crate) enum Task {
    Batch(Order),
    Copy(Copies),
    /// A query met damaged views.
    Rebuild {
        damaged: Store,
        cause: String,
        done: Sender<()>,
    },
    /// Answers once the batch under way is durable, or has failed.
    Finish(Sender<()>),
    Save,
    Stop,
}

pub(crate) struct Copies {
    /// Each ends in a newline. Those beyond `entries` are left out.
    pub lines: Vec<u8>,
    pub entries: Vec<Entry>,
    /// Hears how many were appended.
    pub reply: Sender<Result<usize, Error>>,
}
