//! Opening balances from the bank that Hourbook takes over from.

use std::collections::BTreeSet;

use hourbook_types::{Day, Instant, Policy, Su, Unit};

use super::{
    Draft,
    accounts::{check_name, registration},
    deposits::check_amount,
    not_ahead,
};
use crate::{
    command::MoveIn,
    credit::{
        account::Registration,
        moving_in::{MovedIn, OpeningBalance},
    },
    entry::{Effect, EntryKind},
    refusal::Refusal,
    state::State,
};

pub(super) fn move_in(state: &State, order: &MoveIn, now: Instant) -> Result<Option<Draft>, Refusal> {
    let day = not_ahead(state, Some(order.at), now)?;
    let unit = state.unit(order.unit, day)?;
    let (mut seen, mut opened) = (BTreeSet::new(), Vec::new());
    for (place, balance) in order.balances.iter().enumerate() {
        let checked = match seen.insert(&balance.account) {
            true => check(state, order, unit, balance),
            false => Err(Refusal::field("account", "it is listed twice")),
        };
        let in_place =
            |cause| Refusal::OpeningBalance { place, account: balance.account.clone(), cause: Box::new(cause) };
        opened.extend(checked.map_err(in_place)?.map(|registration| (balance.account.clone(), registration)));
    }
    let effect = (!opened.is_empty()).then(|| Effect::MovedIn(opened.into_iter().collect()));
    Ok(effect.map(|effect| Draft::dated(EntryKind::Opening, state, day, effect)))
}

/// The account's registration, or `None` if it has moved in with these figures already.
fn check(state: &State, order: &MoveIn, unit: Unit, balance: &OpeningBalance) -> Result<Option<Registration>, Refusal> {
    let (day, policy) = (order.at, state.policies.on(order.at));
    let known = state.accounts.get(state.resolve(&balance.account));
    let same = |moved: &MovedIn| moved.day == day && moved.balances.get(&unit) == Some(balance);
    if known.is_some_and(|account| account.family().iter().filter_map(|member| member.moved_in.as_ref()).any(same)) {
        return Ok(None);
    }
    check_name(state, &balance.account)?;
    // Each unit's figures come in an order of their own, and the first opens the account.
    let adds_unit = |moved: &MovedIn| moved.day == day && !moved.balances.contains_key(&unit);
    let opened = known.filter(|it| it.moved_in.as_ref().is_some_and(adds_unit)).and_then(|it| it.registration.clone());
    if let Some(account) = known {
        if account.closing.is_some() {
            return Err(Refusal::Conflict("it is closed".into()));
        }
        if account.registration.is_some() && !order.replace && opened.is_none() {
            return Err(Refusal::Conflict(
                "it is open already, with other figures; --replace takes these instead".into(),
            ));
        }
        if let Some((seq, _)) = account.deposits.iter().find(|(_, deposit)| deposit.starts < day) {
            return Err(Refusal::Conflict(format!(
                "entry {seq} paid into it before {day}, which would count twice; reverse that first"
            )));
        }
        if let Some(first) = account.first_dealing().filter(|first| *first < day) {
            return Err(Refusal::Conflict(format!(
                "a refund, transfer or merge changed its credit on {first}, which would count twice; move in by that day"
            )));
        }
    }
    let registration = match opened.filter(|_| !order.replace) {
        Some(opened) => opened,
        None => registration(policy, balance.kind.as_ref(), anniversary(balance, day, policy)?, day)?,
    };
    check_grant(balance, &registration, policy, unit)?;
    for lot in &balance.lots {
        check_amount(lot.remainder)?;
        if let Some(expiry) = lot.expires.filter(|expiry| *expiry <= day) {
            return Err(Refusal::field(
                "expires",
                format!("a lot that lapsed on {expiry} is gone by {day}; leave it out"),
            ));
        }
    }
    Ok(Some(registration))
}

/// A day of the cycle that is not after the move. Old banks often show the next reallocation instead.
fn anniversary(balance: &OpeningBalance, day: Day, policy: &Policy) -> Result<Day, Refusal> {
    let given = balance.anniversary.unwrap_or(day);
    let repeats_yearly =
        policy.cycle(policy.kind(balance.kind.as_ref())).months.is_none_or(|months| 12_u32.is_multiple_of(months));
    let earlier = [Some(given), repeats_yearly.then(|| given.years_before(1))]
        .into_iter()
        .flatten()
        .find(|earlier| *earlier <= day);
    earlier
        .ok_or_else(|| Refusal::field("anniversary", format!("give a day on which a period began, {day} or earlier")))
}

fn check_grant(
    balance: &OpeningBalance,
    registration: &Registration,
    policy: &Policy,
    unit: Unit,
) -> Result<(), Refusal> {
    for (field, amount) in
        [("bin", balance.bin.unwrap_or(Su::ZERO)), ("grant_used", balance.grant_used), ("overdraft", balance.overdraft)]
    {
        if !(Su::ZERO..=Su::MAX).contains(&amount) {
            return Err(Refusal::field(field, format!("give from 0 to 10^12 SU, not {amount}")));
        }
    }
    let whole = policy.kind(registration.kind.as_ref());
    let kind = policy.allowance(whole, unit);
    let grant = match kind.and_then(|kind| kind.bins.as_ref()) {
        Some(bins) => balance.bin.filter(|bin| bins.amounts.contains(bin)).ok_or_else(|| {
            let amounts = bins.amounts.iter().map(Su::to_string).collect::<Vec<_>>().join(", ");
            Refusal::field("bin", format!("give the grant of its present period: one of {amounts}"))
        })?,
        None if policy.cycle(whole).months.is_none() && balance.bin.is_some_and(|bin| !bin.is_zero()) => {
            return Err(Refusal::field("bin", "the policy has no periods; give what is left as a granted lot"));
        }
        None => balance.bin.or(kind.and_then(|kind| kind.period_grant)).unwrap_or(Su::ZERO),
    };
    if balance.grant_used > grant {
        return Err(Refusal::field(
            "grant_used",
            format!("it is more than the grant of {grant}; give the excess as overdraft"),
        ));
    }
    Ok(())
}
