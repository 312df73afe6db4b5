//! A seeded, made-up year or more of a campus cluster under the `hpc3` policy, in Slurm's formats.
//!
//! The same [`Plan`] gives the same jobs on every machine: all draws are whole numbers from one ChaCha stream.
//! Memory grows with accounts, not with runs. Nothing here uses the ledger's code, so [`Totals`] can check it.

mod accounts;
mod dice;
mod job;
mod jobs;
mod messages;
mod sacct;
mod shape;
mod totals;
mod tree;
mod year;

use jiff::Timestamp;

pub use crate::{
    accounts::{Account, Hardware, Kind, Purchase},
    job::{Job, Outcome},
    jobs::Jobs,
    sacct::Times,
    shape::Shape,
    totals::Totals,
};
use crate::{dice::Dice, year::Year};

pub const CLUSTER: &str = "campus";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Plan {
    pub seed: u64,
    /// Those that run jobs; their schools are extra. With fewer than four, none has GPUs.
    pub accounts: usize,
    /// Executions, ended or still running. Jobs that were cancelled while pending are extra.
    pub runs: u64,
    pub years: u64,
    pub ends: Timestamp,
}

pub struct Campus {
    plan: Plan,
    year: Year,
    accounts: Vec<Account>,
}

impl Campus {
    /// # Panics
    /// If the plan has no accounts.
    pub fn new(plan: Plan) -> Self {
        assert!(plan.accounts > 0, "a campus needs an account");
        let year = Year::ending(plan.ends.as_second(), plan.years);
        let accounts = accounts::found(plan.accounts, year.first_day(), &mut Dice::new(plan.seed, 0));
        Self { plan, year, accounts }
    }

    /// Roughly from the busiest down.
    pub fn accounts(&self) -> &[Account] {
        &self.accounts
    }

    /// In order of first submission, with the runs of a requeued job together. Every call gives the same.
    pub fn jobs(&self) -> Jobs<'_> {
        Jobs::new(self)
    }
}
