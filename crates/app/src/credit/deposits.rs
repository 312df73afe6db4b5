//! Grants, purchases and extensions.

use hourbook_api::{self as api, Deposited, Extended};
use hourbook_rules::{
    Command, Effect,
    credit::lots::{Deposit, Expiry},
};
use hourbook_types::AccountName;

use super::corrections::available;
use crate::{
    ADMINS, Audience, Call, Committed, Error, Result, TREASURERS, UseCase, people::requests::check_may_approve,
};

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
