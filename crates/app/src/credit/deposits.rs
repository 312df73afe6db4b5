//! Grants, purchases and extensions.

use std::collections::BTreeMap;

use hourbook_api::{self as api, DepositRecord, Deposited, Extended};
use hourbook_engine::EntryQuery;
use hourbook_rules::{
    Command, Effect, Entry, EntryKind, State,
    credit::lots::{Deposit, Expiry},
};
use hourbook_types::{AccountName, policy::LotKind};

use super::corrections::available;
use crate::{
    ADMINS, Audience, BOOKKEEPERS, Call, Committed, Error, Result, TREASURERS, UseCase,
    people::requests::check_may_approve, try_map,
};

impl UseCase for api::ListDeposits {
    const AUDIENCE: Audience = BOOKKEEPERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let window = call.window::<u64>()?;
        let state = call.state();
        let only = self.account.as_ref().map(|name| state.account(name).map(|_| name)).transpose()?;
        let kind = if self.purchases == Some(true) { LotKind::Purchased } else { LotKind::Granted };
        let accounts = state.accounts.iter().filter(|(name, _)| only.is_none_or(|only| only == *name));
        let standing = accounts.flat_map(|(_, account)| account.family()).flat_map(|member| &member.deposits);
        let mut entries = BTreeMap::from_iter(standing.filter(|(_, it)| it.kind == kind).map(|(seq, _)| (*seq, None)));
        // What was taken back is no longer in the state.
        let reversals = Some(EntryKind::Reversal);
        let query =
            EntryQuery { account: self.account, kind: reversals, newest_first: true, after: None, limit: usize::MAX };
        for seq in call.engine.entries(&query)?.value {
            let from = entries.range(..window.after.unwrap_or(u64::MAX)).rev().nth(window.wanted());
            if from.is_some_and(|(oldest_shown, _)| seq < *oldest_shown) {
                break;
            }
            if let Command::Reverse { entry, .. } = call.engine.entry(seq)?.facts
                && matches!(call.engine.entry(entry)?.effect, Some(Effect::Deposit(it)) if it.kind == kind)
            {
                entries.insert(entry, Some(seq));
            }
        }
        let rest = entries.range(..window.after.unwrap_or(u64::MAX)).rev().map(|(seq, by)| (*seq, (*seq, *by)));
        try_map(window.page(state.seq, rest), |(seq, reversed_by)| record(&state, call.engine.entry(seq)?, reversed_by))
    }
}

fn record(state: &State, entry: Entry, reversed_by: Option<u64>) -> Result<DepositRecord> {
    let (Some(account), Some(Effect::Deposit(deposit))) = (entry.accounts().next(), &entry.effect) else {
        return Err(Error::internal(format!("entry {} is no deposit", entry.seq)));
    };
    let purchase = if let Command::Purchase(_, purchase) = &entry.facts { Some(purchase) } else { None };
    Ok(DepositRecord {
        entry: entry.seq,
        account: state.resolve(account).clone(),
        amount: deposit.amount,
        each_period: deposit.each_period,
        starts: deposit.starts,
        expires: if let Expiry::On(day) = deposit.expiry { Some(day) } else { None },
        lapses_with_period: deposit.expiry == Expiry::WithPeriod
            && state.accounts.get(state.resolve(account)).is_some_and(|account| account.registration.is_some()),
        price: deposit.price,
        fund: purchase.and_then(|purchase| purchase.fund.clone()),
        order: purchase.and_then(|purchase| purchase.order.clone()),
        reason: entry.facts.outline().reason.cloned(),
        recorded_at: entry.recorded_at,
        actor: entry.actor.clone(),
        reversed_by,
        unit: state.shown(deposit.unit),
    })
}

impl UseCase for api::GiveGrant {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        deposit(call, self.name.clone(), Command::Grant(self.name, self.grant))
    }
}

impl UseCase for api::SellCredit {
    const AUDIENCE: Audience = TREASURERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        self.purchase.request.map_or(Ok(()), |number| check_may_approve(call, number))?;
        deposit(call, self.name.clone(), Command::Purchase(self.name, self.purchase))
    }
}

impl UseCase for api::ExtendCredit {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let account = self.name.clone();
        let until = self.order.until;
        let Committed { recorded, entry, state } = call.commit(Command::Extend(self.name, self.order))?;
        let Some(Effect::Extended { lots, unit }) = entry.and_then(|entry| entry.effect) else {
            return Err(Error::internal("an extension gave no entry"));
        };
        let available = available(call, &state, &account, unit)?;
        Ok(Extended { recorded, dry_run: call.options.dry_run, account, lots, until, available, unit })
    }
}

fn deposit(call: &Call, account: AccountName, command: Command) -> Result<Deposited> {
    let Committed { recorded, entry, state } = call.commit(command)?;
    let Some(Effect::Deposit(Deposit { amount, starts, expiry, price, unit, each_period, .. })) =
        entry.and_then(|entry| entry.effect)
    else {
        return Err(Error::internal("a deposit gave no lot"));
    };
    let expires = if let Expiry::On(day) = expiry { Some(day) } else { None };
    let lapses_with_period = expiry == Expiry::WithPeriod;
    let available = available(call, &state, &account, unit)?;
    Ok(Deposited {
        recorded,
        account,
        amount,
        starts,
        expires,
        lapses_with_period,
        price,
        available,
        each_period,
        unit,
    })
}
