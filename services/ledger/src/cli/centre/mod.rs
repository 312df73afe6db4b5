//! Making and serving a ledger, and the centre's policy.

pub(super) mod confirm;
pub(super) mod demo;
pub(super) mod init;
pub(super) mod policy;
pub(super) mod serve;
pub(super) mod simulate;
pub(super) mod status;
