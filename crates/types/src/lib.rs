//! Amounts, days, names, runs and the policy: values that are made only by parsing, so that one which exists is valid.
//! It knows nothing of the ledger.

mod amount;
mod calendar;
mod cents;
mod digest;
mod exact;
pub mod hosts;
mod name;
mod offsets;
pub mod policy;
mod projects;
mod ratio;
mod report;
mod requests;
mod roles;
pub mod spelling;
pub mod spreadsheet;
mod sweeps;
mod tokens;
mod tree;
mod unit;

pub use self::{
    amount::*, calendar::*, cents::*, digest::*, exact::*, name::*, offsets::*, policy::Policy, projects::*, ratio::*,
    report::*, requests::*, roles::*, spelling::ParseError, sweeps::*, tokens::*, tree::*, unit::*,
};
