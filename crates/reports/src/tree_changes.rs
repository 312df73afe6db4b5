//! What a change to the tree did to the ledger's accounts, for whoever made it.

use std::collections::BTreeSet;

use hourbook_rules::{State, credit::account::Account};
use hourbook_types::{AccountName, Label, Text, words};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

words! {
    TreeChangeKind {
        AccountAdded = "account_added",
        /// On the cluster that `value` names. It keeps its credit and its history.
        AccountGone = "account_gone",
        AccountBack = "account_back",
        /// To the parent that `value` names.
        Moved = "moved",
        Shares = "shares",
        MemberAdded = "member_added",
        MemberRemoved = "member_removed",
        /// The ledger has removed them, and the cluster still lists them.
        MemberKeptOut = "member_kept_out",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TreeChange {
    pub change: TreeChangeKind,
    pub account: AccountName,
    pub user: Option<Text>,
    pub value: Option<String>,
}

/// The clusters that had the account and have lost it, under all its names.
pub fn deleted_on<'a>(state: &'a State, name: &'a AccountName) -> impl Iterator<Item = &'a Label> {
    let clusters =
        state.clusters.iter().filter(|(_, cluster)| cluster.retired.is_none() && !cluster.deleted.is_empty());
    let gone = clusters.filter(|(_, cluster)| {
        state.names_of(name).any(|name| cluster.deleted.contains(name))
            && state.names_of(name).all(|name| cluster.branch(name).is_none())
    });
    gone.map(|(cluster, _)| cluster)
}

/// `named` are the accounts that the change lists, each with its users.
pub fn tree_changes<'a>(
    before: &State,
    after: &State,
    named: impl Iterator<Item = (&'a AccountName, Vec<&'a Text>)>,
) -> Vec<TreeChange> {
    let mut listed = std::collections::BTreeMap::<_, BTreeSet<Text>>::new();
    for (name, users) in named {
        let users = users.into_iter().map(|login| after.person(login).into_owned());
        listed.entry(after.resolve(name).clone()).or_default().extend(users);
    }
    listed.iter().flat_map(|(name, listed)| of_account(before, after, name, listed)).collect()
}

fn of_account(before: &State, after: &State, name: &AccountName, listed: &BTreeSet<Text>) -> Vec<TreeChange> {
    use TreeChangeKind::*;

    let unknown = Account::default();
    let [old, new] = [before, after].map(|state| state.accounts.get(name).map_or(&unknown, AsRef::as_ref));
    let [was_gone, is_gone] = [before, after].map(|state| BTreeSet::from_iter(deleted_on(state, name)));
    let mut found = Vec::new();
    let mut note = |change, user: Option<&Text>, value: Option<String>| {
        found.push(TreeChange { change, account: name.clone(), user: user.cloned(), value });
    };
    is_gone.difference(&was_gone).for_each(|cluster| note(AccountGone, None, Some(cluster.to_string())));
    was_gone.difference(&is_gone).for_each(|cluster| note(AccountBack, None, Some(cluster.to_string())));
    match (&old.branch, &new.branch) {
        (None, Some(_)) if *name != AccountName::ROOT => note(AccountAdded, None, None),
        (Some(old), Some(new)) if was_gone == is_gone => {
            if before.parent_of(name) != after.parent_of(name) {
                note(Moved, None, after.parent_of(name).map(ToString::to_string));
            }
            if old.shares != new.shares {
                note(Shares, None, Some(new.shares.to_string()));
            }
            for (user, shares) in
                new.users.iter().filter(|(user, shares)| old.users.get(*user).is_some_and(|it| it != *shares))
            {
                note(Shares, Some(user), Some(shares.to_string()));
            }
        }
        _ => {}
    }
    new.members().difference(&old.members()).for_each(|user| note(MemberAdded, Some(user), None));
    old.members().difference(&new.members()).for_each(|user| note(MemberRemoved, Some(user), None));
    listed.iter().filter(|user| new.has_removed(user)).for_each(|user| note(MemberKeptOut, Some(user), None));
    found
}
