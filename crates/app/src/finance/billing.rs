//! Payers, and charges by hand.

use hourbook_api::{self as api, AccountBilling, Arrangement, ChargeRecord, Charged, Entered, Stated};
use hourbook_rules::{
    BillingOrder, Command, Effect, State,
    billing::{
        fees::{Cost, Fee},
        payers::Billing,
    },
};
use hourbook_types::{AccountName, Day};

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
            charges: account.fees.iter().map(|(entry, fee)| charge_record(&state, *entry, fee)).collect(),
            meters: levels(&state, &self.name, account, call.today(&state)).collect(),
            account: self.name,
        };
        Ok(Stated { seq: state.seq, value })
    }
}

fn charge_record(state: &State, entry: u64, Fee { cost, unit, first, days, reason }: &Fee) -> ChargeRecord {
    let (amount, price, currency) = match *cost {
        Cost::Su(amount) => (Some(amount), None, None),
        Cost::Money(price, currency) => (None, Some(price), Some(currency)),
    };
    let each_month = days.end != first.plus_days(1);
    let last_day = (each_month && days.end < Day::LAST).then(|| days.end.plus_days(-1));
    ChargeRecord {
        entry,
        amount,
        price,
        currency,
        first: *first,
        each_month,
        last_day,
        reason: reason.clone(),
        unit: amount.and(state.shown(*unit)),
    }
}

impl UseCase for api::SetBilling {
    const AUDIENCE: Audience = TREASURERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let mut warnings = unreachable_contacts(call, &self.order.billing)?;
        warnings.extend(side_effects(&call.state(), &self.name, &self.order));
        let Committed { recorded, entry, .. } = call.commit(Command::SetBilling(self.name, self.order))?;
        Ok(Entered { recorded, dry_run: call.options.dry_run, changed: entry.is_some(), warnings })
    }
}

fn unreachable_contacts(call: &Call, billing: &Billing) -> Result<Vec<String>> {
    let known = call.contacts.all()?;
    let addressees = billing.payers.iter().map(|payer| &payer.addressee).chain([&billing.addressee]);
    let unknown = addressees.flat_map(|it| &it.contacts).filter(|login| !known.contains_key(*login));
    Ok(unknown.map(|login| format!("{login} has no mail address yet; `hourbook contact set` gives one")).collect())
}

/// An order without a day drops later payers, and one with a closed day may bill those months anew.
fn side_effects(state: &State, name: &AccountName, order: &BillingOrder) -> Vec<String> {
    let (account, first_open) = (state.accounts.get(name), state.months.first_open_day());
    let Some(at) = order.at else {
        let later = account.into_iter().flat_map(|account| account.billing.keys()).filter(|first| **first > first_open);
        return later
            .map(|first| format!("this takes the place of the payers that were to begin on {first}"))
            .collect();
    };
    let closed_parts = |billing: &Billing| {
        let cuts_closed_days = |last: &Day| *last < first_open.plus_days(-1);
        Vec::from_iter(billing.parts().map(|(fund, part, last)| (fund.cloned(), part, last.filter(cuts_closed_days))))
    };
    let stood = account.and_then(|account| account.billing_on(at));
    let bills_anew =
        at < first_open && closed_parts(stood.unwrap_or(&Billing::default())) != closed_parts(&order.billing);
    let warning = "this changes who pays for closed months, so the next close credits that and invoices it anew";
    Vec::from_iter(bills_anew.then(|| warning.into()))
}

impl UseCase for api::ChargeAccount {
    const AUDIENCE: Audience = TREASURERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let Committed { recorded, entry, state } = call.commit(Command::Charge(self.name.clone(), self.order))?;
        let Some(Effect::Fee { first, cost, unit }) = entry.and_then(|entry| entry.effect) else {
            return Err(Error::internal("a charge gave no entry"));
        };
        let unit = if let Cost::Su(_) = cost { unit } else { call.unit(&state, None, None)? };
        let available = available(call, &state, &self.name, unit)?;
        Ok(Charged { recorded, dry_run: call.options.dry_run, account: self.name, first, available, unit })
    }
}

impl UseCase for api::StopCharge {
    const AUDIENCE: Audience = TREASURERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let Committed { recorded, entry, .. } = call.commit(Command::StopCharge(self.seq, self.order))?;
        Ok(Entered { recorded, dry_run: call.options.dry_run, changed: entry.is_some(), warnings: Vec::new() })
    }
}
