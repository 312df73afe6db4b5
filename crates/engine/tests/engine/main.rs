//! The engine on real folders, with a clock that the tests move.

mod audit;
mod campus;
mod daily_work;
mod forgery;
mod lease;
mod ledger;
mod model;
mod overlap;
mod properties;
mod queries;
mod recovery;
mod rehearsal;
mod shift;
mod simulator;
mod statements;
mod story;
mod versions;
mod writing;
