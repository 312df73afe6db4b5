//! Credit coming in, by hand or by the fold, and lapsing.

use hourbook_types::{AccountName, Day, Instant, Money, Su, policy::LotKind};

use super::{Draft, accounts::in_use, dated};
use crate::{
    command::{Grant, Purchase},
    credit::{
        account::Account,
        fold::kind_of,
        lots::{Deposit, Expiry, LotEvent, Origin},
        settling::unsettled,
    },
    entry::{Centre, Effect, EntryKind},
    refusal::Refusal,
    state::State,
};

pub(super) fn grant(state: &State, name: &AccountName, grant: &Grant, now: Instant) -> Result<Draft, Refusal> {
    let (_, starts) = depositor(state, name, grant.amount, grant.at, now)?;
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
    let ((account, starts), amount) = (depositor(state, name, order.amount, order.at, now)?, order.amount);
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

/// The account that a deposit is for, and its first day.
fn depositor<'a>(
    state: &'a State,
    name: &AccountName,
    amount: Su,
    at: Option<Day>,
    now: Instant,
) -> Result<(&'a Account, Day), Refusal> {
    let starts = dated(state, at, now);
    let account = in_use(state, name, starts)?;
    check_amount(amount)?;
    check_moved_in_by(account, starts)?;
    Ok((account, starts))
}

/// Credit dated before an opening balance would count twice.
pub(super) fn check_moved_in_by(account: &Account, day: Day) -> Result<(), Refusal> {
    match account.moved_in.as_ref().filter(|moved| day < moved.day) {
        Some(moved) => Err(Refusal::field(
            "at",
            format!("its opening balance of {} covers all earlier days; give a later one", moved.day),
        )),
        None => Ok(()),
    }
}

pub(super) fn check_amount(amount: Su) -> Result<(), Refusal> {
    if amount <= Su::ZERO || amount > Su::MAX {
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
        (LotEvent::Use, _) => (EntryKind::Fee, Centre::Fees),
        (LotEvent::Billing | LotEvent::CreditNote, _) => (EntryKind::Billing, Centre::Billed),
        (LotEvent::History, _) => (EntryKind::History, Centre::History),
        (LotEvent::Repayment, _) => (EntryKind::Lapse, Centre::Repaid),
        (LotEvent::Lapse | LotEvent::Closing, LotKind::Purchased) => (EntryKind::Lapse, Centre::Forfeited),
        (LotEvent::Lapse | LotEvent::Closing, _) => (EntryKind::Lapse, Centre::Lapsed),
    }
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
    let earliest = unsettled(state, state.account(name)?, through, now).into_iter().next();
    Ok(earliest.map(|settlement| {
        let (movement, change) = (settlement.movement, settlement.change);
        let (kind, centre) = match (movement.lot.origin, movement.event) {
            _ if movement.moves_in() => (EntryKind::Opening, Centre::Opening),
            (Origin::Refunds(_), LotEvent::Arrival) => (EntryKind::Refund, Centre::Refunded),
            (Origin::Meter(_), _) => (EntryKind::Meter, Centre::Metered),
            (_, event) => posted_as(event, movement.kind),
        };
        let mut draft = Draft::dated(kind, state, movement.day, Effect::Settled(settlement));
        draft.post(name, change, centre);
        draft
    }))
}
