//! A run's refunds lie with whoever pays for it, and are never more than its charge.

use std::collections::BTreeMap;

use hourbook_types::{AccountName, Exact, Label, RunKey, Su};

use super::accounts::account_mut;
use crate::{
    command::Command,
    credit::account::{Account, Refund},
    entry::Entry,
    runs::{Status, pricing::Priced},
    state::State,
};

/// Those of one run, by the entry that made each.
type Refunds = BTreeMap<u64, Refund>;

pub(super) fn place(state: &mut State, seq: u64, refund: Refund) {
    let account = account_mut(state, &state.resolve(&refund.ran_as).clone());
    account.payer_of(&refund.ran_as, refund.day).refunds.insert(seq, refund);
}

/// Hands the refunds of the runs that an entry mends to the runs that take their place.
pub(super) fn follow(state: &mut State, entry: &Entry) {
    let Some((cluster, _)) = entry.facts.outline().run else { return };
    let mut heirs: BTreeMap<RunKey, (&AccountName, Su, Refunds)> = BTreeMap::new();
    for mend in entry.mends().iter().filter(|mend| mend.status != Status::Held) {
        let payer = account_mut(state, &state.resolve(&mend.account).clone());
        let mut refunds = of_run(payer, cluster, mend.run);
        if refunds.is_empty() {
            continue;
        }
        payer.change_family(&mut |member| member.refunds.retain(|seq, _| !refunds.contains_key(seq)));
        // A run's key changes when it learns its raw id or its exact submit time.
        let heir = (entry.runs().find(|(run, _)| run.key() == mend.run))
            .or_else(|| entry.runs().find(|(run, _)| run.keys().any(|key| key == mend.run)))
            .or_else(|| entry.runs().next().filter(|_| entry.bookings().len() == 1));
        let heir_day = heir.as_ref().map(|(_, booked)| booked.day);
        if let Some((_, booked)) = heir.as_ref().filter(|(_, booked)| booked.status == Status::Charged) {
            convert(&mut refunds, mend.amount, Priced { amount: booked.amount, unit: booked.unit });
        }
        let retimed_as = if let Command::Withdraw(repetition) = &entry.facts { repetition.retimed_as } else { None };
        let without_heir =
            retimed_as.map_or((mend.run, &mend.account, Su::ZERO), |run| (run, &mend.account, mend.amount));
        let (key, name, charge) = heir.map_or(without_heir, |(run, booked)| {
            (run.key(), run.account_or_none(), if booked.status == Status::Charged { booked.amount } else { Su::ZERO })
        });
        let ran_on = heir_day.unwrap_or(retimed_as.map_or(mend.day, |run| state.calendar.day_of(run.submit)));
        refunds.values_mut().for_each(|refund| refund.ran_on = refund.ran_on.and(Some(ran_on)));
        heirs.entry(key).or_insert((name, charge, Refunds::new())).2.append(&mut refunds);
    }
    for (run, (name, charge, mut refunds)) in heirs {
        share(&mut refunds, charge);
        refunds.into_iter().for_each(|(seq, refund)| place(state, seq, Refund { run, ran_as: name.clone(), ..refund }));
    }
}

/// The run's other refunds become what they would have been without this one.
pub(super) fn reverse(account: &mut Account, seq: u64) {
    let Some(reversed) = account.family().into_iter().find_map(|member| member.refunds.get(&seq)) else { return };
    let cluster = reversed.cluster.clone();
    let run = reversed.run;
    let unit = reversed.unit;
    let refunded = account.refunds_of(&cluster, run).map(|(_, refund)| refund.amount).sum();
    account.change_family(&mut |member| _ = member.refunds.remove(&seq));
    fit_refunds(account, &cluster, run, refunded, Priced { amount: refunded, unit });
}

/// To a new charge, for a run that stays with its account.
pub fn fit_refunds(account: &mut Account, cluster: &Label, run: RunKey, old_charge: Su, charge: Priced) {
    let mut fitted = of_run(account, cluster, run);
    convert(&mut fitted, old_charge, charge);
    share(&mut fitted, charge.amount);
    for (seq, refund) in fitted {
        account.change_family(&mut |member| _ = member.refunds.entry(seq).and_modify(|it| it.clone_from(&refund)));
    }
}

/// Where the charge has moved to another unit, each refund stays the same part of it.
fn convert(refunds: &mut Refunds, old_charge: Su, charge: Priced) {
    for refund in refunds.values_mut().filter(|refund| refund.unit != charge.unit) {
        let part = |asked: Su| Exact::new(asked.min(old_charge).millionths(), old_charge.millionths().max(1));
        refund.asked = refund.asked.map(|asked| (part(asked) * charge.amount.into()).su().unwrap_or(charge.amount));
        refund.unit = charge.unit;
    }
}

fn of_run(account: &Account, cluster: &Label, run: RunKey) -> Refunds {
    account.refunds_of(cluster, run).map(|(seq, refund)| (*seq, refund.clone())).collect()
}

/// The oldest is served first.
fn share(refunds: &mut Refunds, mut left: Su) {
    for refund in refunds.values_mut() {
        refund.amount = refund.asked.map_or(left, |asked| asked.min(left));
        left -= refund.amount;
    }
}
