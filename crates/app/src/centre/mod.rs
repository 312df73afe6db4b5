//! The centre's policy, and how the service is doing.

mod confirmations;
pub mod last_audit;
mod metrics;
mod policy;
mod status;
