//! The journal, by the entry or whole.

use hourbook_rules::{Entry, EntryKind};
use hourbook_types::{AccountName, Day, words};
use serde::{Deserialize, Serialize};
use utoipa::openapi::Type;
use utoipa::{IntoParams, ToSchema};

use crate::operation::Header;
use crate::{answers::Page, operation::operations, wire::File};

/// Headers of an export, which say what it must add up to.
pub const SEQ_HEADER: &str = "hourbook-seq";
pub const ROOT_HEADER: &str = "hourbook-root";
pub const CLOSED_HEADER: &str = "hourbook-closed";
const EXPORT_HEADERS: &[Header] = &[
    (SEQ_HEADER, Type::Integer, "The last entry read"),
    (CLOSED_HEADER, Type::Boolean, "`true` if that entry closed the period, so that these bytes are final"),
    (ROOT_HEADER, Type::String, "For the journal without `from` and `to`: its RFC 6962 root, in hex"),
];
pub const XLSX_TYPE: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
const EXPORT_TYPES: &[&str] = &["text/csv", "text/plain", "application/x-ndjson", XLSX_TYPE];

operations! {
    tag = "journal";

    /// Entries of the journal, in order.
    ListEntries { query selection: EntrySelection } -> Page<StoredEntry> =
        get("/v1/entries").paged().errors(&[UnknownAccount]);

    /// One entry.
    GetEntry { path seq: u64 } -> StoredEntry = get("/v1/entries/{seq}").errors(&[NotFound]);

    /// The entries booked in a period, or the journal as it is stored. An export that breaks off fails the connection.
    ///
    /// Four run at once, and a fifth is answered 503. The journal without `from` and `to` does not count.
    Export { query query: ExportQuery } -> File =
        get("/v1/export").gives(EXPORT_TYPES).headers(EXPORT_HEADERS).errors(&[NotFound]);
}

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

impl TryFrom<StoredEntry> for Entry {
    type Error = serde_json::Error;

    fn try_from(StoredEntry(mut fields): StoredEntry) -> serde_json::Result<Self> {
        fields.remove("id");
        serde_json::from_value(fields.into())
    }
}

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
