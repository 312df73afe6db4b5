//! The journal: its audit, its copies and its older formats.

mod audit;
mod backups;
mod faults;
mod recovery;
mod surroundings;
mod takeovers;
pub mod upgrades;
