//! Amounts, days, names, runs and the policy: values that are made only by parsing, so that one which exists is valid.
//! It knows nothing of the ledger.

pub mod amount;
pub mod calendar;
pub mod digest;
pub mod hosts;
pub mod name;
pub mod offsets;
pub mod policy;
pub mod projects;
pub mod report;
pub mod requests;
pub mod roles;
pub mod spelling;
pub mod spreadsheet;
pub mod sweeps;
pub mod tokens;
pub mod tree;
