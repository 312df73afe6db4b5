//! Payments, write-offs, and what is still owed.

use hourbook_reports::money::Receivable;
use hourbook_rules::PaymentOrder;
use hourbook_sheets::Reading;
use hourbook_types::{AccountName, Cents, Currency, Day, Text};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    answers::{Page, Recorded},
    moving_in::MAX_SHEET_BYTES,
    operation::operations,
};

operations! {
    tag = "billing";

    /// Records a payment of an invoice, whole or in part, or the paying out of a credit note. Its entry can be reversed.
    RecordPayment { path number: u64, body order: PaymentOrder } -> Paid =
        post("/v1/invoices/{number}/payments").dry_run().errors(&[NotFound]);

    /// Gives up what is owed on an invoice, whole or in part. It needs a reason, and its entry can be reversed.
    WriteOff { path number: u64, body order: PaymentOrder } -> Paid =
        post("/v1/invoices/{number}/write-offs").dry_run().errors(&[NotFound]);

    /// Takes a CSV of payments: all of them, or none. Those that are recorded already are passed over.
    ImportPayments { body sheet: PaymentSheet } -> PaymentsTaken = post("/v1/payments").dry_run().max_body(MAX_SHEET_BYTES);

    /// Payments and write-offs that are not reversed, the latest entry first.
    ListPayments {
        /// Only this account's, under any name it has had.
        param account: Option<AccountName>,
        /// Only those of the invoice with this number.
        param invoice: Option<u64>,
    } -> Page<PaymentRecord> = get("/v1/payments").paged().errors(&[UnknownAccount, NotFound]);

    /// The invoices that are not paid in full and what is left of credit notes, by number.
    ListReceivables {
        /// As this day ends; today if left out.
        param at: Option<Day>,
        /// Only this account's, under any name it has had.
        param account: Option<AccountName>,
    } -> Page<Receivable> = get("/v1/receivables").paged().errors(&[UnknownAccount, NotFound]);
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Paid {
    #[serde(flatten)]
    pub recorded: Recorded,
    pub dry_run: bool,
    pub invoice: u64,
    pub account: AccountName,
    /// Negative where a credit note is paid out.
    pub amount: Cents,
    pub currency: Currency,
    /// After it.
    pub outstanding: Cents,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PaymentRecord {
    /// Null in a dry run.
    pub entry: Option<u64>,
    pub invoice: u64,
    pub account: AccountName,
    pub fund: Option<Text>,
    pub day: Day,
    /// Negative where a credit note is paid out.
    pub amount: Cents,
    pub currency: Currency,
    pub is_write_off: bool,
    pub reference: Option<Text>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PaymentSheet {
    /// With the columns invoice, amount and date. A column of references may name the invoices instead.
    pub csv: String,
    /// For a file without dates; today if left out.
    pub at: Option<Day>,
    /// Passes over money that came in and names no invoice.
    #[serde(default)]
    pub skip_others: bool,
    #[serde(default)]
    pub reading: Reading,
    pub reason: Option<Text>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PaymentsTaken {
    /// The last entry that the answer reflects.
    pub seq: u64,
    pub dry_run: bool,
    /// The new ones.
    pub items: Vec<PaymentRecord>,
    /// How many more were recorded already.
    pub known: usize,
    pub warnings: Vec<String>,
}
