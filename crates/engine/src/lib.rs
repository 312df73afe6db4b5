//! The single writer, recovery, views, queries and audit. The only user of sled; it knows no protocol.

pub mod audit;
pub mod backup;
mod books;
mod clock;
mod decider;
mod engine;
mod error;
mod folder;
mod notes;
mod options;
mod proofs;
mod queries;
mod rehearsal;
mod release;
pub mod repeats;
mod replay;
pub mod replica;
mod role;
mod run_lines;
mod shared;
mod tasks;
mod threads;
mod views;
mod writer;

pub use hourbook_journal::{Head, Lines, give_way};

pub use self::{
    clock::{ClockDoubt, Uptime},
    decider::Outcome,
    engine::{Engine, Queued},
    error::Error,
    folder::{Folder, files, read_if_there, sha256},
    notes::{Note, Notes},
    options::{Clock, Options, system_clock, system_uptime},
    queries::{EntryQuery, Excerpt, Grouped, Keys, Opening, Pin, Ranking, RunCursor, RunQuery, Sight, UsageRow},
    rehearsal::{DryRun, Foresight},
    release::Release,
    role::Role,
    shared::Answer,
    tasks::{Chain, Lane, Receipt, Settle},
    views::Rejected,
};
