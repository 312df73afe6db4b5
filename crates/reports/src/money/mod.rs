//! Money: what was sold, earned and billed, month by month.
//!
//! A [`Bookkeeper`] reads the journal and gives each month's [`MonthBooks`]. Every report is a sum over those.

mod books;
mod cents;
mod costs;
mod flows;
mod general_ledger;
mod invoices;
mod references;
mod roll_forward;

pub use self::{
    books::{Bookkeeper, MonthBooks},
    cents::Cents,
    costs::{Cost, CostKey, costs},
    flows::Priced,
    general_ledger::{LedgerLine, general_ledger},
    invoices::{Invoice, InvoiceKind, InvoiceLine, invoices},
    roll_forward::{Interval, Roll, roll_forward},
};
