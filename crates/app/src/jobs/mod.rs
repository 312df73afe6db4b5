//! What jobs used and cost, and whether one may run.

mod efficiency;
mod explanations;
mod misuse;
pub(crate) mod quotes;
mod snapshot;
mod usage;
