//! Months, statements, money and billing.

mod billing;
pub mod invoice_papers;
mod invoices;
mod jobs_billed;
mod mailing;
mod meters;
mod money;
mod month_end;
mod months;
pub mod papers;
mod payments;
mod statements;
mod upload;
