//! Accounts, and the credit that they get, have and lose.

pub(super) mod accounts;
pub(super) mod balances;
mod changes;
pub(super) mod corrections;
pub(super) mod deposits;
pub(super) mod hardware;
pub(super) mod lifecycle;
pub(super) mod moving_in;
pub(super) mod reports;
mod tree;
