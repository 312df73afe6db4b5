//! What an entry read from outside must keep to before it is applied.
//!
//! Only an audit shows that an entry is right. This shows that a wrong one cannot overflow a sum or hang the fold.

use hourbook_types::{Cents, Su};

use crate::{
    billing::fees::Cost,
    command::Command,
    credit::{lots::Origin, settling::Settlement},
    entry::{Effect, Entry},
    refusal::Refusal,
    versions::Rules,
};

/// One entry may mend many runs, so a posting can exceed the largest charge.
const MAX_POSTING: Su = Su::whole(u64::MAX);

pub fn check(entry: &Entry) -> Result<(), Refusal> {
    if let Command::Begin { policy, .. } | Command::SetPolicy { policy, .. } = &entry.facts {
        policy.check_sound()?;
    }
    if let Command::Begin { rules: Some(Rules { offsets, .. }), .. }
    | Command::Upgrade(Rules { offsets, .. })
    | Command::SetOffsets(offsets) = &entry.facts
        && !offsets.is_well_formed()
    {
        return Err(Refusal::field("offsets", "no zone has such offsets"));
    }
    let credit = match &entry.effect {
        Some(Effect::Deposit(deposit)) => Some(deposit.amount),
        // These add up many charges or refunds.
        Some(Effect::Settled(Settlement { movement, total, .. }))
            if matches!(
                movement.lot.origin,
                Origin::History | Origin::Refunds(_) | Origin::Overdraft | Origin::Meter(_)
            ) && (Su::ZERO..=MAX_POSTING).contains(total) =>
        {
            None
        }
        Some(Effect::Settled(settlement)) => Some(settlement.total),
        Some(Effect::Refunded { amount, .. } | Effect::Fee { cost: Cost::Su(amount), .. }) => Some(*amount),
        Some(Effect::Fee { cost: Cost::Money(money, _), .. }) => return check_money(*money, entry),
        Some(Effect::Paid(payment)) => return check_money(payment.amount, entry),
        Some(
            Effect::Policy { .. }
            | Effect::Opened(..)
            | Effect::Hardware { .. }
            | Effect::Removed { .. }
            | Effect::Storage(..)
            | Effect::Billing { .. }
            | Effect::Extended { .. }
            | Effect::Stopped { .. }
            | Effect::Read { .. }
            | Effect::Transferred { .. }
            | Effect::Reversed { .. }
            | Effect::MovedIn(..)
            | Effect::Closed { .. }
            | Effect::Succeeded { .. }
            | Effect::MonthClosed { .. }
            | Effect::Upgraded { .. }
            | Effect::Founded(..)
            | Effect::Admitted { .. }
            | Effect::Renewed { .. }
            | Effect::Runs { .. },
        )
        | None => None,
    };
    let mut moved = Vec::from_iter(if let Command::Refund(order) = &entry.facts { order.amount } else { None });
    if let Some(Effect::Transferred { taken, given }) = &entry.effect {
        moved.extend(taken.iter().map(|part| part.amount).chain(given.iter().flat_map(|lot| [lot.amount, lot.left])));
    }
    for balance in if let Command::MoveIn(order) = &entry.facts { &order.balances[..] } else { &[] } {
        let figures = [balance.grant_used, balance.overdraft].into_iter().chain(balance.bin);
        moved.extend(figures.chain(balance.lots.iter().map(|lot| lot.remainder)));
    }
    if matches!(&entry.effect, Some(Effect::Hardware { owners, .. }) if owners.values().any(|percent| *percent > 100.into()))
    {
        return Err(Refusal::field("effect", "an owner has over 100%"));
    }
    if matches!(&entry.facts, Command::SetBilling(_, order) if order.billing.payers.iter().any(|it| it.percent > 100.into()))
    {
        return Err(Refusal::field("payers", "one pays over 100%"));
    }
    let booked = entry.bookings().iter().map(|booking| booking.amount);
    let mut amounts = booked.chain(entry.mends().iter().map(|mend| mend.amount)).chain(credit).chain(moved);
    if let Some(amount) = amounts.find(|amount| !(Su::ZERO..=Su::MAX).contains(amount)) {
        return Err(Refusal::field("effect", format!("{amount} is not an amount that the rules give")));
    }
    match entry.postings.iter().find(|posting| posting.amount.max(-posting.amount) > MAX_POSTING) {
        Some(posting) => Err(Refusal::field("postings", format!("{} is more than the rules give", posting.amount))),
        None => Ok(()),
    }
}

fn check_money(money: Cents, entry: &Entry) -> Result<(), Refusal> {
    let is_sound = money.count().unsigned_abs() < 10_u128.pow(28) && entry.postings.is_empty();
    is_sound.then_some(()).ok_or_else(|| Refusal::field("effect", format!("{money} is not a sum that the rules give")))
}
