//! Takes an entry into the state. It never prices and never refuses.

use std::sync::Arc;

use crate::{
    account::{Account, Posted},
    calendar::Day,
    command::{Command, Source},
    entry::{Effect, Entry},
    holds::{self, Hold},
    lots::{LotEvent, LotId, Movement},
    name::AccountName,
    policy::Version,
    runs::Status,
    state::State,
    tokens::Token,
};

pub fn apply(state: &mut State, entry: &Entry) {
    let seq = entry.seq;
    state.seq = seq;
    if let Some(Source::Kafka(position)) = &entry.source {
        state.positions.insert((position.topic.clone(), position.partition), position.clone());
    }
    match (&entry.facts, &entry.effect) {
        (Command::Begin { ledger, timezone, policy }, _) => {
            (state.ledger, state.zone) = (*ledger, timezone.clone());
            state.policies.insert(Version { seq, from: Day::FIRST, policy: policy.clone() });
        }
        (Command::SetPolicy { policy, .. }, Some(Effect::Policy { from })) => {
            state.policies.insert(Version { seq, from: *from, policy: policy.clone() });
        }
        (Command::OpenAccount(name, opening), Some(Effect::Opened(registration))) => {
            let account = account_mut(state, name);
            account.registration = Some(registration.clone());
            let branch = account.branch.get_or_insert_default();
            branch.shares = opening.shares.unwrap_or(branch.shares);
            if let Some(parent) = &opening.parent {
                branch.parent = Some(parent.clone()).filter(|parent| *parent != AccountName::ROOT);
            }
        }
        (Command::ImportTree(tree), _) => {
            tree.iter().for_each(|(name, branch)| account_mut(state, name).branch = Some(branch.clone()));
        }
        (Command::Grant(name, _) | Command::Purchase(name, _), Some(Effect::Deposit(deposit))) => {
            let account = account_mut(state, name);
            account.deposits.insert(seq, deposit.clone());
            if !entry.postings.is_empty() {
                let (day, lot, kind) = (deposit.starts, LotId::Entry(seq), deposit.kind);
                let arrival = Movement { day, event: LotEvent::Arrival, lot, kind };
                account.posted.insert(arrival, Posted { total: deposit.amount, seq });
            }
        }
        (Command::AddHardware(name, _), Some(Effect::Hardware(hardware))) => {
            account_mut(state, name).hardware.insert(seq, hardware.clone());
        }
        (Command::Settle { account, .. }, Some(Effect::Settled(settlement))) => {
            account_mut(state, account).posted.insert(settlement.movement, Posted { total: settlement.total, seq });
        }
        (_, Some(Effect::Runs { .. })) => apply_runs(state, entry),
        (Command::Reject(_), _) => state.open_rejections += 1,
        (Command::Resolve { .. }, _) => state.open_rejections = state.open_rejections.saturating_sub(1),
        (Command::Gap { topic, partition, .. }, _) => {
            state.positions.remove(&(topic.clone(), *partition));
            state.gaps += 1;
        }
        (Command::CreateToken { name, role, hash, expires_at }, _) => {
            let (name, created_at) = (name.clone(), entry.recorded_at);
            let token = Token { name, role: *role, created_at, expires_at: *expires_at, revoked_at: None };
            Arc::make_mut(&mut state.tokens).insert(*hash, token);
        }
        (Command::RevokeToken { name }, _) => {
            for token in Arc::make_mut(&mut state.tokens).values_mut().filter(|token| token.name == *name) {
                token.revoked_at.get_or_insert(entry.recorded_at);
            }
        }
        _ => {}
    }
}

/// An account that is not known yet is opened, unfunded and flagged.
fn account_mut<'a>(state: &'a mut State, name: &AccountName) -> &'a mut Account {
    Arc::make_mut(state.accounts.entry(name.clone()).or_default())
}

fn apply_runs(state: &mut State, entry: &Entry) {
    for mend in entry.mends() {
        state.runs.entry(mend.status).and_modify(|count| *count = count.saturating_sub(1));
        let account = account_mut(state, &mend.account);
        account.holds.remove(&(mend.seq, mend.run));
        if mend.status == Status::Charged {
            account.charges.add(mend.day, -mend.amount);
        }
    }
    for (run, booked) in entry.runs() {
        *state.runs.entry(booked.status).or_default() += 1;
        let hold = (booked.status == Status::Held).then(|| Hold {
            shown_id: run.shown_id(),
            cluster: run.cluster.clone(),
            user: run.user.clone(),
            start: run.start,
            amount: booked.amount,
            overdue_at: holds::overdue_at(&state.policies.on(booked.day).holds, run),
        });
        let account = account_mut(state, run.account_or_none());
        account.holds.extend(hold.map(|hold| ((entry.seq, run.key()), hold)));
        if booked.status == Status::Charged {
            account.charges.add(booked.day, booked.amount);
        }
    }
}
