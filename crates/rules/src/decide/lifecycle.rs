//! What happens to an account after it is opened: new terms, a new name, a merge, its closing.

use std::collections::BTreeMap;

use hourbook_types::{AccountName, Day, Instant, Su, Tree, Unit, policy::LotKind};

use super::{
    Draft,
    accounts::{check_name, check_same_pool, check_shape, in_use},
    dated,
    deposits::check_moved_in_by,
    not_ahead,
};
use crate::{
    apply,
    command::{Change, Closure, Succession},
    credit::{
        account::{Account, Closing, Fate, MAX_FAMILY},
        fold::{Horizon, fold},
    },
    entry::{Book, Effect, EntryKind},
    refusal::Refusal,
    state::State,
    v1,
};

pub(super) fn amend(
    state: &State,
    name: &AccountName,
    change: &Change,
    now: Instant,
) -> Result<Option<Draft>, Refusal> {
    let account = in_use(state, name, state.today(now))?;
    let terms = &account.terms;
    let seated =
        |user| terms.project.filter(|number| state.project(*number).is_ok_and(|it| it.people.contains_key(user)));
    let is_from_slurm = |user| state.version != v1::VERSION && account.admits(user);
    let by_project = match change {
        Change::Owner(_) => terms.project,
        Change::RemoveMember(user) => seated(user),
        Change::Member { user, .. } if seated(user).is_none() && !is_from_slurm(user) => terms.project,
        _ => None,
    };
    if let Some(number) = by_project {
        return Err(Refusal::Conflict(format!("{name} has the people of project {number}; use `hourbook project`")));
    }
    let changes = match change {
        Change::Owner(owner) => terms.owner.as_ref() != Some(owner),
        Change::Frozen(frozen) => terms.frozen.is_some() != *frozen,
        Change::Member { cap: Some(cap), .. } if !(Su::ZERO..=Su::MAX).contains(cap) => {
            return Err(Refusal::field("cap", "give from 0 to 10^12 SU"));
        }
        Change::Member { user, cap, unit } => {
            terms.cap(user.as_str(), state.unit(*unit, state.today(now))?) != *cap || !terms.members.contains_key(user)
        }
        Change::RemoveMember(user) if !account.members().contains(user) => {
            return Err(Refusal::Unknown(format!("{user} is no member of {name}; `hourbook account show` lists them")));
        }
        Change::RemoveMember(_) => true,
        Change::Qos { name, approved } => terms.approved_qos.contains(name) != *approved,
    };
    Ok(changes.then(|| Draft::plain(EntryKind::Terms)))
}

pub(super) fn close(state: &State, name: &AccountName, closure: &Closure, now: Instant) -> Result<Draft, Refusal> {
    let (account, day) = (state.account(name)?, dated(state, closure.at, now));
    if let Some(closing) = account.closing {
        return Err(Refusal::Conflict(format!("{name} is closed already, after {}", closing.day)));
    }
    check_can_end(name, account, None, day)?;
    let mut lots = Vec::new();
    let mut overdrafts = BTreeMap::new();
    for &unit in state.policies.units() {
        let last = fold(account, &state.policies, unit, Horizon::EndOf(day));
        let paid_for = last.left(LotKind::Purchased) + bought_after(account, unit, day);
        if closure.purchased.is_none() && !paid_for.is_zero() {
            let remedy =
                format!("{paid_for} purchased {unit} are left; say `forfeit` or `repay`, or transfer them first");
            return Err(Refusal::field("purchased", remedy));
        }
        overdrafts.extend((!last.overdraft.is_zero()).then_some((unit, last.overdraft)));
        lots.extend(last.lots);
    }
    let closing = Closing { day, purchased: closure.purchased.unwrap_or(Fate::Forfeit) };
    let overdraft = overdrafts.remove(&Unit::SU).unwrap_or_default();
    let effect = Effect::Closed { closing, lots, overdraft, other_overdrafts: overdrafts };
    Ok(Draft::dated(EntryKind::Closure, state, day, effect))
}

/// It posts nothing itself. Settling then gives back what the close ended, and what has fallen due since.
pub(super) fn reopen(state: &State, name: &AccountName) -> Result<Draft, Refusal> {
    match state.account(name)?.closing {
        Some(_) => Ok(Draft::plain(EntryKind::Closure)),
        None => Err(Refusal::Conflict(format!("{name} is not closed"))),
    }
}

/// Purchased credit that has yet to arrive, and would end as it did.
fn bought_after(account: &Account, unit: Unit, day: Day) -> Su {
    let lots = account.family().into_iter().flat_map(|member| {
        let deposits = member.deposits.values().map(|it| ((it.kind, it.unit), it.starts, it.amount));
        deposits.chain(member.received.iter().map(|lot| ((lot.kind, lot.unit), lot.starts, lot.amount)))
    });
    lots.filter(|(sort, starts, _)| *sort == (LotKind::Purchased, unit) && *starts > day).map(|(.., su)| su).sum()
}

/// Credit that a later transfer took would otherwise leave the account twice.
fn check_can_end(name: &AccountName, account: &Account, opened: Option<Day>, day: Day) -> Result<(), Refusal> {
    let marks = account.withdrawals.iter().map(|taken| taken.day).chain(account.merged.iter().map(|merged| merged.day));
    let moved_in = account.moved_in.as_ref().map(|moved| moved.day);
    match marks.chain(moved_in).chain(opened).filter(|mark| *mark > day).max() {
        Some(later) => Err(Refusal::field(
            "at",
            format!("{name} was opened, moved or drawn on as late as {later}; give that day or a later one"),
        )),
        None => Ok(()),
    }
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
    succeed(state, from, order, false, now)
}

pub(super) fn merge(state: &State, from: &AccountName, order: &Succession, now: Instant) -> Result<Draft, Refusal> {
    state.account(&order.to)?;
    // Laid together, its closed months would be billed again, at the other's prices and to the other's payers.
    let is_billed = state.policies.ever(|policy| policy.has_usage_price() || !policy.meters.is_empty())
        || !state.account(from)?.fees.is_empty();
    let has_closed = state.months.first_open_day() > Day::FIRST;
    succeed(state, from, order, is_billed && has_closed && state.version != v1::VERSION, now)
}

fn succeed(
    state: &State,
    from: &AccountName,
    order: &Succession,
    keeps_past: bool,
    now: Instant,
) -> Result<Draft, Refusal> {
    let (old, to, day) = (state.account(from)?, &order.to, not_ahead(state, order.at, now)?);
    if [from, to].contains(&&AccountName::ROOT) || state.is_within(to, from) && state.resolve(to) == to {
        return Err(Refusal::field("to", format!("give an account other than root, {from} and those below it")));
    }
    let mut merged_on = None;
    if let Some(new) = state.accounts.get(to) {
        if let Some(closed) = [(from, old), (to, new)].iter().find(|(_, account)| account.closing.is_some()) {
            return Err(Refusal::Conflict(format!("{} is closed", closed.0)));
        }
        if old.family().len() + new.family().len() > MAX_FAMILY {
            return Err(Refusal::Conflict(format!("one account can take in {MAX_FAMILY} others at most")));
        }
        // With only one cycle between them, their histories can simply be laid together.
        if let (Some(registration), Some(_)) = (&old.registration, &new.registration) {
            check_same_pool(state, day, [(from, old), (to, new)])?;
            check_can_end(from, old, Some(registration.opened), day)?;
            check_moved_in_by(new, day)?;
            merged_on = Some(day);
        } else {
            check_laid_together(state, day, [(from, old), (to, new)])?;
            if keeps_past && old.registration.is_none() {
                let marks = old.withdrawals.iter().map(|taken| taken.day).chain(old.merged.iter().map(|it| it.day));
                let marks = marks.chain(new.moved_in.as_ref().map(|moved| moved.day));
                merged_on = Some(marks.fold(order.at.unwrap_or(state.months.first_open_day()), Day::max));
            }
        }
        // The accounts below either may come to lie deeper.
        let mut after = state.clone();
        apply::succeed(&mut after, from, to, merged_on, state.seq + 1);
        check_shape(&after, &Tree::new())?;
    }
    let mut draft = Draft::dated(EntryKind::Succession, state, day, Effect::Succeeded { merged_on });
    for &unit in state.policies.units() {
        draft.post_between(Book::Account(to.clone()), unit, old.posted_balance(unit), Book::Account(from.clone()));
    }
    Ok(draft)
}

/// An account without a cycle may still hold credit, which must be fit to join the other's.
fn check_laid_together(state: &State, day: Day, both: [(&AccountName, &Account); 2]) -> Result<(), Refusal> {
    for [(name, account), (other_name, other)] in [both, [both[1], both[0]]] {
        if account.registration.is_none() && !(account.deposits.is_empty() && account.received.is_empty()) {
            check_same_pool(state, day, both)?;
        }
        let dealings = account.first_dealing().zip(other.moved_in.as_ref());
        if let Some((first, _)) = dealings.filter(|(first, moved)| *first < moved.day) {
            return Err(Refusal::Conflict(format!(
                "{name} had credit on {first}, before {other_name} moved in, which would count twice; reverse that first"
            )));
        }
    }
    Ok(())
}
