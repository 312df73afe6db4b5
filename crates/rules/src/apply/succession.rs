//! One account becomes part of another, or takes a new name.

use std::sync::Arc;

use hourbook_types::{AccountName, Appointment, Day, Figure};

use super::{accounts::account_mut, billing};
use crate::{
    clusters::Provenance,
    credit::{
        account::{Account, MAX_FAMILY, Merged, Posted},
        lots::Movement,
    },
    state::State,
};

pub fn succeed(state: &mut State, from: &AccountName, to: &AccountName, merged_on: Option<Day>, seq: u64) {
    let was_below = state.is_within(from, to);
    let Some(mut old) = state.accounts.remove(from).map(Arc::unwrap_or_clone) else { return };
    let names = state.names_of(from).cloned().collect();
    let aliases = Arc::make_mut(&mut state.aliases);
    aliases.values_mut().filter(|name| *name == from).for_each(|name| *name = to.clone());
    aliases.insert(from.clone(), to.clone());
    aliases.remove(to);
    pass_on_inspectors(state, from, to);

    // Its place in the tree may pass to the new account, which cannot hang below itself.
    old.branch.iter_mut().filter(|_| was_below).for_each(|branch| branch.parent = None);
    old.provenance.parent.take_if(|_| was_below);
    let new = account_mut(state, to);
    take_people(new, &mut old);
    // Only a forged entry passes the limit.
    match merged_on.filter(|_| old.family().len() + new.family().len() <= MAX_FAMILY) {
        Some(day) => {
            let posted = std::mem::take(&mut old.posted).into_iter();
            add_posted(new, posted.map(|(movement, posted)| (movement.merged_by(seq), posted)));
            hand_over_charges(&mut old, new, day);
            let (earlier, later) = old.refunds.into_iter().partition(|(_, refund)| refund.day < day);
            old.refunds = earlier;
            new.refunds.extend(later);
            new.merged.push(Merged { seq, day, names, account: old });
        }
        None => lay_together(new, old),
    }
}

/// They follow a new name, but gain no sight of an account that theirs is merged into.
fn pass_on_inspectors(state: &mut State, from: &AccountName, to: &AccountName) {
    let is_new_name = state.accounts.get(to).is_none_or(|account| account.branch.is_none());
    for roles in Arc::make_mut(&mut state.roles).values_mut() {
        if roles.remove(&Appointment::Inspector(from.clone())) && is_new_name {
            roles.insert(Appointment::Inspector(to.clone()));
        }
    }
}

fn take_people(new: &mut Account, old: &mut Account) {
    new.holds.append(&mut old.holds);
    let (terms, old_terms) = (&mut new.terms, std::mem::take(&mut old.terms));
    terms.owner = terms.owner.take().or(old_terms.owner);
    // A project keeps a renamed account, but gains no say over one that its own was merged into.
    terms.project = terms.project.or(old_terms.project.filter(|_| new.branch.is_none()));
    terms.frozen = terms.frozen.take().or(old_terms.frozen);
    terms.removed_members.extend(old_terms.removed_members);
    terms.approved_qos.extend(old_terms.approved_qos);
    old_terms.members.into_iter().for_each(|(user, cap)| _ = terms.members.entry(user).or_insert(cap));
    take_provenance(new, std::mem::take(&mut old.provenance));
    match (&mut new.branch, old.branch.take()) {
        (Some(branch), Some(old)) => {
            old.users.into_iter().for_each(|(user, shares)| _ = branch.users.entry(user).or_insert(shares))
        }
        (branch, old) => *branch = branch.take().or(old),
    }
}

fn take_provenance(new: &mut Account, old: Provenance) {
    if new.branch.is_none() {
        return new.provenance = old;
    }
    new.provenance.invited.extend(old.invited);
    new.provenance.former_caps.extend(old.former_caps);
    new.provenance.has_lost_members |= old.has_lost_members;
}

fn hand_over_charges(old: &mut Account, new: &mut Account, first: Day) {
    billing::hand_over(old, new, first);
    old.charges.split_off(first).into_iter().for_each(|(unit, day, amount)| new.charges.add(unit, day, amount));
}

fn add_posted(new: &mut Account, posted: impl Iterator<Item = (Movement, Posted)>) {
    for (movement, old) in posted {
        new.posted.entry(movement).and_modify(|both| both.total += old.total).or_insert(old);
    }
}

/// At most one of the two has a cycle, so no grant comes twice.
fn lay_together(new: &mut Account, mut old: Account) {
    hand_over_charges(&mut old, new, Day::FIRST);
    add_posted(new, old.posted.into_iter());
    new.registration = new.registration.take().or(old.registration);
    new.moved_in = new.moved_in.take().or(old.moved_in);
    new.closing = new.closing.or(old.closing);
    if new.billing.is_empty() {
        new.billing = old.billing;
    }
    new.deposits.append(&mut old.deposits);
    new.extensions.append(&mut old.extensions);
    new.storage.append(&mut old.storage);
    new.refunds.append(&mut old.refunds);
    new.received.append(&mut old.received);
    new.withdrawals.append(&mut old.withdrawals);
    new.merged.append(&mut old.merged);
    for (seq, mut stake) in old.hardware {
        let own = new.hardware.get(&seq).map(|own| own.percent);
        stake.percent = Figure::sum(own.into_iter().chain([stake.percent])).unwrap_or(stake.percent);
        new.hardware.insert(seq, stake);
    }
}
