//! The journal, by the entry or whole.

use hourbook_rules::entry::EntryKind;
use hourbook_types::{calendar::Day, name::AccountName, words};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

/// Headers of an export, which say what it must add up to.
pub const SEQ_HEADER: &str = "hourbook-seq";
pub const ROOT_HEADER: &str = "hourbook-root";
pub const CLOSED_HEADER: &str = "hourbook-closed";

words! {
    #[derive(Default)]
    Order { #[default] Oldest = "oldest", Newest = "newest" }
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct EntrySelection {
    pub account: Option<AccountName>,
    pub kind: Option<EntryKind>,
    /// Which come first; the oldest, if left out.
    #[param(inline)]
    pub order: Option<Order>,
}

/// An entry as `schemas/entry.schema.json` describes it, with its UUID added as `id`.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[schema(value_type = Object)]
pub struct StoredEntry(pub serde_json::Map<String, serde_json::Value>);

words! {
    ExportFormat {
        /// One row for each change to an account.
        Csv = "csv",
        /// A workbook with a summary and the same rows.
        Xlsx = "xlsx",
        /// FOCUS 1.2, as CSV.
        Focus = "focus",
        Hledger = "hledger",
        Beancount = "beancount",
        /// The stored lines, byte for byte.
        Journal = "journal",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ExportQuery {
    #[param(inline)]
    pub format: ExportFormat,
    /// The first booking day; the ledger's first, if left out.
    pub from: Option<Day>,
    /// The day after the last booking day.
    pub to: Option<Day>,
    /// As it was known after this entry.
    pub as_of: Option<u64>,
}

impl ExportQuery {
    /// Whether it gives the journal from its first line and without gaps, as an audit needs it.
    pub fn is_unbroken_journal(&self) -> bool {
        self.format == ExportFormat::Journal && self.from.is_none() && self.to.is_none()
    }
}
