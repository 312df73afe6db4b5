//! What benchmarks share: the workload, the programs that take it, and how a process is measured.

mod duckdb;
mod ledger;
mod measure;
pub mod portal;
pub mod scores;
mod service;
mod sqlite;
mod workload;

pub use self::{
    duckdb::load_into_duckdb,
    ledger::Ledger,
    measure::{Cost, bytes_on_disk, run},
    service::Service,
    sqlite::Database,
    workload::Workload,
};
