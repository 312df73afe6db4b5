//! Opening balances from another bank, and comparisons with it.

pub use hourbook_sheets::{
    DateOrder, DecimalMark, Reading,
    comparison::{Comparison, Discrepancy},
    openings::OpeningTotals,
};
use hourbook_types::{Day, Su, Unit};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    answers::{Recorded, Stated},
    operation::operations,
};

/// JSON doubles each quote, tab and line end.
pub(crate) const MAX_SHEET_BYTES: u64 = 2 * hourbook_sheets::MAX_TEXT_BYTES as u64;

operations! {
    tag = "moving in";

    /// Opens accounts with what another bank says they have: all of them, or none. Safe to repeat.
    MoveIn { body sheet: OpeningSheet } -> MovedIn = post("/v1/opening-balances").dry_run().max_body(MAX_SHEET_BYTES);

    /// Holds another bank's figures against the ledger's, account by account. It changes nothing.
    Compare { body sheet: ComparisonSheet } -> Stated<Comparison> = post("/v1/comparisons").only_asks().max_body(MAX_SHEET_BYTES);
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OpeningSheet {
    /// The text of the file, up to 8 MiB.
    pub csv: String,
    /// The figures are those of this day's beginning.
    pub at: Day,
    /// Takes the place of an account's earlier opening.
    #[serde(default)]
    pub replace: bool,
    #[serde(default)]
    pub reading: Reading,
    /// The policy's first, if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MovedIn {
    #[serde(flatten)]
    pub recorded: Recorded,
    pub dry_run: bool,
    pub at: Day,
    /// In the file.
    pub accounts: usize,
    /// Those of them that had not moved in with these figures before.
    pub moved_in: usize,
    /// Of the whole file.
    #[serde(flatten)]
    pub totals: OpeningTotals,
    pub warnings: Vec<String>,
    /// What its amounts are in. Left out for SU.
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ComparisonSheet {
    /// The text of the file, up to 8 MiB.
    pub csv: String,
    /// The figures are those of this day's beginning; of now, if left out.
    pub at: Option<Day>,
    /// The first day that `used` counts; that of each account's period, if left out.
    pub used_from: Option<Day>,
    /// The largest difference that passes; 0 if left out.
    #[serde(default)]
    pub tolerance: Su,
    #[serde(default)]
    pub reading: Reading,
    /// The policy's first, if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
}
