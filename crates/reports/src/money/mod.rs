//! Money: what was sold, earned, billed and paid, month by month.
//!
//! A [`Bookkeeper`] reads the journal and gives each month's [`MonthBooks`]. Every report is a sum over those.

mod bills;
mod books;
mod costs;
mod flows;
mod general_ledger;
mod invoices;
mod lines;
mod pricing;
mod receivables;
mod references;
mod roll_forward;
mod tiers;

pub use self::{
    books::{Bookkeeper, MonthBooks},
    costs::{Cost, CostKey, costs},
    general_ledger::{LedgerLine, general_ledger},
    invoices::{Invoice, InvoiceKind, invoices},
    lines::{InvoiceLine, LineKind, MoneyLine},
    pricing::Priced,
    receivables::{Age, Aged, Receivable, ages, receivables},
    roll_forward::{Interval, Roll, roll_forward},
};
