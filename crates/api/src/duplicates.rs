//! Runs that were booked twice.

use std::collections::BTreeMap;

use hourbook_types::{AccountName, Instant, JobId, Label, Su, Text, Unit};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{answers::Page, operation::operations};

operations! {
    tag = "corrections";

    /// Runs that the ledger has twice, under two ids, times or clusters. It reads every run.
    ListDuplicates {} -> Page<DoubleCharge> = get("/v1/duplicates").paged();

    /// Takes back the extra booking of each.
    CorrectDuplicates { body order: DuplicatesOrder } -> DuplicatesCorrected = post("/v1/duplicates/corrections").dry_run();
}

/// The booking that would be taken back, and the one that stays.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DoubleCharge {
    /// `id`, `times` or `cluster`.
    pub differ_in: String,
    pub account: AccountName,
    pub cluster: Label,
    pub job: JobId,
    pub start: Instant,
    pub entry: u64,
    /// What the account gets back.
    pub amount: Su,
    pub kept_cluster: Label,
    pub kept_job: JobId,
    pub kept_start: Instant,
    /// What its amounts are in. Left out in a ledger that has only SU.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DuplicatesOrder {
    /// Only those that these entries booked; all, if there is none.
    #[serde(default)]
    pub entries: Vec<u64>,
    pub reason: Text,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DuplicatesCorrected {
    /// The last entry that the answer reflects.
    pub seq: u64,
    pub dry_run: bool,
    pub runs: usize,
    /// To all accounts together, in the policy's first unit.
    pub returned: Su,
    /// The same for each unit. Left out in a ledger that has only SU.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = BTreeMap<String, Su>)]
    pub by_unit: BTreeMap<Unit, Su>,
}
