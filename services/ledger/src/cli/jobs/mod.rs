//! What jobs used and cost, and whether one may run.

pub(super) mod efficiency;
pub(super) mod explain;
pub(super) mod misuse;
pub(super) mod quote;
pub(super) mod usage;
pub(super) mod why;
