//! What an account is billed for beside its runs, who pays, and what they have paid.

pub mod fees;
pub mod meters;
pub mod payers;
pub mod receivables;
