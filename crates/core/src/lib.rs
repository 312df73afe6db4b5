//! Hourbook's accounting: plain functions over plain data, with no I/O, clock, randomness or async.
//!
//! The modules come in layers, and each imports only from its own and earlier ones.

// Values.
pub mod amount;
pub mod calendar;
pub mod digest;
pub mod hosts;
pub mod months;
pub mod name;
pub mod offsets;
pub mod projects;
pub mod report;
pub mod requests;
pub mod roles;
pub mod spelling;
pub mod spreadsheet;
pub mod sweeps;
pub mod tokens;
pub mod tree;
pub mod versions;

// Rules.
pub mod account;
pub mod fold;
pub mod hardware;
pub mod holds;
pub mod lots;
pub mod moving_in;
pub mod policy;
pub mod pricing;
pub mod reallocation;
pub mod runs;
pub mod settling;

// The ledger.
pub mod apply;
pub mod bounds;
pub mod cautions;
pub mod command;
pub mod decide;
pub mod entry;
pub mod limits;
pub mod refusal;
pub mod register;
pub mod state;
pub mod v1;

// Read-only.
pub mod balance;
pub mod controls;
pub mod fairshare;
pub mod history;
pub mod interventions;
pub mod misuse;
pub mod money;
pub mod outlook;
pub mod quote;
pub mod simulation;
pub mod statement;
pub mod tally;
pub mod usage;
pub mod utilisation;
pub mod waiting;
pub mod warnings;
