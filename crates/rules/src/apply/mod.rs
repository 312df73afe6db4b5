//! Takes an entry into the state. It never prices and never refuses.

mod accounts;
mod billing;
mod clusters;
mod credit;
mod people;
mod projects;
mod records;
mod refunds;
mod runs;
mod succession;

use std::sync::Arc;

use hourbook_types::{Day, Holder, Verdict, policy::Version};

pub(crate) use self::{
    accounts::{account_mut, import_tree},
    clusters::cluster_mut,
};
pub use self::{refunds::fit_refunds, runs::charge, succession::succeed};
use crate::{
    clusters::book_changes,
    command::{Command, Grant, Purchase, Source},
    credit::{
        account::{Posted, Refund},
        lots::Extension,
    },
    entry::{Effect, Entry},
    state::State,
};

pub fn apply(state: &mut State, entry: &Entry) {
    let seq = entry.seq;
    state.seq = seq;
    state.latest_recorded_at = Some(state.latest_time(entry.recorded_at));
    if let Some(Source::Kafka(position)) = &entry.source {
        records::reach(state, position, entry);
    }
    entry.facts.login().into_iter().for_each(|login| state.adopt_login(login));
    match (&entry.facts, &entry.effect) {
        // A report, a release and a repricing alike.
        (_, Some(Effect::Runs { .. })) => {
            runs::apply_runs(state, entry);
            refunds::follow(state, entry);
        }

        (Command::Begin { ledger, timezone, policy, rules }, _) => {
            records::begin(state, *ledger, timezone, rules.as_ref(), entry.recorded_at);
            state.policies.insert(Version { seq, from: Day::FIRST, policy: policy.clone() });
        }
        (Command::Upgrade(rules), Some(Effect::Upgraded { from })) => records::upgrade(state, rules, *from),
        (Command::SetOffsets(offsets), _) => state.calendar.offsets = Arc::new(offsets.clone()),
        (Command::SetPolicy { policy, .. }, Some(Effect::Policy { from })) => {
            state.policies.insert(Version { seq, from: *from, policy: policy.clone() });
        }
        (Command::Reject(_), _) => state.open_rejections += 1,
        (Command::Resolve { .. }, _) => state.open_rejections = state.open_rejections.saturating_sub(1),
        (Command::Advance | Command::ConfirmDate(_), _) => {}
        (Command::Gap { topic, partition, .. }, _) => {
            records::gap(state, (topic.clone(), *partition), entry.recorded_at)
        }
        (Command::CloseMonth { month, .. }, _) => records::close(state, *month, seq),
        (Command::RotateKey { retired, key, .. }, _) => records::rotate_key(state, seq, retired.as_ref(), key),
        (Command::Promote { .. }, _) => _ = state.promotions.insert(seq),

        (Command::Sweep { cluster, swept }, _) => clusters::sweep(state, cluster, *swept),
        (Command::Cover { cluster, covered }, _) => clusters::cover(state, cluster, *covered),
        (Command::SetAgent { cluster, settings }, _) => clusters::set_agent(state, cluster, settings),
        (Command::RetireCluster { cluster, .. }, _) => clusters::retire(state, cluster, entry.recorded_at),
        (Command::JoinClusters { from, to, .. }, _) => clusters::join(state, from, to),
        (Command::SeeTrees(seen), _) => seen.iter().for_each(|changes| book_changes(state, changes, entry.recorded_at)),

        (Command::OpenAccount(name, opening), Some(Effect::Opened(registration))) => {
            accounts::open(account_mut(state, name), opening, Some(registration));
        }
        (Command::OpenAccount(name, opening), None) => accounts::open(account_mut(state, name), opening, None),
        (Command::ImportTree(tree), _) => import_tree(state, tree),
        (Command::MoveIn(order), Some(Effect::MovedIn(registrations))) => {
            accounts::move_in(state, order, registrations)
        }
        (Command::Amend(name, amendment), _) => accounts::amend(state, name, amendment, state.today(entry.recorded_at)),
        (Command::Close(name, _), Some(Effect::Closed { closing, .. })) => {
            account_mut(state, name).closing = Some(*closing)
        }
        (Command::Reopen { account, .. }, _) => account_mut(state, account).closing = None,
        (Command::Rename(from, order) | Command::Merge(from, order), Some(Effect::Succeeded { merged_on })) => {
            succeed(state, from, &order.to, *merged_on, seq);
            projects::seat_members(state, &order.to);
        }

        (
            Command::Grant(name, Grant { request, reason, amount, .. })
            | Command::Purchase(name, Purchase { request, reason, amount, .. }),
            Some(Effect::Deposit(deposit)),
        ) => {
            credit::deposit(account_mut(state, name), entry, deposit);
            if let Some(request) = request {
                projects::rule(state, entry, *request, Verdict::Approved, reason, Some(*amount));
            }
        }
        (Command::Extend(name, order), Some(Effect::Extended { lots, unit })) => {
            let extension = Extension { lots: lots.clone(), unit: *unit, until: order.until };
            account_mut(state, name).extensions.insert(seq, extension);
        }
        (Command::Refund(order), Some(Effect::Refunded { account, ran_as, run, ran_on, day, amount, unit, .. })) => {
            let refund = Refund {
                cluster: order.cluster.clone(),
                run: *run,
                ran_as: ran_as.as_ref().unwrap_or(account).clone(),
                ran_on: *ran_on,
                day: *day,
                asked: order.amount,
                amount: *amount,
                unit: *unit,
            };
            credit::refund(state, seq, account, refund);
        }
        (Command::Transfer(from, order), Some(Effect::Transferred { taken, given })) => {
            account_mut(state, from).withdrawals.extend_from_slice(taken);
            account_mut(state, &order.to).received.extend_from_slice(given);
        }
        (Command::Settle { account, .. }, Some(Effect::Settled(settlement))) => {
            account_mut(state, account).posted.insert(settlement.movement, Posted { total: settlement.total, seq });
        }
        (Command::AddHardware(..), Some(Effect::Hardware { hardware, owners })) => {
            credit::add_hardware(state, seq, hardware, owners);
        }
        (Command::RemoveHardware(..), Some(Effect::Removed { asset, removal, accounts })) => {
            credit::remove_hardware(state, *asset, *removal, accounts);
        }
        (Command::SellStorage(name, _), Some(Effect::Storage(storage))) => {
            account_mut(state, name).storage.insert(seq, storage.clone());
        }
        (Command::Reverse { entry: reversed, .. }, Some(Effect::Reversed { accounts })) => {
            credit::reverse(state, *reversed, accounts);
        }

        (Command::SetBilling(name, order), Some(Effect::Billing { from })) => {
            billing::set_billing(account_mut(state, name), order, *from);
        }
        (Command::Charge(name, order), Some(Effect::Fee { cost, first, unit })) => {
            billing::charge(account_mut(state, name), entry, order, (*cost, *unit), *first);
        }
        (Command::StopCharge(charge, _), Some(Effect::Stopped { account, last })) => {
            billing::stop_charge(state, account, *charge, *last);
        }
        (Command::ReadMeters { readings, .. }, _) => readings.iter().for_each(|it| billing::read_meter(state, it)),
        (Command::Pay(invoice, _) | Command::WriteOff(invoice, _), Some(Effect::Paid(payment))) => {
            Arc::make_mut(&mut state.payments).insert((*invoice, seq), *payment.clone());
        }

        (Command::CreateProject(new), Some(Effect::Founded(founded))) => projects::found(state, entry, new, founded),
        (Command::ChangeProject(number, change), _) => projects::change_project(state, *number, change),
        (Command::Ask { wish, reason }, _) => projects::ask(state, entry, wish, reason),
        (Command::Answer { request, verdict, reason }, _) => projects::answer(state, entry, *request, *verdict, reason),

        (Command::CreateToken { name, role, hash, expires_at, made_with }, _) => {
            people::issue_token(state, entry, hash, name, Holder::Program(*role), (*expires_at, *made_with));
        }
        (Command::CreatePersonalToken { name, user, with_roles, hash, expires_at, made_with }, _) => {
            let holder = Holder::Person { user: user.clone(), with_roles: *with_roles };
            people::issue_token(state, entry, hash, name, holder, (Some(*expires_at), *made_with));
        }
        (Command::RevokeToken { name, user }, _) => people::revoke_token(state, entry, name, user.as_ref()),
        (Command::RenameUser { from, to, .. }, _) => {
            // Slurm may have been first, so that the ledger has the new login already, perhaps in another case.
            let [old, new] = [from, to].map(|login| state.person(login).into_owned());
            [new, old].iter().for_each(|login| state.rename_user(login, to));
        }
        (Command::Appoint { user, role, .. }, _) => {
            Arc::make_mut(&mut state.roles).entry(user.clone()).or_default().insert(role.clone());
        }
        (Command::Dismiss { user, role, .. }, _) => {
            Arc::make_mut(&mut state.roles).entry(user.clone()).and_modify(|roles| _ = roles.remove(role));
        }

        // Only a forged entry has one of these without its effect, and the audit names it.
        (
            Command::SetPolicy { .. }
            | Command::Upgrade(_)
            | Command::SetBilling(..)
            | Command::Charge(..)
            | Command::StopCharge(..)
            | Command::Pay(..)
            | Command::WriteOff(..)
            | Command::OpenAccount(..)
            | Command::Grant(..)
            | Command::Purchase(..)
            | Command::Extend(..)
            | Command::AddHardware(..)
            | Command::RemoveHardware(..)
            | Command::SellStorage(..)
            | Command::Refund(..)
            | Command::Transfer(..)
            | Command::Reverse { .. }
            | Command::Close(..)
            | Command::Rename(..)
            | Command::Merge(..)
            | Command::MoveIn(..)
            | Command::Reprice { .. }
            | Command::Settle { .. }
            | Command::Report(..)
            | Command::Release { .. }
            | Command::Vanish { .. }
            | Command::Withdraw(..)
            | Command::MoveCharge { .. }
            | Command::CreateProject(..),
            _,
        ) => {}
    }
}
