//! Closing months.

use hourbook_rules::{Accrual, Month};
use hourbook_types::{Instant, Text};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    answers::{Page, Stated},
    operation::operations,
};

operations! {
    tag = "finance";

    /// Every close, the earliest first.
    ListCloses {} -> Page<Close> = get("/v1/closes").paged();

    /// Closes a month and all before it, for good. For one that is closed already, it gives the close that did so.
    CloseMonth { body order: CloseOrder } -> Stated<Close> = post("/v1/closes");
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CloseOrder {
    /// It and all before it are closed, for good.
    pub month: Month,
    /// Why it may close though usage may be missing.
    #[serde(rename = "override")]
    pub overriding: Option<Text>,
    /// Says what would happen, and closes nothing.
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Close {
    pub month: Month,
    /// Null in a dry run.
    pub entry: Option<u64>,
    pub closed_at: Instant,
    pub actor: Text,
    #[serde(rename = "override")]
    pub overriding: Option<Text>,
    /// What would have kept it open.
    pub overridden: Vec<Text>,
    pub accruals: Vec<Accrual>,
    /// What failed after the month was closed, in the answer to that order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}
