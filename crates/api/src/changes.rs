//! Many grants, new accounts or members at once, from CSV.

use hourbook_sheets::Reading;
use hourbook_types::{AccountName, Day, Label, Shares, Su, Text, Unit};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{moving_in::MAX_SHEET_BYTES, operation::operations};

operations! {
    tag = "accounts";

    /// Gives the grants of a CSV: all of them, or none. The same rows on the same day are given once.
    ImportGrants { body sheet: GrantSheet } -> RowsTaken = post("/v1/grant-sheets").dry_run().max_body(MAX_SHEET_BYTES);

    /// Opens the accounts of a CSV: all of them, or none.
    ImportAccounts { body sheet: AccountSheet } -> RowsTaken =
        post("/v1/account-sheets").dry_run().max_body(MAX_SHEET_BYTES);

    /// Adds the members of a CSV to their accounts: all of them, or none. Safe to repeat.
    ImportMembers { body sheet: MemberSheet } -> RowsTaken = post("/v1/member-sheets").dry_run().max_body(MAX_SHEET_BYTES);
}

/// The fields beside `csv` are for the rows that leave them out.
#[derive(Debug, Default, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GrantSheet {
    /// With the columns account and amount, and any of unit, from, expires and reason.
    pub csv: String,
    #[serde(default)]
    pub reading: Reading,
    pub unit: Option<Unit>,
    pub at: Option<Day>,
    pub expires: Option<Day>,
    pub reason: Option<Text>,
    #[serde(default)]
    pub each_period: bool,
}

/// The fields beside `csv` are for the rows that leave them out.
#[derive(Debug, Default, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AccountSheet {
    /// With the column account, and any of kind, parent, shares and opened.
    pub csv: String,
    #[serde(default)]
    pub reading: Reading,
    pub kind: Option<Label>,
    pub at: Option<Day>,
    pub parent: Option<AccountName>,
    pub shares: Option<Shares>,
    #[serde(default)]
    pub no_credit: bool,
}

/// The fields beside `csv` are for the rows that leave them out.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MemberSheet {
    /// With the columns account and user, and any of cap, unit and reason. With no cap here or there, caps stay.
    pub csv: String,
    #[serde(default)]
    pub reading: Reading,
    pub cap: Option<Su>,
    pub unit: Option<Unit>,
    pub reason: Text,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RowsTaken {
    /// The last entry that the answer reflects.
    pub seq: u64,
    pub dry_run: bool,
    /// The rows that the ledger did not have.
    pub changed: usize,
    pub items: Vec<RowTaken>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RowTaken {
    pub line: u64,
    pub account: AccountName,
    /// What it does, in words.
    pub change: String,
    /// The credit that it gives.
    pub amount: Option<Su>,
    /// Null in a dry run, and where the ledger was so already.
    pub entry: Option<u64>,
    pub is_new: bool,
    /// What its amount is in. Left out in a ledger that has only SU.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
}
