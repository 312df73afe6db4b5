//! The roll-forward, costs, the general-ledger upload and invoices.

use hourbook_reports::money::{Cost, Interval, Invoice, LedgerLine, Roll};
use hourbook_types::{AccountName, Day, Unit};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{File, answers::Page, operation::operations, statements::DrawnFrom};

operations! {
    tag = "finance";

    /// Prepaid money: opening + moved in + sold − earned − forfeited − refunded = closing.
    RollForward {
        query months: Months,
        /// A row for each month, if left out, or for each fiscal year.
        param by: Option<Interval>,
    } -> Page<Roll> = get("/v1/roll-forward").paged();

    /// What was paid for and what was given, by fund, school, department, account or month.
    ListCosts {
        query months: Months,
        /// Any of `month`, `school`, `department`, `account` and `fund`, joined by commas. Left out, there is one item
        /// of totals for each currency.
        param by: Option<String>,
        /// Only the money for this credit. Left out, all money, and sums of credit are of the policy's first unit.
        param unit: Option<Unit>,
    } -> Page<Cost> = get("/v1/costs").id("costs").paged();

    /// Balanced debits and credits for each month, under the account codes of the policy.
    GeneralLedger { query months: Months } -> Page<LedgerLine> =
        get("/v1/general-ledger").paged().also_as(CSV).errors(&[NotFound, Conflict]);

    /// The invoices and credit notes of closed months, by number. The PDF is their register.
    ListInvoices {
        query months: Months,
        /// Only this account's, under any name it has had.
        param account: Option<AccountName>,
    } -> Page<Invoice> = get("/v1/invoices").paged().also_as(PDF).errors(&[UnknownAccount]);

    /// One invoice or credit note. It never changes.
    GetInvoice { path number: u64 } -> DrawnInvoice = get("/v1/invoices/{number}").also_as(PDF).errors(&[NotFound]);

    /// What its account was charged and refunded for runs in an invoice's month, as CSV.
    GetInvoiceJobs { path number: u64 } -> File = get("/v1/invoices/{number}/jobs").gives(&["text/csv"]).errors(&[NotFound]);
}

/// Money is kept by whole months.
#[derive(Debug, Default, Clone, Copy, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Months {
    /// The first day of the first month that counts.
    pub from: Option<Day>,
    /// The first day of the first month that no longer does.
    pub to: Option<Day>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DrawnInvoice {
    #[serde(flatten)]
    pub invoice: Invoice,
    pub checkpoint: DrawnFrom,
}
