//! Months, statements and money.

pub(super) mod money;
pub(super) mod months;
pub(super) mod statements;
