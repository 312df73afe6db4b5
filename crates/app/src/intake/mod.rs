//! How Slurm's reports come in, and those that could not be booked.

pub mod batch;
mod clusters;
mod import;
mod rejections;
mod retry;
