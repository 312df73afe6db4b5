//! Takes an entry into the state. It never prices and never refuses.

mod projects;
mod refunds;
mod runs;
mod succession;

use std::sync::Arc;

use hourbook_types::{
    amount::Su,
    calendar::Day,
    digest::Digest,
    name::{AccountName, Label, Text},
    offsets::Calendar,
    policy::{LotKind, Version},
    tokens::{Holder, Token},
};

pub use self::{refunds::fit_refunds, runs::charge, succession::succeed};
use crate::{
    command::{Amendment, Change, Command, Source},
    credit::{
        account::{Account, Posted, Refund},
        hardware::Stake,
        lots::{LotEvent, LotId, Movement, Origin},
        moving_in::MovedIn,
    },
    entry::{Effect, Entry},
    state::State,
    v1,
    versions::Rules,
};

pub fn apply(state: &mut State, entry: &Entry) {
    state.seq = entry.seq;
    state.latest_recorded_at = Some(state.latest_time(entry.recorded_at));
    if let Some(Source::Kafka(position)) = &entry.source {
        state.positions.insert((position.topic.clone(), position.partition), position.clone());
        state.months.heard_at = Some(entry.recorded_at);
        state.months.heard_from.insert((position.topic.clone(), position.partition), entry.recorded_at);
    }
    if let Some(Effect::Runs { .. }) = entry.effect {
        runs::apply_runs(state, entry);
        return refunds::follow(state, entry);
    }
    apply_records(state, entry);
    apply_accounts(state, entry);
    apply_credit(state, entry);
    projects::apply_projects(state, entry);
    apply_people(state, entry);
}

/// An account that is not known yet is opened, unfunded and flagged.
fn account_mut<'a>(state: &'a mut State, name: &AccountName) -> &'a mut Account {
    Arc::make_mut(state.accounts.entry(name.clone()).or_default())
}

fn apply_records(state: &mut State, entry: &Entry) {
    let seq = entry.seq;
    match (&entry.facts, &entry.effect) {
        (Command::Begin { ledger, timezone, policy, rules }, _) => {
            let offsets = rules.as_ref().map(|rules| rules.offsets.clone()).or_else(|| v1::offsets(timezone));
            state.ledger = *ledger;
            state.version = rules.as_ref().map_or(v1::VERSION, |rules| rules.version);
            state.calendar = Calendar { zone: timezone.clone(), offsets: Arc::new(offsets.unwrap_or_default()) };
            state.policies.insert(Version { seq, from: Day::FIRST, policy: policy.clone() });
        }
        (Command::SetPolicy { policy, .. }, Some(Effect::Policy { from })) => {
            state.policies.insert(Version { seq, from: *from, policy: policy.clone() });
        }
        (Command::Upgrade(Rules { version, offsets }), _) => {
            state.version = *version;
            state.calendar.offsets = Arc::new(offsets.clone());
        }
        (Command::SetOffsets(offsets), _) => state.calendar.offsets = Arc::new(offsets.clone()),
        (Command::Reject(_), _) => state.open_rejections += 1,
        (Command::Resolve { .. }, _) => state.open_rejections = state.open_rejections.saturating_sub(1),
        (Command::Gap { topic, partition, .. }, _) => {
            let partition = (topic.clone(), *partition);
            let from = match state.version {
                v1::VERSION => v1::gap_start(&state.months),
                _ => state.months.heard_from.get(&partition).copied(),
            };
            state.positions.remove(&partition);
            state.gaps += 1;
            state.months.gaps.push((from.unwrap_or(entry.recorded_at), entry.recorded_at));
        }
        (Command::CloseMonth { month, .. }, _) => state.months.close(*month, seq),
        (Command::Sweep { cluster, swept }, _) => {
            state.sweeps.entry(cluster.clone()).and_modify(|known| *known = known.joined(*swept)).or_insert(*swept);
        }
        (Command::RotateKey { retired, key, .. }, _) => {
            if state.keys.is_empty() {
                state.keys.extend(retired.clone().map(|first| (1, first)));
            }
            state.keys.insert(seq, key.clone());
        }
        (Command::Promote { .. }, _) => _ = state.promotions.insert(seq),
        _ => {}
    }
}

fn apply_people(state: &mut State, entry: &Entry) {
    let mut issue = |hash: &Digest, name: &Label, holder, expires_at| {
        let token = Token { name: name.clone(), holder, created_at: entry.recorded_at, expires_at, revoked_at: None };
        Arc::make_mut(&mut state.tokens).insert(*hash, token);
    };
    match &entry.facts {
        Command::CreateToken { name, role, hash, expires_at } => issue(hash, name, Holder::Program(*role), *expires_at),
        Command::CreatePersonalToken { name, user, with_roles, hash, expires_at } => {
            issue(hash, name, Holder::Person { user: user.clone(), with_roles: *with_roles }, Some(*expires_at));
        }
        Command::RevokeToken { name, user } => {
            let tokens = Arc::make_mut(&mut state.tokens).values_mut();
            for token in tokens.filter(|token| token.is_called(name, user.as_ref())) {
                token.revoked_at.get_or_insert(entry.recorded_at);
            }
        }
        Command::Appoint { user, role, .. } => {
            Arc::make_mut(&mut state.roles).entry(user.clone()).or_default().insert(role.clone());
        }
        Command::Dismiss { user, role, .. } => {
            Arc::make_mut(&mut state.roles).entry(user.clone()).and_modify(|roles| _ = roles.remove(role));
        }
        _ => {}
    }
}

fn apply_accounts(state: &mut State, entry: &Entry) {
    match (&entry.facts, &entry.effect) {
        (Command::OpenAccount(name, opening), Some(Effect::Opened(registration))) => {
            let account = account_mut(state, name);
            account.registration = Some(registration.clone());
            account.has_stated_shares |= opening.shares.is_some();
            let branch = account.branch.get_or_insert_default();
            branch.shares = opening.shares.unwrap_or(branch.shares);
            if let Some(parent) = &opening.parent {
                branch.parent = Some(parent.clone()).filter(|parent| *parent != AccountName::ROOT);
            }
        }
        (Command::ImportTree(tree), _) => {
            for (name, branch) in tree {
                if !state.aliases.contains_key(name) {
                    let branch = state.imported_branch(name, branch);
                    let account = account_mut(state, name);
                    (account.branch, account.has_stated_shares) = (Some(branch), true);
                }
            }
        }
        (Command::MoveIn(order), Some(Effect::MovedIn(registrations))) => {
            let currency = state.policies.on(order.at).currency;
            for balance in &order.balances {
                let Some(registration) = registrations.get(&balance.account) else { continue };
                let account = account_mut(state, &balance.account);
                account.branch.get_or_insert_default();
                account.registration = Some(registration.clone());
                account.moved_in = Some(MovedIn { day: order.at, currency, balance: balance.clone() });
            }
        }
        (Command::Amend(name, amendment), _) => amend(account_mut(state, name), amendment),
        (Command::Close(name, _), Some(Effect::Closed { closing, .. })) => {
            account_mut(state, name).closing = Some(*closing)
        }
        (Command::Rename(from, order) | Command::Merge(from, order), Some(Effect::Succeeded { merged_on })) => {
            succeed(state, from, &order.to, *merged_on, entry.seq);
            projects::seat_members(state, &order.to);
        }
        _ => {}
    }
}

fn remove_member(Account { terms, branch, .. }: &mut Account, user: &Text) {
    terms.removed_members.insert(user.clone());
    _ = (terms.members.remove(user), branch.as_mut().map(|branch| branch.users.remove(user)));
}

fn amend(account: &mut Account, Amendment { change, reason }: &Amendment) {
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

fn apply_credit(state: &mut State, entry: &Entry) {
    let seq = entry.seq;
    let post_arrival = |account: &mut Account, day, lot: LotId, kind, amount| {
        let arrival = Movement { day, event: LotEvent::Arrival, lot, kind };
        let posted = account.posted.entry(arrival).or_insert(Posted { total: Su::ZERO, seq });
        *posted = Posted { total: posted.total + amount, seq };
    };
    match (&entry.facts, &entry.effect) {
        (Command::Grant(name, _) | Command::Purchase(name, _), Some(Effect::Deposit(deposit))) => {
            let account = account_mut(state, name);
            account.deposits.insert(seq, deposit.clone());
            if !entry.postings.is_empty() {
                post_arrival(account, deposit.starts, Origin::Entry(seq).into(), deposit.kind, deposit.amount);
            }
        }
        (Command::Refund(order), Some(Effect::Refunded { account, ran_as, run, day, amount, .. })) => {
            let (name, cluster) = (ran_as.as_ref().unwrap_or(account), order.cluster.clone());
            let refund = Refund { cluster, run: *run, day: *day, asked: order.amount, amount: *amount };
            refunds::place(state, name, seq, refund);
            let account = account_mut(state, account);
            let lot = LotId { origin: Origin::Refunds(*day), merge: account.merged_on(name, *day).map(|old| old.seq) };
            post_arrival(account, *day, lot, LotKind::Granted, *amount);
        }
        (Command::Transfer(from, order), Some(Effect::Transferred { taken, given })) => {
            account_mut(state, from).withdrawals.extend_from_slice(taken);
            account_mut(state, &order.to).received.extend_from_slice(given);
        }
        (Command::Settle { account, .. }, Some(Effect::Settled(settlement))) => {
            account_mut(state, account).posted.insert(settlement.movement, Posted { total: settlement.total, seq });
        }
        (_, Some(Effect::Hardware { hardware, owners })) => {
            for (name, percent) in owners {
                let account = account_mut(state, name);
                account.hardware.insert(seq, Stake { percent: *percent, hardware: (**hardware).clone() });
                if *name == AccountName::ROOT {
                    account.branch.get_or_insert_default();
                }
            }
        }
        (_, Some(Effect::Removed { asset, removal, accounts })) => change_families(state, accounts, |account| {
            account.hardware.entry(*asset).and_modify(|stake| stake.hardware.removals.push(*removal));
        }),
        (Command::SellStorage(name, _), Some(Effect::Storage(storage))) => {
            account_mut(state, name).storage.insert(seq, storage.clone());
        }
        (Command::Reverse { entry: seq, .. }, Some(Effect::Reversed { accounts })) => {
            accounts.iter().for_each(|name| refunds::reverse(account_mut(state, name), *seq));
            change_families(state, accounts, |Account { deposits, hardware, storage, .. }| {
                _ = (deposits.remove(seq), hardware.remove(seq), storage.remove(seq));
            })
        }
        _ => {}
    }
}

fn change_families(state: &mut State, names: &[AccountName], mut change: impl FnMut(&mut Account)) {
    for (place, name) in names.iter().enumerate() {
        if !names[..place].contains(name) {
            account_mut(state, name).change_family(&mut change);
        }
    }
}
