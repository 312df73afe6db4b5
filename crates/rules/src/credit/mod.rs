//! An account's credit: what comes in, what holds it, and the fold that spends it.

pub mod account;
pub mod charges;
pub mod fold;
pub mod hardware;
pub mod holds;
pub mod lots;
pub mod moving_in;
pub mod reallocation;
pub mod settling;
mod spans;
