//! Accounts, their places in the tree, and who may use them.

use std::{collections::BTreeMap, sync::Arc};

use hourbook_types::{AccountName, Text, Tree};

use crate::{
    command::{Amendment, Change, MoveIn, Opening},
    credit::{
        account::{Account, Registration},
        moving_in::MovedIn,
    },
    state::State,
};

/// An account that is not known yet is opened, unfunded and flagged.
pub(super) fn account_mut<'a>(state: &'a mut State, name: &AccountName) -> &'a mut Account {
    Arc::make_mut(state.accounts.entry(name.clone()).or_default())
}

pub(super) fn open(account: &mut Account, opening: &Opening, registration: &Registration) {
    account.registration = Some(registration.clone());
    account.has_stated_shares |= opening.shares.is_some();
    let branch = account.branch.get_or_insert_default();
    branch.shares = opening.shares.unwrap_or(branch.shares);
    if let Some(parent) = &opening.parent {
        branch.parent = Some(parent.clone()).filter(|parent| *parent != AccountName::ROOT);
    }
}

pub(super) fn import_tree(state: &mut State, tree: &Tree) {
    for (name, branch) in tree {
        if !state.aliases.contains_key(name) {
            let branch = state.imported_branch(name, branch);
            let account = account_mut(state, name);
            account.branch = Some(branch);
            account.has_stated_shares = true;
        }
    }
}

pub(super) fn move_in(state: &mut State, order: &MoveIn, registrations: &BTreeMap<AccountName, Registration>) {
    let currency = state.policies.on(order.at).currency;
    for balance in &order.balances {
        let Some(registration) = registrations.get(&balance.account) else { continue };
        let account = account_mut(state, &balance.account);
        account.branch.get_or_insert_default();
        account.registration = Some(registration.clone());
        account.moved_in = Some(MovedIn { day: order.at, currency, balance: balance.clone() });
    }
}

pub(super) fn remove_member(Account { terms, branch, .. }: &mut Account, user: &Text) {
    terms.removed_members.insert(user.clone());
    _ = (terms.members.remove(user), branch.as_mut().map(|branch| branch.users.remove(user)));
}

pub(super) fn amend(account: &mut Account, Amendment { change, reason }: &Amendment) {
    let terms = &mut account.terms;
    match change {
        Change::Owner(owner) => terms.owner = Some(owner.clone()),
        Change::Frozen(frozen) => terms.frozen = frozen.then(|| reason.clone()),
        Change::Member { user, cap } => _ = terms.members.insert(user.clone(), *cap),
        Change::RemoveMember(user) => remove_member(account, user),
        Change::Qos { name, approved: true } => _ = terms.approved_qos.insert(name.clone()),
        Change::Qos { name, approved: false } => _ = terms.approved_qos.remove(name),
    }
}
