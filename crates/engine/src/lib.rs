//! The single writer, recovery, views, queries and audit. The only user of sled; it knows no protocol.

pub mod audit;
pub mod backup;
mod books;
mod clock;
mod engine;
mod error;
mod folder;
mod options;
mod proofs;
mod queries;
mod rehearsal;
mod release;
pub mod repeats;
mod replay;
pub mod replica;
mod role;
mod shared;
mod tasks;
mod threads;
mod views;
mod writer;

pub use hourbook_journal::{Head, Lines, give_way};

pub use self::{
    books::Outcome,
    clock::{ClockDoubt, Uptime},
    engine::{Engine, Queued},
    error::Error,
    folder::{Folder, files, read_if_there, sha256},
    options::{Clock, Options, system_clock, system_uptime},
    queries::{EntryQuery, Pin, Ranking, RunCursor, RunQuery, UsageRow},
    rehearsal::{DryRun, Foresight},
    release::Release,
    role::Role,
    shared::Answer,
    tasks::{Lane, Receipt, Settle},
    views::Rejected,
};
