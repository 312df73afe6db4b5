//! What benchmarks share: the workload, the two programs that take it, and how a process is measured.

mod ledger;
mod measure;
mod service;
mod sqlite;
mod workload;

pub use self::{
    ledger::Ledger,
    measure::{Cost, bytes_on_disk, run},
    service::Service,
    sqlite::Database,
    workload::Workload,
};
