//! The accounting, driven as the writer drives it. Expected figures are worked out from the published rules.

mod accounts;
mod answers;
mod bank;
mod conversion;
mod corrections;
mod credit;
mod extremes;
mod fairshare;
mod forged;
mod holds;
mod lifecycle;
mod moving_in;
mod policy;
mod pricing;
mod reallocation;
mod register;
mod reports;
mod resizes;
mod runs;
mod script;
mod statement;
mod usage;
mod values;
