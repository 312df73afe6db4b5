//! The journal and its audit.

mod audit;
pub mod checkpoints;
mod entries;
mod exports;
mod pipe;
mod proofs;

pub(crate) use self::entries::entry_at;
