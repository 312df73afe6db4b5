//! Credit set aside for a running job.

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_types::{HOUR_SECONDS, Instant, JobId, Label, MAX_RUN_SECONDS, RunRecord, Su, Text, Unit, policy::Holds};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema, BorshSerialize, BorshDeserialize)]
pub struct Hold {
    pub job: JobId,
    pub cluster: Label,
    pub user: Option<Text>,
    pub partition: Option<Text>,
    /// 1 if no report gave them.
    pub nodes: u32,
    pub start: Instant,
    pub amount: Su,
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
    /// When its time limit is reached.
    pub limit_ends: Instant,
    /// When it stops counting, if no end has been reported by then.
    pub overdue_at: Instant,
}

pub fn limit_seconds(terms: &Holds, run: &RunRecord) -> u32 {
    let limit = run.limit_seconds.map_or(i64::from(terms.hours_without_limit) * HOUR_SECONDS, i64::from);
    limit.min(MAX_RUN_SECONDS) as u32
}

pub(crate) fn overdue_at(terms: &Holds, run: &RunRecord) -> Instant {
    run.start.plus_seconds(i64::from(limit_seconds(terms, run)) + i64::from(terms.grace_hours) * HOUR_SECONDS)
}
