//! Months, statements and money.

mod invoice_papers;
mod money;
mod months;
pub mod papers;
mod statements;
mod upload;
