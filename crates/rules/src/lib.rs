//! Commands, entries and the state that they give: all that an audit repeats. It has no I/O, clock or randomness.

mod apply;
pub mod balance;
pub mod billing;
pub mod bounds;
mod closed_tree;
pub mod clusters;
mod command;
pub mod credit;
mod decide;
mod entry;
pub mod limits;
mod logins;
mod months;
mod refusal;
pub mod register;
pub mod runs;
mod state;
pub mod v1;
mod versions;

pub use self::{apply::*, command::*, decide::*, entry::*, months::*, refusal::*, state::*, versions::*};
