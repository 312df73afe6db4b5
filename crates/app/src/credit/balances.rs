//! What accounts have, where they are heading, and each member's part of it.

use std::collections::BTreeMap;

use hourbook_api::{self as api, BalanceDetail, Cached, MemberUse, Stated, UnitBalance, UserBalance};
use hourbook_engine::Engine;
use hourbook_reports::{
    caps::{Cap, counts_from},
    history::history,
    outlook::outlook,
    roll_up::roll_ups,
    usage::{Dimension, Filter},
};
use hourbook_rules::{
    State,
    balance::{Balance, balance, held, holds},
    credit::{account::Account, fold::Horizon, holds::Hold},
    register,
};
use hourbook_types::{AccountName, Day, Instant, Su, Text, Unit};

use super::accounts::page_of;
use crate::{Audience, Call, EVERYONE, Error, Load, Result, Scope, UseCase, try_map};

/// Of one account in one answer, those that hold most first. `GET /v1/runs?status=held` has them all.
const HOLDS_SHOWN: usize = 100;
const USUAL_DAYS_EACH_WAY: i32 = 90;

impl UseCase for api::GetBalance {
    const AUDIENCE: Audience = EVERYONE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let Self { name, at, as_of, unit, members } = self;
        let engine = &call.engine;
        let state = call.state();
        let now = engine.now();
        call.scope().check_account(&state, &name)?;
        let make = |views| detail(views, &state, &name, unit, at, now);
        match (as_of, members.unwrap_or(false)) {
            (Some(_), true) => {
                Err(Error::field("members", "members' use is not kept for earlier entries; ask for a statement"))
            }
            (Some(_), false) => {
                let seq = engine.pin(None, as_of)?.seq;
                detail(None, &*engine.state_at(seq)?, &name, unit, at, engine.entry(seq)?.recorded_at)
            }
            (None, false) if at.is_none() && unit.is_none() => call.balances.get(&state, &name, now, || make(None)),
            (None, members) => make(members.then_some(call)),
        }
    }

    /// Only members' use needs the views, and so may have to wait for the disk.
    fn load(&self) -> Load {
        match (self.as_of, self.members) {
            (Some(_), _) => Load::Journal,
            (None, Some(true)) => Load::Blocking,
            (None, _) => Load::Instant,
        }
    }
}

impl UseCase for api::ListBalances {
    const AUDIENCE: Audience = EVERYONE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let now = call.engine.now();
        let unit = call.unit(&call.state(), self.unit, self.at)?;
        page_of(call, &self.query, |state, name, account| balance(state, name, account, unit, self.at, now))
    }
}

impl UseCase for api::ListUserBalances {
    const AUDIENCE: Audience = EVERYONE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let Self { name: user, at, unit } = self;
        let state = call.state();
        let unit = call.unit(&state, unit, at)?;
        let user = call.scope().user(&state, Some(user.clone()))?.unwrap_or(user);
        let window = call.window()?;
        let theirs =
            accounts_of(&call.engine, &state, call.scope(), &user)?.into_iter().map(|name| (name.clone(), name));
        let now = call.engine.now();
        try_map(window.page_of_all(state.seq, theirs), |name| of_user(&call.engine, &state, name, &user, unit, at, now))
    }
}

impl UseCase for api::GetHistory {
    const AUDIENCE: Audience = EVERYONE;
    const LOAD: Load = Load::Instant;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let state = call.state();
        let today = call.today(&state);
        let from = self.from.unwrap_or(today.plus_days(-USUAL_DAYS_EACH_WAY));
        let to = self.to.unwrap_or(today.plus_days(USUAL_DAYS_EACH_WAY));
        let account = call.scope().account(&state, &self.name)?;
        let unit = call.unit(&state, self.unit, None)?;
        let held = held(&state, account, unit, None, call.engine.now());
        Ok(Stated { seq: state.seq, value: history(account, &state.policies, unit, today, from..to, held)? })
    }
}

/// With `views`, members' use and what lies below it too.
fn detail(
    views: Option<&Call>,
    state: &State,
    name: &AccountName,
    unit: Option<Unit>,
    at: Option<Day>,
    now: Instant,
) -> Result<Cached<Stated<BalanceDetail>>> {
    let (account, horizon) = (state.account(name)?, at.map_or(Horizon::EndOf(state.today(now)), Horizon::StartOf));
    let unit = state.unit(unit, horizon.day())?;
    let others = state.units_of(account, horizon.day()).into_iter().filter(|other| *other != unit).map(|unit| {
        let Balance { balance, held, available, .. } = balance(state, name, account, unit, at, now);
        UnitBalance { unit, balance, held, available }
    });
    let other_units = others.collect();
    let balance = balance(state, name, account, unit, at, now);
    let mut holding: Vec<_> = holds(state, account, at, now).filter(|hold| hold.unit == unit).collect();
    holding.sort_by_key(|hold| std::cmp::Reverse(hold.amount));
    let mut warnings = register::warnings(state, account, horizon.day());
    warnings.extend(state.why_frozen(account, horizon.day()).map(|reason| format!("it is frozen: {reason}")));
    warnings.extend(account.closing.iter().map(|closing| format!("it is closed after {}", closing.day)));
    if !balance.overdraft.is_zero()
        && account.usage_price(&state.policies, unit, horizon.day()).is_some()
        && state.policies.bills_from <= horizon.day()
    {
        warnings.push("use that no credit covers by the month's end is invoiced".into());
    } else if !balance.overdraft.is_zero() && !state.policies.on(horizon.day()).admission.needs_credit {
        warnings.push("the policy lets jobs run without credit".into());
    }
    let is_parent = || state.accounts.keys().any(|other| state.parent_of(other) == Some(name));
    let roll_up =
        views.filter(|call| at.is_none() && call.scope().inspects(state, name) && is_parent()).and_then(|_| {
            roll_ups(state, name, unit, api::Days::default().or_lately(horizon.day()), now).into_iter().next()
        });
    let value = BalanceDetail {
        running_jobs: holding.len(),
        holds: holding.iter().copied().take(HOLDS_SHOWN).cloned().collect(),
        outlook: outlook(account, &state.policies, unit, horizon, balance.period.as_ref(), balance.held),
        roll_up,
        members: views.map(|call| members(&call.engine, account, &balance, at, &holding)).transpose()?,
        warnings,
        other_units,
        balance,
    };
    Ok(Stated { seq: state.seq, value }.into())
}

/// Every member, and anyone else who was charged.
fn members(
    engine: &Engine,
    account: &Account,
    balance: &Balance,
    at: Option<Day>,
    holding: &[&Hold],
) -> Result<Vec<MemberUse>> {
    let from = counts_from(balance);
    let filter =
        Filter { account: Some(balance.account.clone()), unit: Some(balance.unit), from, to: at, ..Filter::default() };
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
        let cap = user.as_deref().and_then(|user| account.terms.cap(user, balance.unit));
        let held = held.get(&user).copied().unwrap_or_default();
        let is_stranger =
            account.is_members_only() && !user.as_ref().is_some_and(|it| account.admits(&Text::fitted(it)));
        let available = available_under(balance, cap.map(|most| Cap { most, used, held }));
        let available = if is_stranger { available.min(Su::ZERO) } else { available };
        MemberUse { user, used, held, cap, available }
    });
    Ok(each.collect())
}

/// What someone with that cap can spend.
fn available_under(balance: &Balance, cap: Option<Cap>) -> Su {
    let limits = cap.map(|cap| cap.left()).into_iter().chain(balance.is_blocked.then_some(Su::ZERO));
    limits.fold(balance.available, Su::min)
}

/// The accounts that a user is a member of or was charged on, of those that the caller may see.
fn accounts_of<'a>(engine: &Engine, state: &'a State, scope: &Scope, user: &Text) -> Result<Vec<&'a AccountName>> {
    let known = engine.accounts_of(user)?.into_iter().filter_map(|name| state.accounts.get_key_value(name.as_str()));
    let theirs = known.filter(|(name, account)| scope.covers(state, name, account));
    Ok(theirs.map(|(name, _)| name).collect())
}

fn of_user(
    engine: &Engine,
    state: &State,
    name: &AccountName,
    user: &Text,
    unit: Unit,
    at: Option<Day>,
    now: Instant,
) -> Result<UserBalance> {
    let account = state.account(name)?;
    let balance = balance(state, name, account, unit, at, now);
    let holding = Vec::from_iter(holds(state, account, at, now).filter(|hold| hold.unit == unit));
    let members = members(engine, account, &balance, at, &holding)?;
    let account_used = members.iter().map(|member| member.used).sum();
    let own = members.into_iter().find(|member| member.user.as_deref() == Some(user.as_str()));
    Ok(UserBalance {
        account: name.clone(),
        used: own.as_ref().map_or(Su::ZERO, |own| own.used),
        account_used,
        limit: account_used + balance.balance,
        cap: own.as_ref().and_then(|own| own.cap),
        available: own.map_or(available_under(&balance, None), |own| own.available),
        is_blocked: balance.is_blocked,
        next_reallocation: balance.period.map(|period| period.ends),
        unit,
    })
}
