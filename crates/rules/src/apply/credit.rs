//! Credit that is entered by hand, and the hardware that earns it.

use std::{collections::BTreeMap, sync::Arc};

use hourbook_types::{AccountName, Figure, Su, policy::LotKind};

use super::{accounts::account_mut, refunds};
use crate::{
    credit::{
        account::{Account, Posted, Refund},
        hardware::{Hardware, Removal, Stake},
        lots::{Deposit, LotEvent, LotId, Movement, Origin},
    },
    entry::Entry,
    state::State,
};

/// A deposit that is dated ahead, or is for each period, has no postings yet.
pub(super) fn deposit(account: &mut Account, entry: &Entry, deposit: &Deposit) {
    account.deposits.insert(entry.seq, deposit.clone());
    if !entry.postings.is_empty() {
        let Deposit { starts: day, kind, unit, amount, .. } = *deposit;
        let arrival = Movement { day, event: LotEvent::Arrival, lot: Origin::Entry(entry.seq).into(), kind, unit };
        post_arrival(account, entry.seq, arrival, amount);
    }
}

pub(super) fn refund(state: &mut State, seq: u64, payer: &AccountName, refund: Refund) {
    let Refund { day, amount, unit, ran_as, .. } = refund.clone();
    refunds::place(state, seq, refund);
    let account = account_mut(state, payer);
    let lot = LotId { origin: Origin::Refunds(day), merge: account.merged_on(&ran_as, day).map(|old| old.seq) };
    post_arrival(account, seq, Movement { day, event: LotEvent::Arrival, lot, kind: LotKind::Granted, unit }, amount);
}

fn post_arrival(account: &mut Account, seq: u64, arrival: Movement, amount: Su) {
    let posted = account.posted.entry(arrival).or_insert(Posted { total: Su::ZERO, seq });
    *posted = Posted { total: posted.total + amount, seq };
}

pub(super) fn add_hardware(state: &mut State, seq: u64, hardware: &Hardware, owners: &BTreeMap<AccountName, Figure>) {
    for (name, percent) in owners {
        let account = account_mut(state, name);
        account.hardware.insert(seq, Stake { percent: *percent, hardware: hardware.clone() });
        if *name == AccountName::ROOT {
            account.branch.get_or_insert_default();
        }
    }
}

pub(super) fn remove_hardware(state: &mut State, asset: u64, removal: Removal, accounts: &[AccountName]) {
    change_families(state, accounts, |account| {
        account.hardware.entry(asset).and_modify(|stake| stake.hardware.removals.push(removal));
    });
}

pub(super) fn reverse(state: &mut State, seq: u64, accounts: &[AccountName]) {
    accounts.iter().for_each(|name| refunds::reverse(account_mut(state, name), seq));
    change_families(state, accounts, |account| {
        account.deposits.remove(&seq);
        account.extensions.remove(&seq);
        account.hardware.remove(&seq);
        account.storage.remove(&seq);
        account.fees.remove(&seq);
    });
    if let Some(key) = state.payments.keys().copied().find(|(_, entry)| *entry == seq) {
        let reversed = Arc::make_mut(&mut state.payments).remove_entry(&key);
        Arc::make_mut(&mut state.reversed_payments).extend(reversed);
    }
}

fn change_families(state: &mut State, names: &[AccountName], mut change: impl FnMut(&mut Account)) {
    for (place, name) in names.iter().enumerate() {
        if !names[..place].contains(name) {
            account_mut(state, name).change_family(&mut change);
        }
    }
}
