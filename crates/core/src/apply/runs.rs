//! Charges and holds, and the refunds that follow a charge.

use super::account_mut;
use crate::{
    account::Account,
    amount::Su,
    calendar::Day,
    entry::{Entry, Mend},
    holds::{self, Hold},
    name::AccountName,
    runs::Status,
    state::State,
};

pub(super) fn apply_runs(state: &mut State, entry: &Entry) {
    for mend in entry.mends() {
        state.runs.entry(mend.status).and_modify(|count| *count = count.saturating_sub(1));
        let payer = state.resolve(&mend.account).clone();
        account_mut(state, &payer).holds.remove(&(mend.seq, mend.run));
        if mend.status == Status::Charged {
            charge(state, &mend.account, mend.day, -mend.amount);
            follow_refunds(state, entry, mend);
        }
    }
    for (run, booked) in entry.runs() {
        *state.runs.entry(booked.status).or_default() += 1;
        let amount = if booked.status == Status::Charged { booked.amount } else { Su::ZERO };
        let hold = (booked.status == Status::Held).then(|| Hold {
            job: run.shown_id(),
            cluster: run.cluster.clone(),
            user: run.user.clone(),
            start: run.start,
            amount: booked.amount,
            limit_ends: run.start.plus_seconds(holds::limit_seconds(&state.policies.on(booked.day).holds, run).into()),
            overdue_at: holds::overdue_at(&state.policies.on(booked.day).holds, run),
        });
        let account = charge(state, run.account_or_none(), booked.day, amount);
        account.holds.extend(hold.map(|hold| ((entry.seq, run.key()), hold)));
    }
}

/// `name` is the one that Slurm used, which may be an old one.
pub(crate) fn charge<'a>(state: &'a mut State, name: &AccountName, day: Day, amount: Su) -> &'a mut Account {
    let account = account_mut(state, &state.resolve(name).clone());
    if !amount.is_zero() {
        account.payer_of(name, day).charges.add(day, amount);
    }
    account
}

/// A run's refunds are never more than its charge, nor kept by an account that no longer pays for it.
fn follow_refunds(state: &mut State, entry: &Entry, mend: &Mend) {
    let (payer, Some((cluster, _))) = (state.resolve(&mend.account).clone(), entry.facts.run()) else { return };
    let is_only_one = entry.bookings().len() == 1;
    let successor = entry.runs().find(|(run, _)| is_only_one || run.keys().any(|key| key == mend.run));
    let successor = successor.filter(|(run, _)| *state.resolve(run.account_or_none()) == payer);
    let key = successor.as_ref().map_or(mend.run, |(run, _)| run.key());
    let mut left =
        successor.filter(|(_, booked)| booked.status == Status::Charged).map_or(Su::ZERO, |(_, booked)| booked.amount);
    account_mut(state, &payer).change_family(&mut |account| {
        for refund in account.refunds.values_mut().filter(|refund| (&refund.cluster, refund.run) == (cluster, mend.run))
        {
            (refund.run, refund.amount) = (key, refund.asked.map_or(left, |asked| asked.min(left)));
            left -= refund.amount;
        }
    });
}
