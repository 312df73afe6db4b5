//! Accounts and their credit.

mod corrections;
pub mod daily_work;
mod fairshare;
mod moving_in;
mod scenario;
mod trees;
