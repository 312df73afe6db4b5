//! What happens to an account after it is opened: new terms, a new name, a merge, its closing.

use super::{
    Draft,
    accounts::{check_name, check_same_pool, in_use},
    dated, not_ahead,
};
use crate::{
    account::{Closing, Fate},
    amount::Su,
    calendar::Instant,
    command::{Change, Closure, Succession},
    entry::{Book, Effect, EntryKind},
    fold::{Horizon, fold},
    name::AccountName,
    policy::LotKind,
    refusal::Refusal,
    state::State,
};

/// Of accounts with a cycle that are merged into one. It bounds how deep the fold recurses.
const LARGEST_FAMILY: usize = 64;

pub(super) fn amend(
    state: &State,
    name: &AccountName,
    change: &Change,
    now: Instant,
) -> Result<Option<Draft>, Refusal> {
    let account = in_use(state, name, state.today(now))?;
    let terms = &account.terms;
    let changes = match change {
        Change::Owner(owner) => terms.owner.as_ref() != Some(owner),
        Change::Frozen(frozen) => terms.frozen.is_some() != *frozen,
        Change::Member { cap: Some(cap), .. } if !(Su::ZERO..=Su::LARGEST).contains(cap) => {
            return Err(Refusal::field("cap", "give from 0 to 10^12 SU"));
        }
        Change::Member { user, cap } => terms.members.get(user) != Some(cap),
        Change::RemoveMember(user) if !account.members().contains(user) => {
            return Err(Refusal::Unknown(format!("{user} is no member of {name}; `hourbook account show` lists them")));
        }
        Change::RemoveMember(_) => true,
        Change::Qos { name, approved } => terms.approved_qos.contains(name) != *approved,
    };
    Ok(changes.then(|| Draft::plain(EntryKind::Terms)))
}

pub(super) fn close(state: &State, name: &AccountName, closure: &Closure, now: Instant) -> Result<Draft, Refusal> {
    let (account, day) = (state.account(name)?, dated(state, closure.at, "at", now)?);
    if let Some(closing) = account.closing {
        return Err(Refusal::Conflict(format!("{name} is closed already, after {}", closing.day)));
    }
    let last = fold(account, &state.policies, Horizon::EndOf(day));
    let paid_for = last.left(LotKind::Purchased);
    if closure.purchased.is_none() && !paid_for.is_zero() {
        let remedy = format!("{paid_for} purchased SU are left; say `forfeit` or `repay`, or transfer them first");
        return Err(Refusal::field("purchased", remedy));
    }
    let closing = Closing { day, purchased: closure.purchased.unwrap_or(Fate::Forfeit) };
    Ok(Draft::dated(
        EntryKind::Closure,
        state,
        day,
        Effect::Closed { closing, lots: last.lots, overdraft: last.overdraft },
    ))
}

pub(super) fn rename(state: &State, from: &AccountName, order: &Succession, now: Instant) -> Result<Draft, Refusal> {
    let (account, to) = (state.account(from)?, &order.to);
    if order.at.is_some() {
        return Err(Refusal::field("at", "a new name holds for all time; leave it out"));
    }
    let takes_old_name_back =
        state.aliases.get(to) == Some(from) && account.merged.iter().all(|old| !old.names.contains(to));
    if !takes_old_name_back {
        check_name(state, to)?;
    }
    if state.accounts.get(to).is_some_and(|taken| taken.registration.is_some()) {
        return Err(Refusal::Conflict(format!("{to} is open already; `hourbook account merge` joins two accounts")));
    }
    succeed(state, from, order, now)
}

pub(super) fn merge(state: &State, from: &AccountName, order: &Succession, now: Instant) -> Result<Draft, Refusal> {
    state.account(&order.to)?;
    succeed(state, from, order, now)
}

fn succeed(state: &State, from: &AccountName, order: &Succession, now: Instant) -> Result<Draft, Refusal> {
    let (old, to, day) = (state.account(from)?, &order.to, not_ahead(state, order.at, now)?);
    if [from, to].contains(&&AccountName::ROOT) || state.is_within(to, from) && state.resolve(to) == to {
        return Err(Refusal::field("to", format!("give an account other than root, {from} and those below it")));
    }
    let mut merged_on = None;
    if let Some(new) = state.accounts.get(to) {
        if let Some(closed) = [(from, old), (to, new)].iter().find(|(_, account)| account.closing.is_some()) {
            return Err(Refusal::Conflict(format!("{} is closed", closed.0)));
        }
        if old.family().len() + new.family().len() > LARGEST_FAMILY {
            return Err(Refusal::Conflict(format!("one account can take in {LARGEST_FAMILY} others at most")));
        }
        // With only one cycle between them, their histories can simply be laid together.
        if let (Some(registration), Some(_)) = (&old.registration, &new.registration) {
            check_same_pool(state, day, [(from, old), (to, new)])?;
            let marks = old.withdrawals.iter().map(|taken| taken.day).chain(old.merged.iter().map(|merged| merged.day));
            let moved_in = old.moved_in.as_ref().map(|moved| moved.day);
            if let Some(later) = marks.chain(moved_in).chain([registration.opened]).filter(|mark| *mark > day).max() {
                return Err(Refusal::field(
                    "at",
                    format!("{from} was opened, moved or drawn on as late as {later}; give that day or a later one"),
                ));
            }
            merged_on = Some(day);
        }
    }
    let mut draft = Draft::dated(EntryKind::Succession, state, day, Effect::Succeeded { merged_on });
    draft.post_between(Book::Account(to.clone()), old.posted_balance(), Book::Account(from.clone()));
    Ok(draft)
}
