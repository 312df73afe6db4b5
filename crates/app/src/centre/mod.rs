//! The centre's policy, and how the service is doing.

pub mod last_audit;
mod metrics;
mod policy;
mod status;
