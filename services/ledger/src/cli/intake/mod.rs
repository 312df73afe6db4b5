//! How Slurm's reports come in, and those that could not be booked.

pub(super) mod clusters;
pub(super) mod duplicates;
pub(super) mod import;
pub(super) mod rejected;
