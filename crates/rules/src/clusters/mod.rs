//! What the ledger knows of each cluster. Slurm's tree is shared with its admins, so the ledger keeps it as last seen.

mod seeing;
mod wanted;

use std::collections::{BTreeMap, BTreeSet};

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_types::{AccountName, Branch, Instant, Label, Shares, Swept, Text, Tree, words};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(crate) use self::seeing::{book_changes, state_tree};
pub use self::wanted::Wanted;
use crate::credit::account::MemberCaps;
use crate::state::State;

#[derive(Debug, Default, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Cluster {
    /// Its associations as they were last seen, in Slurm's own names.
    pub tree: Option<Tree>,
    /// Accounts that it had and lost. They are not made there again.
    pub deleted: BTreeSet<AccountName>,
    /// Logins that it still lists though the ledger has renamed them.
    pub renames_due: BTreeSet<Text>,
    /// The latest, oldest first.
    pub conflicts: Vec<Conflict>,
    /// Absent until an agent has stored them.
    pub agent: Option<AgentSettings>,
    /// The times whose runs an imported dump has given.
    pub covered: Vec<Swept>,
    pub retired: Option<Retirement>,
}

impl Cluster {
    pub fn branch(&self, name: &AccountName) -> Option<&Branch> {
        self.tree.as_ref()?.get(name)
    }

    /// How `tree` differs from the one last seen.
    pub fn changes_to(&self, mut tree: Tree) -> BTreeMap<AccountName, Option<Branch>> {
        let gone = self.tree.iter().flat_map(Tree::keys).filter(|name| !tree.contains_key(*name));
        let mut changes: BTreeMap<_, _> = gone.map(|name| (name.clone(), None)).collect();
        tree.retain(|name, branch| self.branch(name) != Some(branch));
        changes.extend(tree.into_iter().map(|(name, branch)| (name, Some(branch))));
        changes
    }
}

/// By its present name.
fn parent_in(state: &State, branch: &Branch) -> AccountName {
    state.resolve(branch.parent.as_ref().unwrap_or(&AccountName::ROOT)).clone()
}

#[derive(Debug, Clone, Copy, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Retirement {
    pub at: Instant,
    /// Where its sweeps go on from, should it come back.
    pub swept: Option<Swept>,
}

words! {
    /// A part of Slurm that the agent manages, unless a site keeps it for itself.
    #[derive(JsonSchema, BorshSerialize, BorshDeserialize)]
    Area {
        Credit = "credit",
        Caps = "caps",
        Freezes = "freezes",
        Accounts = "accounts",
        Members = "members",
        Shares = "shares",
        Priority = "priority",
        Nodes = "nodes",
        Gates = "gates",
    }
}

/// What must be the same on every run of a cluster's agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentSettings {
    /// Slurm's billing-hours to one SU.
    pub scale: u32,
    /// Whether fairshare factors are pushed as priorities.
    pub priority: bool,
    /// What the site keeps for itself.
    pub leave: BTreeSet<Area>,
}

impl AgentSettings {
    pub const MAX_SCALE: u32 = 1_000_000;
}

impl Default for AgentSettings {
    fn default() -> Self {
        Self { scale: 1, priority: false, leave: BTreeSet::new() }
    }
}

words! {
    #[derive(BorshSerialize, BorshDeserialize)]
    Disputed { Parent = "parent", Shares = "shares", Member = "member" }
}

/// Slurm and the ledger each changed one thing, differently. The ledger's value stands.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema, BorshSerialize, BorshDeserialize)]
pub struct Conflict {
    pub at: Instant,
    pub account: AccountName,
    pub over: Disputed,
    /// A parent, shares, or the login of a member whom the ledger had removed.
    pub in_slurm: Text,
    /// Null for such a member.
    pub in_ledger: Option<Text>,
}

/// Which of an account's place and people are the ledger's own. Only those are sent to a cluster.
#[derive(Debug, Default, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Provenance {
    /// A cluster had the account before the ledger sent it there.
    pub is_from_slurm: bool,
    /// Users of its branch whom the ledger added itself. The branch's other users came from a cluster.
    pub invited: BTreeSet<Text>,
    /// Members whose association was deleted on a cluster, while they have another or own the account.
    pub deleted: BTreeSet<(Label, Text)>,
    /// Someone was deleted in Slurm, so an empty list of members no longer lets everyone in.
    pub has_lost_members: bool,
    /// Of members who were deleted in Slurm, for when they are added again.
    pub former_caps: BTreeMap<Text, MemberCaps>,
    pub parent: Option<Stated<AccountName>>,
    pub shares: Option<Stated<Shares>>,
}

/// A value that was given in the ledger. It is sent to each cluster until it is seen there.
#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Stated<T> {
    pub value: T,
    pub settled_on: BTreeSet<Label>,
}

impl<T> Stated<T> {
    pub(crate) fn new(value: T) -> Self {
        Self { value, settled_on: BTreeSet::new() }
    }

    fn due_on(&self, cluster: &Label) -> Option<&T> {
        (!self.settled_on.contains(cluster)).then_some(&self.value)
    }
}
