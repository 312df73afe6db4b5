//! Grants, purchases and extensions.

use hourbook_rules::{Extend, Grant, Purchase, credit::lots::LotId};
use hourbook_types::{AccountName, Day, Instant, Money, Su, Text, Unit};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    answers::{Page, Recorded},
    operation::operations,
};

operations! {
    tag = "deposits";

    /// The grants or the purchases that people have entered, the latest first. Those that were reversed are among them.
    ListDeposits {
        /// Purchases, and not grants.
        param purchases: Option<bool>,
        param account: Option<AccountName>,
    } -> Page<DepositRecord> = get("/v1/deposits").paged().errors(&[UnknownAccount]);

    /// Gives an account credit, once or in each of its periods.
    GiveGrant { path name: AccountName, body grant: Grant } -> Deposited =
        post("/v1/accounts/{name}/grants").id("grant").dry_run().errors(&[UnknownAccount, NotFound]);

    /// Sells an account credit.
    SellCredit { path name: AccountName, body purchase: Purchase } -> Deposited =
        post("/v1/accounts/{name}/purchases").id("purchase").dry_run().errors(&[UnknownAccount, NotFound]);

    /// Gives granted credit a later day to lapse on, even after it has lapsed. Its entry can be reversed.
    ExtendCredit { path name: AccountName, body order: Extend } -> Extended =
        post("/v1/accounts/{name}/extensions").id("extend").dry_run().errors(&[UnknownAccount]);
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Deposited {
    #[serde(flatten)]
    pub recorded: Recorded,
    pub account: AccountName,
    pub amount: Su,
    pub starts: Day,
    /// What is left lapses as this day begins. Null if it never does, or does with its period.
    pub expires: Option<Day>,
    pub lapses_with_period: bool,
    pub price: Option<Money>,
    /// Now, or as it would be after a dry run.
    pub available: Su,
    /// It is given in each period, until `expires` or for good. Left out if it is not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub each_period: bool,
    /// What its amounts are in. Left out for SU.
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Extended {
    #[serde(flatten)]
    pub recorded: Recorded,
    pub dry_run: bool,
    pub account: AccountName,
    /// A grant for each period is named by its entry.
    pub lots: Vec<LotId>,
    /// They lapse as this day begins.
    pub until: Day,
    /// Now, or as it would be after a dry run.
    pub available: Su,
    /// What its amounts are in. Left out for SU.
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DepositRecord {
    pub entry: u64,
    pub account: AccountName,
    pub amount: Su,
    pub each_period: bool,
    pub starts: Day,
    /// What is left lapses as this day begins. Null if it never does, or does with its period.
    pub expires: Option<Day>,
    /// What is left lapses at the end of the period that it starts in.
    pub lapses_with_period: bool,
    pub price: Option<Money>,
    pub fund: Option<Text>,
    pub order: Option<Text>,
    pub reason: Option<Text>,
    pub recorded_at: Instant,
    pub actor: Text,
    /// The entry that took it back.
    pub reversed_by: Option<u64>,
    /// What its amount is in. Left out in a ledger that has only SU.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
}
