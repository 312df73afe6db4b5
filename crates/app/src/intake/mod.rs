//! How Slurm's reports come in, and those that could not be booked.

pub mod batch;
pub(crate) mod clusters;
mod controls;
mod coverage;
mod duplicates;
pub mod import;
mod namesakes;
mod rejections;
mod retry;
mod spool;
mod trees;
