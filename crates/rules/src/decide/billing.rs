//! Payers, charges by hand, readings and payments.

use std::collections::BTreeSet;

use hourbook_types::{AccountName, Cents, Day, Figure, Instant, Label, Unit};

use super::{
    Draft,
    accounts::in_use,
    dated,
    deposits::{check_amount, check_moved_in_by},
    not_ahead,
};
use crate::{
    billing::{
        fees::Cost,
        receivables::{Issued, Payment, outstanding_on},
    },
    command::{BillingOrder, Charge, MeterReading, PaymentOrder},
    entry::{Centre, Effect, EntryKind},
    refusal::Refusal,
    state::State,
};

pub(super) fn set_billing(state: &State, name: &AccountName, order: &BillingOrder) -> Result<Option<Draft>, Refusal> {
    let (account, from) = (state.account(name)?, order.at.unwrap_or(state.months.first_open_day()));
    let (payers, mut funds) = (&order.billing.payers, BTreeSet::new());
    for payer in payers {
        let fault = match payer.last_day.filter(|last| order.at.is_some_and(|first| *last < first)) {
            _ if !funds.insert(&payer.fund) => "is listed twice; list it once".into(),
            _ if payer.percent.is_zero() => "pays 0%; leave it out".into(),
            Some(last) => format!("ends on {last}, before it begins on {from}; give a later last day"),
            None => continue,
        };
        return Err(Refusal::field("payers", format!("{} {fault}", payer.fund)));
    }
    let sum = Figure::sum(payers.iter().map(|payer| payer.percent));
    if !payers.is_empty() && sum != Some(100.into()) {
        let sum = sum.map_or("far more".into(), |sum| sum.to_string());
        return Err(Refusal::field("payers", format!("their percentages make {sum}; they must make 100")));
    }
    let replaces_later = order.at.is_none() && account.billing.keys().any(|first| *first > from);
    // One that repeats an earlier day's still ends any that is put between the two.
    let stands = if order.at.is_some() { account.billing.get(&from) } else { account.billing_on(from) };
    let changes = replaces_later || stands != Some(&order.billing);
    Ok(changes.then(|| Draft { effect: Some(Effect::Billing { from }), ..Draft::plain(EntryKind::Payers) }))
}

/// One in SU that is due posts its first month's. Settling posts the others.
pub(super) fn charge(state: &State, name: &AccountName, order: &Charge, now: Instant) -> Result<Draft, Refusal> {
    let first = dated(state, order.at, now);
    check_moved_in_by(in_use(state, name, first)?, first)?;
    let currency = state.policies.prices_on(first).currency;
    let cost = match (order.amount, &order.price) {
        (Some(amount), None) => check_amount(amount).map(|()| Cost::Su(amount))?,
        (None, Some(price)) => {
            Cost::Money(price.amount_in(currency).map_err(|remedy| Refusal::field("price", remedy))?, currency)
        }
        _ => return Err(Refusal::field("amount", "give either SU or a price")),
    };
    if order.last_day.is_some_and(|last| last < first || !order.each_month) {
        return Err(Refusal::field("last_day", format!("it is for a monthly charge, and on or after {first}")));
    }
    let unit = match cost {
        Cost::Su(_) => state.unit(order.unit, first)?,
        Cost::Money(..) if order.unit.is_none() => Unit::SU,
        Cost::Money(..) => {
            return Err(Refusal::field("unit", "a price draws on no credit; give an amount, or no unit"));
        }
    };
    let mut draft = Draft::dated(EntryKind::Fee, state, first, Effect::Fee { cost, first, unit });
    if let Some(amount) = order.amount.filter(|_| first <= state.today(now)) {
        draft.post(name, unit, -amount, Centre::Fees);
    }
    Ok(draft)
}

pub(super) fn stop_charge(state: &State, seq: u64, at: Option<Day>, now: Instant) -> Result<Option<Draft>, Refusal> {
    let last = dated(state, at, now);
    let found = state.accounts.iter().find_map(|(name, account)| Some((name, account.fees.get(&seq)?)));
    let Some((name, fee)) = found.filter(|(_, fee)| fee.days.end > fee.first.plus_days(1)) else {
        return Err(Refusal::Unknown(format!("entry {seq} is no monthly charge; `hourbook charge NAME` lists them")));
    };
    let effect = Effect::Stopped { account: name.clone(), last };
    Ok((last.plus_days(1) < fee.days.end).then(|| Draft { effect: Some(effect), ..Draft::plain(EntryKind::Fee) }))
}

pub(super) fn read_meters(state: &State, readings: &[MeterReading], now: Instant) -> Result<Option<Draft>, Refusal> {
    let mut accounts = BTreeSet::new();
    for reading in readings {
        accounts.extend(is_news(state, reading, now)?.then(|| reading.account.clone()));
    }
    let effect = (!accounts.is_empty()).then(|| Effect::Read { accounts: accounts.into_iter().collect() });
    Ok(effect.map(|effect| Draft { effect: Some(effect), ..Draft::plain(EntryKind::Reading) }))
}

/// Whether the ledger lacks it, or why it cannot be taken.
pub fn is_news(state: &State, reading: &MeterReading, now: Instant) -> Result<bool, Refusal> {
    let MeterReading { account, meter, level, day } = reading;
    not_ahead(state, Some(*day), now)?;
    state.meter(meter, *day)?;
    let known = state.account(account)?.meters.get(meter.as_str()).and_then(|readings| readings.levels.get(day));
    Ok(known != Some(level))
}

/// Stored levels are in the measure that their meter had.
pub(super) fn check_keeps_measure(state: &State, name: &Label, measure: &str) -> Result<(), Refusal> {
    let versions = state.policies.versions().iter().filter(|_| state.meters.contains(name));
    match versions.filter_map(|it| it.policy.meters.get(name)).find(|known| known.measure.as_str() != measure) {
        Some(known) => Err(Refusal::field(
            "meters",
            format!("{name} has readings in {}; keep that measure, or give the meter a new name", known.measure),
        )),
        None => Ok(()),
    }
}

pub(super) fn pay(
    state: &State,
    invoices: &[Issued],
    (number, order, is_write_off): (u64, &PaymentOrder, bool),
    now: Instant,
) -> Result<Draft, Refusal> {
    let invoice =
        invoices.get(number.wrapping_sub(1) as usize).ok_or_else(|| Refusal::no_invoice(number, invoices.len()))?;
    let (day, account, currency) =
        (not_ahead(state, order.at, now)?, state.resolve(&invoice.account), invoice.currency);
    if day < invoice.month.days().start {
        return Err(Refusal::field("at", format!("invoice {number} is for {}; give a later day", invoice.month)));
    }
    let open = outstanding_on(state, invoices, account, number);
    let most = open.max(-open);
    let given = order.amount.as_ref().map(|price| price.amount_in(currency)).transpose();
    let amount = given.map_err(|remedy| Refusal::field("amount", remedy))?.unwrap_or(most);
    if most.is_zero() || amount > most {
        let remedy = format!("invoice {number} has {most} {currency} outstanding, and cannot be overpaid");
        return Err(Refusal::field("amount", remedy + "; `hourbook finance receivables` lists what is owed"));
    }
    let payment = Payment {
        account: account.clone(),
        fund: invoice.fund.clone(),
        day,
        amount: if open < Cents::ZERO { -amount } else { amount },
        currency,
        is_write_off,
        reference: order.reference.clone(),
    };
    let kind = if is_write_off { EntryKind::WriteOff } else { EntryKind::Payment };
    Ok(Draft::dated(kind, state, day, Effect::Paid(Box::new(payment))))
}
