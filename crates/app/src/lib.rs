//! What the bank does, apart from how it is asked. Each operation of `hourbook_api` has one [`UseCase`] here, in the folder
//! of its subject, with who may ask for it. It knows nothing of sockets, HTML or terminals.

pub mod access;
mod call;
pub mod centre;
mod credit;
mod error;
pub mod figures;
pub mod finance;
pub mod intake;
mod jobs;
pub mod journal;
pub mod lists;
mod paging;
mod people;
pub mod service;
pub mod settings_file;
pub mod warning_rounds;
pub mod warnings;

// The words that every use case is written in.
use hourbook_api::ErrorCode;

use self::{
    access::{scope::Scope, *},
    call::Committed,
    paging::{Window, try_map},
    service::Service,
};
pub use self::{
    call::{Call, Dump, Load, UseCase},
    error::{Error, Result},
};
