//! Payers, charges by hand and readings.

use std::sync::Arc;

use hourbook_types::{AccountName, Day, Unit};

use super::accounts::account_mut;
use crate::{
    billing::{
        fees::{Cost, Fee},
        meters::Readings,
    },
    command::{BillingOrder, Charge, MeterReading},
    credit::{
        account::{Account, Posted},
        lots::{LotEvent, Movement, Origin},
    },
    entry::Entry,
    state::State,
};

pub(super) fn set_billing(account: &mut Account, order: &BillingOrder, from: Day) {
    account.billing.retain(|first, _| *first < from || order.at.is_some());
    account.billing.insert(from, order.billing.clone());
}

pub(super) fn charge(account: &mut Account, entry: &Entry, order: &Charge, (cost, unit): (Cost, Unit), first: Day) {
    let last = if order.each_month { order.last_day.unwrap_or(Day::LAST) } else { first };
    account
        .fees
        .insert(entry.seq, Fee { cost, unit, first, days: first..last.plus_days(1), reason: order.reason.clone() });
    if let (Cost::Su(total), false) = (cost, entry.postings.is_empty()) {
        let movement = Movement::of_use(first, LotEvent::Use, Origin::Entry(entry.seq), unit);
        account.posted.insert(movement, Posted { total, seq: entry.seq });
    }
}

pub(super) fn stop_charge(state: &mut State, name: &AccountName, seq: u64, last: Day) {
    account_mut(state, name).change_family(&mut |member| {
        member.fees.entry(seq).and_modify(|fee| fee.days.end = fee.days.end.min(last.plus_days(1)));
    });
}

pub(super) fn read_meter(state: &mut State, MeterReading { account, meter, level, day }: &MeterReading) {
    if !state.meters.contains(meter) {
        state.meters.push(meter.clone());
    }
    let number = state.meters.iter().take_while(|known| *known != meter).count() as u32;
    let meters = &mut account_mut(state, account).meters;
    let readings = meters.entry(meter.clone()).or_insert(Readings { number, levels: Arc::default() });
    Arc::make_mut(&mut readings.levels).insert(*day, *level);
}

/// What an account holds and is charged from the day `first` on passes to the one that it joins.
pub(super) fn hand_over(old: &mut Account, new: &mut Account, first: Day) {
    for (seq, fee) in &mut old.fees {
        new.fees.insert(*seq, Fee { days: fee.days.start.max(first)..fee.days.end, ..fee.clone() });
        fee.days.end = fee.days.end.min(first);
    }
    for (name, readings) in &old.meters {
        let none = Readings { levels: Arc::default(), ..*readings };
        new.meters.entry(name.clone()).or_insert(none).take_over(readings, first);
    }
}
