//! Commands, entries and the state that they give: all that an audit repeats. It has no I/O, clock or randomness.

pub mod apply;
pub mod balance;
pub mod bounds;
pub mod command;
pub mod credit;
pub mod decide;
pub mod entry;
pub mod limits;
pub mod months;
pub mod refusal;
pub mod register;
pub mod runs;
pub mod state;
pub mod v1;
pub mod versions;
