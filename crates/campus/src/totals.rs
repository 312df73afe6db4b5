//! What a ledger under `hpc3` must hold once it has booked some jobs.

use crate::{Job, Outcome};

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Totals {
    /// Runs that ended. The seconds and the charge are theirs alone.
    pub ended: u64,
    pub running: u64,
    pub never_ran: u64,
    pub cpu_seconds: u64,
    pub gpu_seconds: u64,
    pub node_seconds: u64,
    /// Of an SU.
    pub charged_millionths: u64,
    /// For the running jobs, each up to its time limit.
    pub held_millionths: u64,
}

impl Totals {
    pub fn add(&mut self, job: &Job) {
        let (shape, seconds) = (&job.shape, job.elapsed_seconds());
        match job.outcome {
            Outcome::CancelledPending => self.never_ran += 1,
            Outcome::Running => {
                self.running += 1;
                self.held_millionths += shape.price_millionths(job.limit_seconds);
            }
            _ => {
                self.ended += 1;
                self.cpu_seconds += shape.cpus * seconds;
                self.gpu_seconds += shape.gpu_count() * seconds;
                self.node_seconds += shape.nodes * seconds;
                self.charged_millionths += shape.price_millionths(seconds);
            }
        }
    }

    /// In SU, to six places.
    pub fn charged(&self) -> String {
        decimal(self.charged_millionths)
    }

    /// In SU, to six places.
    pub fn held(&self) -> String {
        decimal(self.held_millionths)
    }
}

impl<'a> FromIterator<Job<'a>> for Totals {
    fn from_iter<I: IntoIterator<Item = Job<'a>>>(jobs: I) -> Self {
        let mut totals = Self::default();
        jobs.into_iter().for_each(|job| totals.add(&job));
        totals
    }
}

fn decimal(millionths: u64) -> String {
    format!("{}.{:06}", millionths / 1_000_000, millionths % 1_000_000)
}
