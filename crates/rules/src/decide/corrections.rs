//! Refunds, transfers and reversals: credit that is given back, moved or taken out again.

use hourbook_types::{AccountName, Instant, Su};

use super::{
    Draft,
    accounts::{check_same_pool, in_use},
    deposits::{check_amount, check_moved_in_by},
    not_ahead,
};
use crate::{
    balance::balance,
    command::{RefundRun, Transfer},
    credit::{
        account::Withdrawal,
        fold::{Horizon, fold},
        lots::{Lot, Origin},
    },
    entry::{Book, Centre, Effect, EntryKind},
    refusal::Refusal,
    runs::{Job, Run, Status},
    state::State,
    v1,
};

pub(super) fn refund(state: &State, job: &Job, order: &RefundRun, now: Instant) -> Result<Option<Draft>, Refusal> {
    let known_as = job.runs.iter().filter(|run| run.facts.keys().any(|key| key == order.run));
    let found = known_as.min_by_key(|run| (run.facts.key() != order.run, run.facts.key()));
    let Some(Run { facts, booked }) = found.filter(|run| run.booked.status == Status::Charged) else {
        return Err(Refusal::Unknown(format!(
            "job {} has no charge to refund; `hourbook jobs` shows it",
            order.run.job
        )));
    };
    let (name, day) = (state.resolve(facts.account_or_none()), not_ahead(state, order.at, now)?);
    if day < booked.day {
        return Err(Refusal::field("at", format!("the run started on {}; give that day or a later one", booked.day)));
    }
    let (account, ran_as) = (in_use(state, name, day)?, facts.account_or_none());
    check_moved_in_by(account.merged_on(ran_as, day).map_or(account, |merged| &merged.account), day)?;
    let unit = booked.unit;
    let refundable = booked.amount - account.refunded(facts);
    order.amount.into_iter().try_for_each(check_amount)?;
    let amount = order.amount.unwrap_or(refundable);
    if amount > refundable {
        return Err(Refusal::field("amount", format!("only {refundable} {unit} of its charge are not refunded yet")));
    }
    let ran_as = (ran_as != name).then(|| ran_as.clone());
    let ran_on = (state.version != v1::VERSION).then_some(booked.day);
    let effect = Effect::Refunded {
        account: name.clone(),
        ran_as,
        run: facts.key(),
        charge: booked.seq,
        ran_on,
        day,
        amount,
        unit,
    };
    let mut draft = Draft::dated(EntryKind::Refund, state, day, effect);
    draft.post(name, unit, amount, Centre::Refunded);
    Ok((!amount.is_zero()).then_some(draft))
}

pub(super) fn transfer(state: &State, from: &AccountName, order: &Transfer, now: Instant) -> Result<Draft, Refusal> {
    let day = not_ahead(state, order.at, now)?;
    let (giver, taker) = (in_use(state, from, day)?, in_use(state, &order.to, day)?);
    if *from == order.to {
        return Err(Refusal::field("to", "give another account"));
    }
    check_same_pool(state, day, [(from, giver), (&order.to, taker)])?;
    check_moved_in_by(taker, day)?;
    let unit = state.unit(order.unit, day)?;
    let mut lots = fold(giver, &state.policies, unit, Horizon::EndOf(day)).lots;
    // A backdated transfer must not take what a later one has taken.
    for later in giver.withdrawals.iter().filter(|taken| taken.day > day && taken.unit == unit) {
        lots.iter_mut().filter(|lot| lot.id == later.lot).for_each(|lot| lot.left -= later.amount.min(lot.left));
    }
    lots.retain(|lot| order.lot.is_none_or(|id| id == lot.id) && order.kind.is_none_or(|kind| kind == lot.kind));
    let left: Su = lots.iter().map(|lot| lot.left).sum();
    order.amount.into_iter().try_for_each(check_amount)?;
    let amount = order.amount.unwrap_or(left);
    if left.is_zero() || amount > left {
        let remedy =
            format!("{from} has {left} {unit} of that credit left on {day}; `hourbook balance {from}` lists its lots");
        return Err(Refusal::field("amount", remedy));
    }
    check_amount(amount)?;
    let now_has = balance(state, from, giver, unit, None, now);
    if !now_has.held.is_zero() && amount > now_has.available {
        let remedy =
            format!("running jobs hold {} {unit} of {from}, so only {} are free", now_has.held, now_has.available);
        return Err(Refusal::field("amount", remedy));
    }

    let (mut taken, mut given, mut wanted) = (Vec::new(), Vec::new(), amount);
    for (part, lot) in (1..).zip(&lots) {
        let amount = lot.left.min(wanted);
        wanted -= amount;
        if !amount.is_zero() {
            taken.push(Withdrawal { day, lot: lot.id, amount, unit });
            let new = Lot::new(Origin::Transfer(state.seq + 1, part), lot.kind, amount, day, lot.expires);
            given.push(Lot { price: lot.price_of(amount), unit, ..new });
        }
    }
    let mut draft = Draft::dated(EntryKind::Transfer, state, day, Effect::Transferred { taken, given });
    draft.post_between(Book::Account(order.to.clone()), unit, amount, Book::Account(from.clone()));
    Ok(draft)
}

/// The fold then goes as if the entry had never been made, and settling posts the difference.
pub(super) fn reverse(state: &State, seq: u64) -> Result<Draft, Refusal> {
    if !(1..=state.seq).contains(&seq) {
        return Err(Refusal::Unknown(format!("there is no entry {seq}; the last is {}", state.seq)));
    }
    let concerned = state.accounts.iter().filter(|(_, account)| {
        account.family().iter().any(|member| {
            member.deposits.contains_key(&seq)
                || member.extensions.contains_key(&seq)
                || member.hardware.contains_key(&seq)
                || member.storage.contains_key(&seq)
                || member.refunds.contains_key(&seq)
                || member.fees.contains_key(&seq)
        })
    });
    let paid = state.payments.iter().filter(|((_, entry), _)| *entry == seq).map(|(_, it)| state.resolve(&it.account));
    let accounts: Vec<AccountName> = concerned.map(|(name, _)| name).chain(paid).cloned().collect();
    if accounts.is_empty() {
        return Err(Refusal::Conflict(format!(
            "entry {seq} is reversed already, or is no grant, purchase, extension, refund, hardware, storage, charge, \
             payment or write-off entered by hand; `hourbook entries --account NAME` lists them"
        )));
    }
    Ok(Draft { effect: Some(Effect::Reversed { accounts }), ..Draft::plain(EntryKind::Reversal) })
}
