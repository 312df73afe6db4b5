//! The journal, its audit and its copies.

pub(super) mod audit;
pub(super) mod backup;
pub(super) mod entries;
pub(super) mod promote;
