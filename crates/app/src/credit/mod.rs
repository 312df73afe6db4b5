//! Accounts, and the credit that they get, have and lose.

mod accounts;
mod balances;
mod bulk;
mod changes;
mod corrections;
mod deposits;
mod hardware;
mod moving_in;
mod reallocations;
mod reports;

pub(crate) use self::bulk::totals;
pub(crate) use self::corrections::available;
