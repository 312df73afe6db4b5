//! Refunds, transfers, reversals and repricing.

use std::collections::BTreeMap;

use hourbook_rules::{Transfer, credit::lots::Lot};
use hourbook_types::{AccountName, Day, JobId, Label, Su, Text, Unit};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{answers::Recorded, operation::operations};

operations! {
    tag = "corrections";

    /// Gives back what one job cost, or all that an outage hit. Usage stays as it was.
    RefundRuns { body order: RefundOrder } -> RunsChanged =
        post("/v1/refunds").id("refund").dry_run().errors(&[UnknownAccount, NotFound]);

    /// Posts the differences that a backdated policy makes, and books runs that had no price. Safe to repeat.
    RepriceRuns { body order: RepriceOrder } -> RunsChanged =
        post("/v1/repricings").id("reprice").dry_run().errors(&[UnknownAccount]);

    /// Has another account pay for a job, with its usage and its refunds. Later reports of it do not move it back.
    MoveCharge { path job: JobId, body order: MoveOrder } -> RunsChanged =
        post("/v1/jobs/{job}/move").dry_run().errors(&[UnknownAccount, NotFound]);

    /// Moves credit to another account. It keeps its kind, price and expiry.
    TransferCredit { path name: AccountName, body order: Transfer } -> CreditMoved =
        post("/v1/accounts/{name}/transfers").id("transfer").dry_run().errors(&[UnknownAccount, NotFound]);

    /// Takes back a grant, purchase, extension, refund, hardware, storage, charge, payment or write-off made by mistake.
    /// Finance may take back only the last three.
    ReverseEntry { path seq: u64, body reversal: Reversal } -> CreditMoved =
        post("/v1/entries/{seq}/reversal").id("reverse").dry_run().errors(&[NotFound]);
}

/// Which runs to make good. Everything given must hold, and a job or a time must be among it.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RefundOrder {
    pub job: Option<JobId>,
    /// Runs that were going on at or after this time: a day, a local time, or one with its offset.
    pub from: Option<String>,
    /// Runs that had started before this time.
    pub to: Option<String>,
    /// Runs on any of these nodes, as Slurm lists them.
    pub nodes: Option<Text>,
    /// Runs that ended so, such as `NODE_FAIL`.
    pub state: Option<Text>,
    pub account: Option<AccountName>,
    pub cluster: Option<Label>,
    pub partition: Option<Text>,
    /// For one run only; all of its charge, if left out.
    pub amount: Option<Su>,
    /// The credit's first day; today if left out.
    pub at: Option<Day>,
    pub reason: Text,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MoveOrder {
    /// The account that pays.
    pub to: AccountName,
    /// Where Slurm has used the id again: only the job that this account pays for now.
    pub account: Option<AccountName>,
    /// Only the job on this cluster.
    pub cluster: Option<Label>,
    /// Only the runs that started on this day.
    pub started: Option<Day>,
    pub reason: Text,
}

/// Which runs to price again by the policy that their day now has.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RepriceOrder {
    /// Only books runs that have no price yet.
    #[serde(default)]
    pub unpriced: bool,
    /// The first day whose runs count.
    pub from: Option<Day>,
    /// The first day whose runs no longer count.
    pub to: Option<Day>,
    pub account: Option<AccountName>,
    pub reason: Text,
}

/// What a refund, a repricing or a move did, or would do.
#[derive(Debug, Default, Clone, Serialize, Deserialize, ToSchema)]
pub struct RunsChanged {
    /// The last entry that the answer reflects.
    pub seq: u64,
    pub dry_run: bool,
    /// The same request came with this idempotency key before, and this is what it did then.
    pub repeated: bool,
    pub runs: u64,
    /// What the accounts gain in all of the policy's first unit, or lose if negative.
    pub change: Su,
    /// The same for each unit. Left out in a ledger that has only SU.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = BTreeMap<String, Su>)]
    pub by_unit: BTreeMap<Unit, Su>,
    pub items: Vec<AccountChange>,
    /// Why runs that were chosen were left as they are; the first 20 reasons.
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AccountChange {
    pub account: AccountName,
    pub runs: u64,
    /// What it gains, or loses if negative.
    pub change: Su,
    /// What its amounts are in. Left out in a ledger that has only SU.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Reversal {
    pub reason: Text,
}

/// The answer to a write that moves or ends credit.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct CreditMoved {
    #[serde(flatten)]
    pub recorded: Recorded,
    pub dry_run: bool,
    /// The lots that a transfer made or a closing ends.
    pub lots: Vec<Lot>,
    /// Each account concerned, in each of its units.
    pub accounts: Vec<Available>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Available {
    pub account: AccountName,
    /// Now, or as it would be after a dry run.
    pub available: Su,
    /// What its amounts are in. Left out for SU.
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
}
