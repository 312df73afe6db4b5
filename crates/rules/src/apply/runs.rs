//! Charges and holds.

use std::sync::Arc;

use hourbook_types::{AccountName, Day, Su, Unit};

use super::accounts::account_mut;
use crate::{
    credit::{
        account::Account,
        holds::{self, Hold},
    },
    entry::Entry,
    runs::Status,
    state::State,
};

pub(super) fn apply_runs(state: &mut State, entry: &Entry) {
    for mend in entry.mends() {
        state.runs.entry(mend.status).and_modify(|count| *count = count.saturating_sub(1));
        if lacks_price(mend.status) && !state.months.was_closed_since(mend.seq, mend.day) {
            state.months.unpriced.entry(mend.day).and_modify(|count| *count = count.saturating_sub(1));
        }
        let payer = state.resolve(&mend.account).clone();
        account_mut(state, &payer).holds.remove(&(mend.seq, mend.run));
        if mend.status == Status::Charged {
            charge(state, &mend.account, mend.day, mend.unit, -mend.amount);
        }
    }
    for (run, booked) in entry.runs() {
        *state.runs.entry(booked.status).or_default() += 1;
        if !state.clusters.contains_key(state.cluster_named(&run.cluster)) {
            state.clusters.insert(run.cluster.clone(), Arc::default());
        }
        if lacks_price(booked.status) {
            *state.months.unpriced.entry(booked.day).or_default() += 1;
        }
        let amount = if booked.status == Status::Charged { booked.amount } else { Su::ZERO };
        let hold = (booked.status == Status::Held).then(|| Hold {
            job: run.shown_id(),
            cluster: run.cluster.clone(),
            user: run.user.as_ref().map(|user| state.person(user).into_owned()),
            partition: run.partition.clone(),
            nodes: run.nodes.unwrap_or(1),
            start: run.start,
            amount: booked.amount,
            unit: booked.unit,
            limit_ends: run.start.plus_seconds(holds::limit_seconds(&state.policies.on(booked.day).holds, run).into()),
            overdue_at: holds::overdue_at(&state.policies.on(booked.day).holds, run),
        });
        let account = charge(state, run.account_or_none(), booked.day, booked.unit, amount);
        account.holds.extend(hold.map(|hold| ((entry.seq, run.key()), hold)));
    }
}

fn lacks_price(status: Status) -> bool {
    matches!(status, Status::Unpriced | Status::Waiting)
}

/// `name` is the one that Slurm used, which may be an old one.
pub fn charge<'a>(state: &'a mut State, name: &AccountName, day: Day, unit: Unit, amount: Su) -> &'a mut Account {
    let account = account_mut(state, &state.resolve(name).clone());
    if !amount.is_zero() {
        account.payer_of(name, day).charges.add(unit, day, amount);
    }
    account
}
