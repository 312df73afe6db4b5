//! Credit coming in, by hand or by the fold, and lapsing.

use hourbook_types::{AccountName, Day, Instant, Money, Su, policy::LotKind};

use super::{Draft, accounts::in_use, dated};
use crate::{
    command::{Grant, Purchase},
    credit::{
        account::Account,
        lots::{Deposit, Expiry, LotEvent, Origin},
        settling::unsettled,
    },
    entry::{Centre, Effect, EntryKind},
    refusal::Refusal,
    state::State,
};

pub(super) fn grant(state: &State, name: &AccountName, grant: &Grant, now: Instant) -> Result<Draft, Refusal> {
    let (account, starts) = depositor(state, name, grant.amount, grant.at, now)?;
    if grant.each_period {
        check_has_periods(state, name, account, starts)?;
    }
    let expiry = match grant.expires {
        Some(day) if day <= starts => {
            return Err(Refusal::field("expires", format!("give a day after the grant's first, {starts}")));
        }
        Some(day) => Expiry::On(day),
        None if state.policies.on(starts).credit.manual_grants_lapse && !grant.each_period => Expiry::WithPeriod,
        None => Expiry::Never,
    };
    let unit = state.unit(grant.unit, starts)?;
    let amount = grant.amount;
    let each_period = grant.each_period;
    let given = Deposit { kind: LotKind::Granted, amount, starts, expiry, price: None, unit, each_period };
    Ok(deposit(state, name, given, now))
}

/// Otherwise a grant for each period would give nothing, and say nothing.
fn check_has_periods(state: &State, name: &AccountName, account: &Account, first: Day) -> Result<(), Refusal> {
    let later = state.policies.versions().iter().filter(|version| version.from > first).map(|it| &*it.policy);
    let mut policies = later.chain([state.policies.on(first)]);
    let remedy = match &account.registration {
        None => format!("{name} has no periods until it is opened; run `hourbook account open {name}` first"),
        Some(_) if policies.any(|policy| policy.cycle(account.kind(policy)).months.is_some()) => return Ok(()),
        Some(_) => format!("the policy gives {name} no periods; set cycle_months in [credit] or in its kind"),
    };
    Err(Refusal::field("each_period", remedy))
}

pub(super) fn purchase(state: &State, name: &AccountName, order: &Purchase, now: Instant) -> Result<Draft, Refusal> {
    let ((account, starts), amount) = (depositor(state, name, order.amount, order.at, now)?, order.amount);
    let policy = state.policies.on(starts);
    let unit = state.unit(order.unit, starts)?;
    if let Some(least) = policy.least_purchase(account.kind(policy), unit).filter(|least| amount < *least) {
        return Err(Refusal::field(
            "amount",
            format!("the smallest purchase for {name} is {least} {unit}; buy that or more"),
        ));
    }
    let price = match (order.price, policy.purchase_price(unit)) {
        (Some(total), _) => Some(Money { amount: total, currency: policy.currency }),
        (None, Some(each)) => Some(
            Money::for_units(amount, each, policy.currency)
                .ok_or_else(|| Refusal::field("amount", "it would cost over 10^12; buy less"))?,
        ),
        (None, None) => None,
    };
    let expiry =
        policy.purchase.forfeited_after_months.map_or(Expiry::Never, |months| Expiry::On(starts.plus_months(months)));
    Ok(deposit(
        state,
        name,
        Deposit { kind: LotKind::Purchased, amount, starts, expiry, price, unit, each_period: false },
        now,
    ))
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

/// A deposit dated ahead has no postings yet, nor has one for each period. Settling makes them on their days.
fn deposit(state: &State, name: &AccountName, deposit: Deposit, now: Instant) -> Draft {
    let Deposit { amount, starts, unit, each_period, .. } = deposit;
    let (kind, centre) = posted_as(LotEvent::Arrival, deposit.kind);
    let mut draft = Draft::dated(kind, state, starts, Effect::Deposit(deposit));
    if starts <= state.today(now) && !each_period {
        draft.post(name, unit, amount, centre);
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
        (LotEvent::Forgiveness, _) => (EntryKind::Forgiveness, Centre::Forgiven),
        (LotEvent::Repayment, _) => (EntryKind::Lapse, Centre::Repaid),
        (LotEvent::Lapse | LotEvent::Closing, LotKind::Purchased) => (EntryKind::Lapse, Centre::Forfeited),
        (LotEvent::Lapse | LotEvent::Closing | LotEvent::Cut, _) => (EntryKind::Lapse, Centre::Lapsed),
    }
}

pub fn check_not_ahead(through: Day, today: Day) -> Result<(), Refusal> {
    if through > today {
        let remedy = format!("{through} is ahead of today, and nothing is posted ahead; a dry run forecasts it");
        return Err(Refusal::field("through", remedy));
    }
    Ok(())
}

pub(super) fn settle(
    state: &State,
    recalled: &super::Recalled,
    name: &AccountName,
    through: Day,
    now: Instant,
) -> Result<Option<Draft>, Refusal> {
    check_not_ahead(through, state.today(now))?;
    let account = state.account(name)?;
    let earliest = match &recalled.earliest {
        Some(known) => known.as_deref().cloned(),
        None => unsettled(state, account, through, now).into_iter().next(),
    };
    Ok(earliest.map(|settlement| {
        let (movement, change) = (settlement.movement, settlement.change);
        let (kind, centre) = match (movement.lot.origin, movement.event) {
            _ if movement.moves_in() => (EntryKind::Opening, Centre::Opening),
            (Origin::Refunds(_), LotEvent::Arrival) => (EntryKind::Refund, Centre::Refunded),
            (Origin::Meter(_), _) => (EntryKind::Meter, Centre::Metered),
            (_, event) => posted_as(event, movement.kind),
        };
        let mut draft = Draft::dated(kind, state, movement.day, Effect::Settled(settlement));
        draft.post(name, movement.unit, change, centre);
        draft
    }))
}
