//! Accounts and their credit.

pub mod centres;
mod changes;
mod corrections;
pub mod daily_work;
mod fairshare;
mod moving_in;
mod scenario;
mod trees;
pub mod units;
