//! The journal, by the entry or whole.

use hourbook_core::{entry::EntryKind, name::AccountName, words};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

/// Headers of an export, which say what it must add up to.
pub const SEQ_HEADER: &str = "hourbook-seq";
pub const ROOT_HEADER: &str = "hourbook-root";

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
        /// The stored lines, byte for byte.
        Journal = "journal",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ExportQuery {
    #[param(inline)]
    pub format: ExportFormat,
}
