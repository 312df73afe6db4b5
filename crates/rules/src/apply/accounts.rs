//! Accounts, their places in the tree, and who may use them.

use std::{collections::BTreeMap, sync::Arc};

use hourbook_types::{AccountName, Day, Tree};

use crate::{
    clusters::state_tree,
    command::{Amendment, Change, MoveIn, Opening},
    credit::{
        account::{Account, Registration},
        moving_in::MovedIn,
    },
    state::State,
    v1,
};

/// An account that is not known yet is opened, unfunded and flagged.
pub(crate) fn account_mut<'a>(state: &'a mut State, name: &AccountName) -> &'a mut Account {
    Arc::make_mut(state.accounts.entry(name.clone()).or_default())
}

pub(super) fn open(account: &mut Account, opening: &Opening, registration: Option<&Registration>) {
    account.registration = registration.cloned();
    account.branch.get_or_insert_default();
    opening.shares.into_iter().for_each(|shares| account.state_shares(shares));
    opening.parent.iter().for_each(|parent| account.state_parent(parent));
}

pub(crate) fn import_tree(state: &mut State, tree: &Tree) {
    if state.version == v1::VERSION { v1::import_tree(state, tree) } else { state_tree(state, tree) }
}

pub(super) fn move_in(state: &mut State, order: &MoveIn, registrations: &BTreeMap<AccountName, Registration>) {
    let currency = state.policies.on(order.at).currency;
    let unit = state.unit(order.unit, order.at).unwrap_or_default();
    for balance in &order.balances {
        let Some(registration) = registrations.get(&balance.account) else { continue };
        let account = account_mut(state, &balance.account);
        account.branch.get_or_insert_default();
        account.registration = Some(registration.clone());
        let earlier = account.moved_in.take().filter(|moved| moved.day == order.at);
        let mut balances = earlier.map(|moved| moved.balances).unwrap_or_default();
        balances.insert(unit, balance.clone());
        account.moved_in = Some(MovedIn { day: order.at, currency, balances });
    }
}

pub(super) fn amend(state: &mut State, name: &AccountName, Amendment { change, reason }: &Amendment, today: Day) {
    let given = if let Change::Member { unit, .. } = change { *unit } else { None };
    let unit = state.unit(given, today).unwrap_or_default();
    let account = account_mut(state, name);
    let terms = &mut account.terms;
    match change {
        Change::Owner(owner) => terms.owner = Some(owner.clone()),
        Change::Frozen(frozen) => terms.frozen = frozen.then(|| reason.clone()),
        Change::Member { user, cap, .. } => {
            let caps = terms.members.entry(user.clone()).or_default();
            caps.remove(&unit);
            caps.extend(cap.map(|cap| (unit, cap)));
        }
        Change::RemoveMember(user) => account.remove_member(user),
        Change::Qos { name, approved: true } => _ = terms.approved_qos.insert(name.clone()),
        Change::Qos { name, approved: false } => _ = terms.approved_qos.remove(name),
    }
}
