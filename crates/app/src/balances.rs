//! What accounts have, where they are heading, and each member's part of it.

use std::collections::{BTreeMap, BTreeSet};

use hourbook_api::{
    Stated,
    accounts::{BalanceDetail, MemberUse, UserBalance},
};
use hourbook_engine::{Engine, Error};
use hourbook_reports::{
    caps::{Cap, counts_from},
    outlook::outlook,
    usage::{Dimension, Filter},
};
use hourbook_rules::{
    balance::{Balance, balance, holds},
    credit::{account::Account, fold::Horizon, holds::Hold},
    register,
    state::State,
};
use hourbook_types::{
    amount::Su,
    calendar::{Day, Instant},
    name::{AccountName, Text},
};

use crate::access::scope::Scope;

/// Of one account in one answer, those that hold most first. `GET /v1/runs?status=held` has them all.
const HOLDS_SHOWN: usize = 100;

/// With `views`, members' use too.
pub fn detail(
    views: Option<&Engine>,
    state: &State,
    name: &AccountName,
    at: Option<Day>,
    now: Instant,
) -> Result<Stated<BalanceDetail>, Error> {
    let (account, horizon) = (state.account(name)?, at.map_or(Horizon::EndOf(state.today(now)), Horizon::StartOf));
    let balance = balance(state, name, account, at, now);
    let mut holding: Vec<_> = holds(state, account, at, now).collect();
    holding.sort_by_key(|hold| std::cmp::Reverse(hold.amount));
    let mut warnings = register::warnings(state, account, horizon.day());
    warnings.extend(state.why_frozen(account, horizon.day()).map(|reason| format!("it is frozen: {reason}")));
    warnings.extend(account.closing.iter().map(|closing| format!("it is closed after {}", closing.day)));
    if !balance.overdraft.is_zero() && !state.policies.on(horizon.day()).admission.needs_credit {
        warnings.push("the policy lets jobs run without credit".into());
    }
    let value = BalanceDetail {
        running_jobs: holding.len(),
        holds: holding.iter().copied().take(HOLDS_SHOWN).cloned().collect(),
        outlook: outlook(account, &state.policies, horizon, balance.period.as_ref()),
        members: views.map(|engine| members(engine, account, &balance, at, &holding)).transpose()?,
        warnings,
        balance,
    };
    Ok(Stated { seq: state.seq, value })
}

/// Every member, and anyone else who was charged.
fn members(
    engine: &Engine,
    account: &Account,
    balance: &Balance,
    at: Option<Day>,
    holding: &[&Hold],
) -> Result<Vec<MemberUse>, Error> {
    let from = counts_from(balance);
    let filter = Filter { account: Some(balance.account.clone()), from, to: at, ..Filter::default() };
    let mut used: BTreeMap<Option<String>, Su> =
        account.members().into_iter().map(|user| (Some(user.to_string()), Su::ZERO)).collect();
    used.extend(
        engine
            .usage(&filter, &[Dimension::User])?
            .value
            .into_iter()
            .map(|mut row| (row.keys.pop().flatten(), row.measures.charged)),
    );
    let mut held = BTreeMap::<_, Su>::new();
    for hold in holding {
        let user = hold.user.as_ref().map(ToString::to_string);
        used.entry(user.clone()).or_default();
        *held.entry(user).or_default() += hold.amount;
    }
    let each = used.into_iter().map(|(user, used)| {
        let cap = user.as_deref().and_then(|user| account.terms.cap(user));
        let held = held.get(&user).copied().unwrap_or_default();
        let available = cap.map_or(balance.available, |most| balance.available.min(Cap { most, used, held }.left()));
        MemberUse { user, used, held, cap, available }
    });
    Ok(each.collect())
}

/// The accounts that a user is a member of or was charged on, of those that the caller may see.
pub fn accounts_of<'a>(
    engine: &Engine,
    state: &'a State,
    scope: &Scope,
    user: &Text,
) -> Result<Vec<&'a AccountName>, Error> {
    let used = engine.usage(&Filter { user: Some(user.clone()), ..Filter::default() }, &[Dimension::Account])?.value;
    let charged_on: BTreeSet<String> = used.into_iter().filter_map(|mut row| row.keys.pop().flatten()).collect();
    let theirs = state.accounts.iter().filter(|(name, account)| {
        scope.covers(state, name, account) && (charged_on.contains(name.as_str()) || account.admits(user))
    });
    Ok(theirs.map(|(name, _)| name).collect())
}

pub fn of_user(
    engine: &Engine,
    state: &State,
    name: &AccountName,
    user: &Text,
    at: Option<Day>,
    now: Instant,
) -> Result<UserBalance, Error> {
    let account = state.account(name)?;
    let balance = balance(state, name, account, at, now);
    let members = members(engine, account, &balance, at, &Vec::from_iter(holds(state, account, at, now)))?;
    let account_used = members.iter().map(|member| member.used).sum();
    let own = members.into_iter().find(|member| member.user.as_deref() == Some(user.as_str()));
    Ok(UserBalance {
        account: name.clone(),
        used: own.as_ref().map_or(Su::ZERO, |own| own.used),
        account_used,
        limit: account_used + balance.balance,
        cap: own.as_ref().and_then(|own| own.cap),
        available: own.map_or(balance.available, |own| own.available),
        next_reallocation: balance.period.map(|period| period.ends),
    })
}
