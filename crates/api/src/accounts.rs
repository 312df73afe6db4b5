//! Accounts and their tree, and what happens to one after it is opened.

use std::collections::BTreeMap;

use hourbook_reports::tree_changes::TreeChange;
use hourbook_rules::{Amendment, Closure, Succession, credit::hardware::Storage};
use hourbook_types::{AccountName, Day, Label, Shares, Su, Text, Unit};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    answers::{Because, Page, Recorded, Stated},
    billing::Entered,
    corrections::CreditMoved,
    operation::operations,
};

/// Some 100,000 associations. Its entry stays well within the journal's longest line.
pub(crate) const MAX_TREE_BYTES: u64 = 8 << 20;

operations! {
    tag = "accounts";

    /// Accounts, in order of name.
    ListAccounts { query query: AccountQuery } -> Page<Account> = get("/v1/accounts").paged().errors(&[UnknownAccount]);

    /// One account.
    GetAccount { path name: AccountName } -> Stated<Account> = get("/v1/accounts/{name}").errors(&[UnknownAccount]);

    /// Opens an account, which starts its cycle. Runs that it already has stay.
    OpenAccount { body new: NewAccount } -> Opened = post("/v1/accounts").dry_run().errors(&[UnknownAccount]);

    /// Books what changed in each cluster's `sacctmgr dump` since it was last seen. It starts no cycle.
    ImportTree {
        /// Takes a dump that lacks over a quarter of its cluster's associations.
        param force: Option<bool>,
        text dump: String,
    } -> TreeImported = post("/v1/account-tree").dry_run().max_body(MAX_TREE_BYTES).errors(&[UnknownAccount]);

    /// Changes an account's owner, members, caps or approved QOS, or freezes it.
    AmendAccount { path name: AccountName, body amendment: Amendment } -> Entered =
        post("/v1/accounts/{name}/amendments").id("amend").dry_run().errors(&[UnknownAccount, NotFound]);

    /// Ends an account's cycle and all its lots. Its history stays.
    CloseAccount { path name: AccountName, body closure: Closure } -> CreditMoved =
        post("/v1/accounts/{name}/closure").id("close").dry_run().errors(&[UnknownAccount]);

    /// Undoes a close, with the credit that it ended.
    ReopenAccount { path name: AccountName, body order: Because } -> CreditMoved =
        post("/v1/accounts/{name}/reopening").id("reopen").dry_run().errors(&[UnknownAccount]);

    /// Gives an account a new name. Runs under the old one still reach it.
    RenameAccount { path name: AccountName, body order: Succession } -> CreditMoved =
        post("/v1/accounts/{name}/rename").id("rename").dry_run().errors(&[UnknownAccount]);

    /// Passes an account's lots, overdraft, hardware and members to another, and ends its cycle.
    MergeAccount { path name: AccountName, body order: Succession } -> CreditMoved =
        post("/v1/accounts/{name}/merge").id("merge").dry_run().errors(&[UnknownAccount]);
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Account {
    pub name: AccountName,
    pub kind: Option<Label>,
    /// The day its periods count from; null until it is opened.
    pub opened: Option<Day>,
    /// Null for `root`.
    pub parent: Option<AccountName>,
    pub shares: Shares,
    /// Only runs have named it: nobody opened it, and no imported tree lists it.
    pub flagged: bool,
    /// Each user's shares, from the imported tree.
    #[schema(value_type = BTreeMap<String, Shares>)]
    pub users: BTreeMap<Text, Shares>,
    pub owner: Option<Text>,
    /// The number of its project.
    pub project: Option<u32>,
    /// False for an account that never had members, which anyone may use.
    pub members_only: bool,
    /// Each with their cap in the policy's first unit, or null.
    #[schema(value_type = Object)]
    pub members: BTreeMap<Text, Option<Su>>,
    /// Each member's caps in every unit. Left out in a ledger that has only SU.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = Object)]
    pub caps: BTreeMap<Text, BTreeMap<Unit, Su>>,
    pub approved_qos: Vec<Label>,
    /// Why no job may start; null if they may.
    pub frozen: Option<Text>,
    /// Its last day.
    pub closed: Option<Day>,
    /// Runs under these still reach it.
    pub old_names: Vec<AccountName>,
    pub storage: Vec<Storage>,
    /// The clusters on which it was deleted.
    #[serde(default)]
    pub deleted_on: Vec<Label>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AccountQuery {
    /// This account and all below it.
    pub subtree: Option<AccountName>,
    /// Only accounts that are flagged, or only those that are not.
    pub flagged: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAccount {
    pub name: AccountName,
    /// One of the policy's kinds; its default kind if left out.
    pub kind: Option<Label>,
    /// The day its periods count from; today if left out.
    pub at: Option<Day>,
    pub parent: Option<AccountName>,
    pub shares: Option<Shares>,
    /// It only takes its place in the tree, as a school or department does, and starts no cycle.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_credit: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Opened {
    #[serde(flatten)]
    pub recorded: Recorded,
    pub account: Account,
    /// Now.
    pub available: Su,
    /// What its amounts are in. Left out for SU.
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct TreeImported {
    #[serde(flatten)]
    pub recorded: Recorded,
    pub accounts: usize,
    /// A user counts once in each account.
    pub users: usize,
    pub dry_run: bool,
    /// Whether a cluster's tree was seen for the first time.
    pub is_first: bool,
    pub changes: Vec<TreeChange>,
    pub warnings: Vec<String>,
}
