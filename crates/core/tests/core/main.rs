//! The accounting, driven as the writer drives it. Expected figures are worked out from the published rules.

mod accounts;
mod bank;
mod conversion;
mod credit;
mod extremes;
mod fairshare;
mod holds;
mod policy;
mod pricing;
mod reallocation;
mod reports;
mod resizes;
mod runs;
mod statement;
mod usage;
mod values;
