//! Payers, and charges by hand.

use hourbook_api::{self as api, AccountBilling, Arrangement, ChargeRecord, Charged, Entered, Stated};
use hourbook_rules::{
    Command, Effect, Month,
    billing::fees::{Cost, Fee},
};
use hourbook_types::Day;

use super::meters::levels;
use crate::{Audience, Call, Committed, EVERYONE, Error, Load, Result, TREASURERS, UseCase, credit::available};

impl UseCase for api::GetBilling {
    const AUDIENCE: Audience = EVERYONE;
    const LOAD: Load = Load::Instant;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let state = call.state();
        let account = call.scope().account(&state, &self.name)?;
        let arrangements = account.billing.iter().map(|(from, billing)| Arrangement {
            from: Some(*from).filter(|from| *from > Day::FIRST),
            billing: billing.clone(),
        });
        let value = AccountBilling {
            arrangements: arrangements.collect(),
            charges: account.fees.iter().map(|(entry, fee)| charge_record(*entry, fee)).collect(),
            meters: levels(&state, &self.name, account, call.today(&state)).collect(),
            account: self.name,
        };
        Ok(Stated { seq: state.seq, value })
    }
}

fn charge_record(entry: u64, Fee { cost, first, days, reason }: &Fee) -> ChargeRecord {
    let (amount, price, currency) = match *cost {
        Cost::Su(amount) => (Some(amount), None, None),
        Cost::Money(price, currency) => (None, Some(price), Some(currency)),
    };
    let each_month = days.end != first.plus_days(1);
    let last_day = (each_month && days.end < Day::LAST).then(|| days.end.plus_days(-1));
    ChargeRecord { entry, amount, price, currency, first: *first, each_month, last_day, reason: reason.clone() }
}

impl UseCase for api::SetBilling {
    const AUDIENCE: Audience = TREASURERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let (at, known, billing) = (self.order.at, call.contacts.all()?, &self.order.billing);
        let named =
            billing.payers.iter().map(|payer| &payer.addressee).chain([&billing.addressee]).flat_map(|it| &it.contacts);
        let unknown = named.filter(|login| !known.contains_key(*login));
        let mut warnings = Vec::from_iter(
            unknown.map(|login| format!("{login} has no mail address yet; `hourbook contact set` gives one")),
        );
        let before = call.state();
        let stood = before.accounts.get(&self.name).zip(at).and_then(|(account, at)| account.billing_on(at));
        let moves_costs = stood.is_none_or(|stood| !stood.parts().eq(billing.parts()));
        let Committed { recorded, entry, state } = call.commit(Command::SetBilling(self.name, self.order))?;
        let closed =
            at.filter(|at| entry.is_some() && moves_costs && *at < state.months.first_open_day()).map(Month::of);
        warnings.extend(closed.map(|month| {
            format!("{month} is closed, so the next close credits what was invoiced since then, and invoices it anew")
        }));
        Ok(Entered { recorded, dry_run: call.options.dry_run, changed: entry.is_some(), warnings })
    }
}

impl UseCase for api::ChargeAccount {
    const AUDIENCE: Audience = TREASURERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let Committed { recorded, entry, state } = call.commit(Command::Charge(self.name.clone(), self.order))?;
        let Some(Effect::Fee { first, .. }) = entry.and_then(|entry| entry.effect) else {
            return Err(Error::internal("a charge gave no entry"));
        };
        let available = available(call, &state, &self.name)?;
        Ok(Charged { recorded, dry_run: call.options.dry_run, account: self.name, first, available })
    }
}

impl UseCase for api::StopCharge {
    const AUDIENCE: Audience = TREASURERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let Committed { recorded, entry, .. } = call.commit(Command::StopCharge(self.seq, self.order))?;
        Ok(Entered { recorded, dry_run: call.options.dry_run, changed: entry.is_some(), warnings: Vec::new() })
    }
}
