//! Amounts, days, names, runs and the policy: values that are made only by parsing, so that one which exists is valid.
//! It knows nothing of the ledger.

mod amount;
mod calendar;
mod cents;
mod digest;
pub mod hosts;
mod name;
mod offsets;
pub mod policy;
mod projects;
mod report;
mod requests;
mod roles;
pub mod spelling;
pub mod spreadsheet;
mod sweeps;
mod tokens;
mod tree;

pub use self::{
    amount::*, calendar::*, cents::*, digest::*, name::*, offsets::*, policy::Policy, projects::*, report::*,
    requests::*, roles::*, spelling::ParseError, sweeps::*, tokens::*, tree::*,
};
