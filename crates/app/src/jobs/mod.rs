//! What jobs used and cost, and whether one may run.

mod explanations;
mod misuse;
mod quotes;
mod snapshot;
mod usage;
