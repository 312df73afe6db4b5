//! The single writer, recovery, views, queries and audit. The only user of sled; it knows no protocol.

mod appender;
pub mod audit;
pub mod backup;
mod batch;
mod books;
mod engine;
mod error;
mod folder;
mod proofs;
mod queries;
mod rehearsal;
mod release;
mod replay;
pub mod replica;
mod role;
mod shared;
mod shift;
mod threads;
mod views;
mod writer;

pub use hourbook_journal::{Head, Lines, give_way};

pub use self::{
    engine::{Clock, Engine, Options, Queued, system_clock},
    error::Error,
    folder::{Folder, files, read_if_there, sha256},
    queries::{Answer, EntryQuery, Pin, RunCursor, RunQuery, UsageRow},
    rehearsal::DryRun,
    release::Release,
    role::Role,
    shift::{Shift, ShiftCheck},
    views::Rejected,
    writer::{Lane, Outcome, Receipt, Settle},
};
