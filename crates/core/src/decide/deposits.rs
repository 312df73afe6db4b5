//! Credit coming in, by hand or by the fold, and lapsing.

use super::{Draft, dated};
use crate::{
    amount::{Money, Su},
    calendar::{Day, Instant},
    command::{Grant, Nodes, Purchase},
    entry::{Centre, Effect, EntryKind},
    fold::kind_of,
    hardware::Hardware,
    lots::{Deposit, Expiry, LotEvent},
    name::AccountName,
    policy::LotKind,
    refusal::Refusal,
    report::MOST_UNITS,
    settling::unsettled,
    state::State,
};

pub(super) fn grant(state: &State, name: &AccountName, grant: &Grant, now: Instant) -> Result<Draft, Refusal> {
    state.account(name)?;
    check_amount(grant.amount)?;
    let starts = dated(state, grant.at, "at", now)?;
    let expiry = match grant.expires {
        Some(day) if day <= starts => {
            return Err(Refusal::field("expires", format!("give a day after the grant's first, {starts}")));
        }
        Some(day) => Expiry::On(day),
        None if state.policies.on(starts).credit.manual_grants_lapse => Expiry::WithPeriod,
        None => Expiry::Never,
    };
    Ok(deposit(state, name, Deposit { kind: LotKind::Granted, amount: grant.amount, starts, expiry, price: None }, now))
}

pub(super) fn purchase(state: &State, name: &AccountName, order: &Purchase, now: Instant) -> Result<Draft, Refusal> {
    let (account, amount) = (state.account(name)?, order.amount);
    check_amount(amount)?;
    let starts = dated(state, order.at, "at", now)?;
    let policy = state.policies.on(starts);
    let kind = account.registration.as_ref().and_then(|registration| kind_of(registration, policy));
    if let Some(least) =
        kind.and_then(|kind| kind.least_purchase).or(policy.purchase.least).filter(|least| amount < *least)
    {
        return Err(Refusal::field(
            "amount",
            format!("the smallest purchase for {name} is {least} SU; buy that or more"),
        ));
    }
    let price = match (order.price, policy.purchase.price_per_su) {
        (Some(total), _) => Some(Money { amount: total, currency: policy.currency }),
        (None, Some(each)) => Some(
            Money::for_units(amount, each, policy.currency)
                .ok_or_else(|| Refusal::field("amount", "it would cost over 10^12; buy less"))?,
        ),
        (None, None) => None,
    };
    let expiry =
        policy.purchase.forfeited_after_months.map_or(Expiry::Never, |months| Expiry::On(starts.plus_months(months)));
    Ok(deposit(state, name, Deposit { kind: LotKind::Purchased, amount, starts, expiry, price }, now))
}

fn check_amount(amount: Su) -> Result<(), Refusal> {
    if amount <= Su::ZERO || amount > Su::LARGEST {
        return Err(Refusal::field("amount", format!("give more than 0 and at most 10^12 SU, not {amount}")));
    }
    Ok(())
}

/// A deposit dated ahead has no postings yet. Settling makes them on its day.
fn deposit(state: &State, name: &AccountName, deposit: Deposit, now: Instant) -> Draft {
    let (amount, starts) = (deposit.amount, deposit.starts);
    let (kind, centre) = posted_as(LotEvent::Arrival, deposit.kind);
    let mut draft = Draft::dated(kind, state, starts, Effect::Deposit(deposit));
    if starts <= state.today(now) {
        draft.post(name, amount, centre);
    }
    draft
}

fn posted_as(event: LotEvent, kind: LotKind) -> (EntryKind, Centre) {
    match (event, kind) {
        (LotEvent::Arrival, LotKind::Granted) => (EntryKind::Grant, Centre::Granted),
        (LotEvent::Arrival, LotKind::Converted) => (EntryKind::Conversion, Centre::Converted),
        (LotEvent::Arrival, LotKind::Purchased) => (EntryKind::Purchase, Centre::Sold),
        (LotEvent::Lapse, LotKind::Purchased) => (EntryKind::Lapse, Centre::Forfeited),
        (LotEvent::Lapse, _) => (EntryKind::Lapse, Centre::Lapsed),
    }
}

pub(super) fn add_hardware(state: &State, name: &AccountName, nodes: &Nodes, now: Instant) -> Result<Draft, Refusal> {
    let account = state.account(name)?;
    let starts = dated(state, nodes.at, "at", now)?;
    let policy = state.policies.on(starts);
    let total = |field, each: u32, least| {
        let total = nodes.nodes.checked_mul(each).filter(|total| (least..=MOST_UNITS).contains(total));
        total.ok_or_else(|| Refusal::field(field, format!("give from {least} to 10^8 in all")))
    };
    let hardware = Hardware {
        nodes: total("nodes", 1, 1)?,
        cores: total("cores_per_node", nodes.cores_per_node, 1)?,
        gpus: total("gpus_per_node", nodes.gpus_per_node, 0)?,
        starts,
        price: nodes.price.map(|amount| Money { amount, currency: policy.currency }),
    };
    if let Some(terms) = &policy.conversion {
        if account.registration.is_none() {
            let remedy =
                format!("{name} has no periods for conversions to arrive in; run `hourbook account open` first");
            return Err(Refusal::Conflict(remedy));
        }
        hardware
            .yearly(terms)
            .ok_or_else(|| Refusal::field("nodes", "they would earn over 10^12 SU a year; check the counts"))?;
    }
    Ok(Draft::dated(EntryKind::Hardware, state, starts, Effect::Hardware(hardware)))
}

pub fn check_not_ahead(through: Day, today: Day) -> Result<(), Refusal> {
    if through > today {
        let remedy = format!("{through} is ahead of today, and nothing is posted ahead; a dry run forecasts it");
        return Err(Refusal::field("through", remedy));
    }
    Ok(())
}

pub(super) fn settle(state: &State, name: &AccountName, through: Day, now: Instant) -> Result<Option<Draft>, Refusal> {
    check_not_ahead(through, state.today(now))?;
    let earliest = unsettled(state.account(name)?, &state.policies, through).into_iter().next();
    Ok(earliest.map(|settlement| {
        let (movement, change) = (settlement.movement, settlement.change);
        let (kind, centre) = posted_as(movement.event, movement.kind);
        let mut draft = Draft::dated(kind, state, movement.day, Effect::Settled(settlement));
        draft.post(name, change, centre);
        draft
    }))
}
