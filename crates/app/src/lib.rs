//! What the bank does, apart from how it is asked: who may, the work itself, and the state that front ends share.
//! It knows nothing of HTTP, HTML or terminals.

pub mod access;
pub mod balances;
pub mod books;
pub mod bulk;
pub mod checkpoints;
pub mod contacts;
pub mod error;
pub mod figures;
pub mod import;
pub mod intake;
pub mod kept_balances;
pub mod last_audit;
pub mod meters;
pub mod munge;
pub mod papers;
pub mod ranks;
pub mod requests;
pub mod retry;
pub mod service;
pub mod settings_file;
pub mod side_file;
pub mod sign_ins;
pub mod warning_rounds;
pub mod warnings;
