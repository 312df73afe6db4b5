//! The journal and its audit.

mod audit;
pub mod checkpoints;
mod entries;
pub(crate) mod exports;
pub(crate) mod pipe;
mod proofs;

pub(crate) use self::entries::entry_at;
