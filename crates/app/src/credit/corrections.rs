//! Refunds, repricing, transfers and reversals.

use std::collections::BTreeSet;

use hourbook_api::{self as api, Available, CreditMoved};
use hourbook_reports::cautions::cautions;
use hourbook_rules::{Command, Effect, Entry, EntryKind, State, balance::balance};
use hourbook_types::{AccountName, Role, Su, Unit};

use super::bulk::Bulk;
use crate::{ADMINS, Audience, Call, Committed, Error, Result, TREASURERS, UseCase, journal::entry_at};

pub(crate) fn available(call: &Call, state: &State, name: &AccountName, unit: Unit) -> Result<Su> {
    Ok(balance(state, name, state.account(name)?, unit, None, call.engine.now()).available)
}

pub(super) fn move_credit(call: &Call, command: Command) -> Result<CreditMoved> {
    let Committed { recorded, entry, state } = call.commit(command)?;
    let names: BTreeSet<_> = entry.iter().flat_map(Entry::accounts).map(|name| state.resolve(name)).collect();
    let mut accounts = Vec::new();
    for name in names {
        for unit in state.units_of(state.account(name)?, call.today(&state)) {
            accounts.push(Available { account: name.clone(), available: available(call, &state, name, unit)?, unit });
        }
    }
    let warnings = entry.iter().flat_map(|entry| cautions(&state, entry)).collect();
    let mut moved = CreditMoved { recorded, dry_run: call.options.dry_run, lots: Vec::new(), accounts, warnings };
    if let Some(Effect::Transferred { given: lots, .. } | Effect::Closed { lots, .. }) = entry.and_then(|it| it.effect)
    {
        moved.lots = lots;
    }
    Ok(moved)
}

impl UseCase for api::RefundRuns {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        Ok(Bulk::new(call)?.refund(&self.order, call.idempotency_key.clone())?)
    }
}

impl UseCase for api::RepriceRuns {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        Ok(Bulk::new(call)?.reprice(&self.order)?)
    }
}

impl UseCase for api::MoveCharge {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        Ok(Bulk::new(call)?.move_charge(self.job, &self.order)?)
    }
}

impl UseCase for api::TransferCredit {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        move_credit(call, Command::Transfer(self.name, self.order))
    }
}

impl UseCase for api::ReverseEntry {
    const AUDIENCE: Audience = TREASURERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let is_finances =
            |entry: Entry| matches!(entry.kind, EntryKind::Fee | EntryKind::Payment | EntryKind::WriteOff);
        if !call.caller.is(Role::Admin) && !entry_at(&call.engine, self.seq).is_ok_and(is_finances) {
            return Err(Error::forbidden(
                "this needs the role admin; finance may reverse a charge, payment or write-off",
            ));
        }
        move_credit(call, Command::Reverse { entry: self.seq, reason: self.reversal.reason })
    }
}
