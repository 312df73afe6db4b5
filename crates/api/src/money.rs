//! The roll-forward, costs, the general-ledger upload and invoices.

use hourbook_reports::money::{Interval, Invoice};
use hourbook_types::{calendar::Day, name::AccountName, words};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::statements::DrawnFrom;

/// Money is kept by whole months.
#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Months {
    /// The first day of the first month that counts.
    pub from: Option<Day>,
    /// The first day of the first month that no longer does.
    pub to: Option<Day>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RollQuery {
    /// A row for each month, if left out, or for each fiscal year.
    #[param(inline)]
    pub by: Option<Interval>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct CostQuery {
    /// Any of `month`, `school`, `department`, `account` and `fund`, joined by commas. Left out, there is one item of
    /// totals for each currency.
    pub by: Option<String>,
}

words! {
    #[derive(Default)]
    UploadForm { #[default] Json = "json", Csv = "csv" }
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct UploadQuery {
    /// JSON, if left out. CSV comes whole, not in pages.
    #[param(inline)]
    pub format: Option<UploadForm>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct InvoiceQuery {
    /// Only this account's, under any name it has had.
    pub account: Option<AccountName>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DrawnInvoice {
    #[serde(flatten)]
    pub invoice: Invoice,
    pub checkpoint: DrawnFrom,
}
