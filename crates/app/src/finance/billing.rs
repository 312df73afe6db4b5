//! Payers, and charges by hand.

use hourbook_api::{self as api, AccountBilling, Arrangement, ChargeRecord, Charged, Entered, Stated};
use hourbook_rules::{
    Command, Effect,
    billing::{
        fees::{Cost, Fee},
        payers::Billing,
    },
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
            open_from: Some(state.months.first_open_day()).filter(|day| *day > Day::FIRST),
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
        let all = before.accounts.get(&self.name).into_iter().flat_map(|account| account.billing.keys());
        let later = all.filter(|first| at.is_none() && **first > before.months.first_open_day());
        warnings.extend(later.map(|first| format!("this takes the place of the payers that were to begin on {first}")));
        let first_open = before.months.first_open_day();
        let closed_parts = |billing: &Billing| {
            let parts = billing
                .parts()
                .map(|(fund, part, last)| (fund.cloned(), part, last.filter(|last| *last < first_open.plus_days(-1))));
            Vec::from_iter(parts)
        };
        if at.is_some_and(|at| at < first_open)
            && closed_parts(stood.unwrap_or(&Billing::default())) != closed_parts(billing)
        {
            warnings.push(
                "this changes who pays for closed months, so the next close credits that and invoices it anew".into(),
            );
        }
        let Committed { recorded, entry, .. } = call.commit(Command::SetBilling(self.name, self.order))?;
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
