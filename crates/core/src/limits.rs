//! What an entry read from outside must keep to before it is applied.
//!
//! Only an audit shows that an entry is right. This shows that a wrong one cannot overflow a sum or hang the fold.

use crate::{
    amount::Su,
    command::Command,
    entry::{Effect, Entry},
    refusal::Refusal,
};

/// One entry may mend many runs, so a posting can exceed the largest charge.
const LARGEST_POSTING: Su = Su::whole(u64::MAX);

pub fn check(entry: &Entry) -> Result<(), Refusal> {
    if let Command::Begin { policy, .. } | Command::SetPolicy { policy, .. } = &entry.facts {
        policy.check()?;
    }
    let credit = match &entry.effect {
        Some(Effect::Deposit(deposit)) => Some(deposit.amount),
        Some(Effect::Settled(settlement)) => Some(settlement.total),
        _ => None,
    };
    let booked = entry.bookings().iter().map(|booking| booking.amount);
    let mut amounts = booked.chain(entry.mends().iter().map(|mend| mend.amount)).chain(credit);
    if let Some(amount) = amounts.find(|amount| !(Su::ZERO..=Su::LARGEST).contains(amount)) {
        return Err(Refusal::field("effect", format!("{amount} is not an amount that the rules give")));
    }
    match entry.postings.iter().find(|posting| posting.amount.max(-posting.amount) > LARGEST_POSTING) {
        Some(posting) => Err(Refusal::field("postings", format!("{} is more than the rules give", posting.amount))),
        None => Ok(()),
    }
}
