//! Statements and receipts.

use hourbook_reports::statement::Statement;
use hourbook_rules::Month;
use hourbook_types::{AccountName, Day, Instant, Money, Su, Text, Unit};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::{answers::Page, operation::operations};

operations! {
    tag = "finance";

    /// What was booked on an account in a period. That of closed months never changes.
    GetStatement {
        path name: AccountName,
        query period: Period,
        /// As it was known after this entry.
        param as_of: Option<u64>,
        /// Only this one. Left out, it is in the policy's first, and `other_units` has the rest.
        param unit: Option<Unit>,
    } -> DrawnStatement = get("/v1/accounts/{name}/statement").also_as(PDF).errors(&[UnknownAccount, NotFound]);

    /// What each month's statement has as charges, the latest first, since the account was opened or first used.
    ListMonths {
        path name: AccountName,
        /// The policy's first, if left out.
        param unit: Option<Unit>,
    } -> Page<MonthCharged> = get("/v1/accounts/{name}/months").paged().errors(&[UnknownAccount]);

    /// The receipt for a purchase of credit, by its entry.
    GetReceipt { path seq: u64 } -> Receipt = get("/v1/entries/{seq}/receipt").also_as(PDF).errors(&[NotFound]);
}

#[derive(Debug, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Period {
    /// The first booking day that counts.
    pub from: Day,
    /// The first that no longer does.
    pub to: Day,
}

/// The journal that something was drawn from, which a signed checkpoint of this size can vouch for.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DrawnFrom {
    #[schema(value_type = String, format = "uuid")]
    pub ledger: Uuid,
    pub size: u64,
    /// The Merkle root, in hex.
    pub root: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DrawnStatement {
    /// The last entry that the answer reflects: for a closed period, the one that closed it.
    pub seq: u64,
    /// All of its days are in closed months, so it will never change.
    pub is_closed: bool,
    pub checkpoint: DrawnFrom,
    #[serde(flatten)]
    pub statement: Statement,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Receipt {
    /// The entry of the sale, which is the receipt's number.
    pub entry: u64,
    pub account: AccountName,
    pub recorded_at: Instant,
    pub actor: Text,
    pub amount: Su,
    pub price: Option<Money>,
    pub fund: Option<Text>,
    pub order: Option<Text>,
    pub starts: Day,
    /// What is left is forfeited as this day begins.
    pub expires: Option<Day>,
    /// The sale has been taken back since.
    pub is_reversed: bool,
    pub checkpoint: DrawnFrom,
    /// What its amounts are in. Left out for SU.
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MonthCharged {
    pub month: Month,
    pub is_closed: bool,
    pub charged: Su,
    /// What its runs were charged after it closed, or given back if negative. A later statement has that.
    pub booked_later: Su,
}
