//! Puts a price on each step of the fold, in the month it happened.

use std::{collections::BTreeMap, sync::Arc};

use hourbook_rules::{
    Month, State,
    credit::{
        account::Account,
        fold::{Step, steps},
        lots::{Lot, LotId, Origin},
    },
};
use hourbook_types::{
    AccountName, Cents, Day, Su, Unit,
    policy::{LotKind, Timeline},
};

use super::{
    bills::Bills,
    flows::{Flow, Flows, Item},
    references::References,
};

/// Each account's flows as they were last worked out, up to the end of one day. A new run leaves the others' as they are.
#[derive(Debug, Default, Clone)]
pub struct Priced {
    /// Nothing else changes an account's flows without changing the account.
    basis: Option<(Option<Month>, Day, Timeline)>,
    /// A state copies an account that is shared before it changes it, so the same address means the same account.
    accounts: BTreeMap<AccountName, (Arc<Account>, Box<[Sum]>)>,
}

type Sum = (Month, (Arc<Item>, Su, Cents));

/// Everything up to the end of `last`, as `state` knows it. What happened before the month `first` is put into that.
pub(super) fn flows(
    state: &State,
    references: &References,
    first: Option<Month>,
    last: Day,
    priced: &mut Priced,
) -> BTreeMap<Month, Flows> {
    let mut pricer = Pricer { timeline: &state.policies, references, months: BTreeMap::new() };
    let mut transfers: BTreeMap<_, Vec<&Lot>> = BTreeMap::new();
    for (giver, taken, given) in &references.transfers {
        transfers
            .entry((state.resolve(giver), taken.day, (taken.unit, taken.lot.origin), taken.amount))
            .or_default()
            .push(given);
    }
    let basis = Some((first, last, state.policies.clone()));
    let still_holds = std::mem::replace(&mut priced.basis, basis) == priced.basis;
    priced
        .accounts
        .retain(|name, (was, _)| still_holds && state.accounts.get(name).is_some_and(|is| Arc::ptr_eq(is, was)));
    for (name, account) in &state.accounts {
        if priced.accounts.contains_key(name) {
            continue;
        }
        let mut purses: BTreeMap<(Unit, LotId), Purse> = BTreeMap::new();
        let mut owed = Vec::new();
        let in_unit = |&unit| steps(account, &state.policies, unit, last).into_iter().map(move |step| (unit, step));
        for (unit, (day, step)) in state.policies.units().iter().flat_map(in_unit) {
            match step {
                Step::Arrived(lot) => _ = purses.insert((unit, lot.id), pricer.arrive(name, lot)),
                Step::Used { lot, amount } => {
                    let purse = purses.get_mut(&(unit, lot)).expect("a lot arrives before it is used");
                    let money = purse.spend(amount);
                    pricer.use_up((name, account), day, &purse.lot, amount, money);
                }
                Step::Ended { lot, amount, is_repaid } => {
                    let purse = purses.get_mut(&(unit, lot)).expect("a lot arrives before it ends");
                    let (flow, money) = (if is_repaid { Flow::Refunded } else { Flow::Forfeited }, purse.spend(amount));
                    pricer.prepaid(name, day, &purse.lot, flow, amount, money);
                }
                Step::Withdrawn { lot, amount, lacking } => {
                    let given = transfers.get_mut(&(name, day, (unit, lot.origin), amount)).and_then(Vec::pop);
                    let given = given.expect("every withdrawal was read from a transfer");
                    let released = purses.get_mut(&(unit, lot)).map_or(Cents::ZERO, |purse| purse.give(given, lacking));
                    pricer.prepaid(name, day, given, Flow::Transferred, -amount, -price_of(given));
                    // What a late run took from the lot is paid by other credit after all, so it was not earned here.
                    pricer.use_up((name, account), day, given, -lacking, released - price_of(given));
                }
                Step::Owed { since, amount } => owed.push((unit, day, since, amount)),
            }
        }
        Bills { name, account, timeline: &state.policies, months: &mut pricer.months }.add_all(owed, last);
        let mut months = BTreeMap::<Month, Flows>::new();
        for (month, flows) in std::mem::take(&mut pricer.months) {
            months.entry(first.map_or(month, |first| month.max(first))).or_default().absorb(&flows);
        }
        let sums = months.into_iter().flat_map(|(month, flows)| flows.into_sums().map(move |sum| (month, sum)));
        priced.accounts.insert(name.clone(), (account.clone(), sums.collect()));
    }
    for (month, (item, su, money)) in priced.accounts.values().flat_map(|(_, sums)| sums) {
        pricer.months.entry(*month).or_default().add(item.clone(), *su, *money);
    }
    for sale in references.sales.values().filter(|sale| sale.day <= last) {
        let flow = if sale.is_storage { Flow::Storage } else { Flow::Hardware };
        for (fund, price) in sale.paid.iter().cloned() {
            let item = Item { fund, ..Item::new(state.resolve(&sale.buyer), price.currency, flow) };
            pricer.add(sale.day, item, Su::ZERO, Cents::of(price.amount));
        }
    }
    for ((invoice, _), payment) in state.payments.iter().filter(|(_, payment)| payment.day <= last) {
        let flow = if payment.is_write_off { Flow::WrittenOff(*invoice) } else { Flow::Paid(*invoice) };
        let item =
            Item { fund: payment.fund.clone(), ..Item::new(state.resolve(&payment.account), payment.currency, flow) };
        pricer.add(payment.day, item, Su::ZERO, payment.amount);
    }
    pricer.months
}

fn price_of(lot: &Lot) -> Cents {
    lot.price.map_or(Cents::ZERO, |price| Cents::of(price.amount))
}

/// The money that is still in a lot.
struct Purse {
    lot: Lot,
    /// Used, lapsed or repaid.
    spent: Su,
    given_away: Cents,
}

impl Purse {
    /// It is the running total that is rounded, so no error gathers, and the last SU takes the last cent.
    fn worth(&self) -> Cents {
        let price = price_of(&self.lot);
        let rest = price - self.given_away - price.share(self.spent, self.lot.amount);
        if self.lot.left.is_zero() { Cents::ZERO } else { rest.max(Cents::ZERO) }
    }

    /// Returns the money that this frees.
    fn spend(&mut self, amount: Su) -> Cents {
        let before = self.worth();
        self.lot.left -= amount;
        self.spent += amount;
        before - self.worth()
    }

    /// Returns the money that this frees, which is the new lot's price unless this one is short of it.
    fn give(&mut self, given: &Lot, lacking: Su) -> Cents {
        let before = self.worth();
        self.lot.left -= given.amount - lacking;
        self.given_away += price_of(given);
        before - self.worth()
    }
}

struct Pricer<'a> {
    timeline: &'a Timeline,
    references: &'a References,
    months: BTreeMap<Month, Flows>,
}

impl Pricer<'_> {
    fn add(&mut self, day: Day, item: Item, su: Su, money: Cents) {
        self.months.entry(Month::of(day)).or_default().add(item, su, money);
    }

    fn arrive(&mut self, account: &AccountName, lot: Lot) -> Purse {
        let flow = match lot.id.origin {
            Origin::Carried(_) => Flow::MovedIn,
            Origin::Transfer(..) => Flow::Transferred,
            _ => Flow::Sold,
        };
        self.prepaid(account, lot.starts, &lot, flow, lot.amount, price_of(&lot));
        Purse { lot, spent: Su::ZERO, given_away: Cents::ZERO }
    }

    /// Free credit has no part in the prepaid money.
    fn prepaid(&mut self, account: &AccountName, day: Day, lot: &Lot, flow: Flow, su: Su, money: Cents) {
        if is_paid_for(lot) {
            let currency = lot.price.map_or(self.timeline.prices_on(lot.starts).currency, |price| price.currency);
            let fund = self.references.fund_of(lot.id.origin);
            self.add(day, Item { fund, unit: lot.unit, ..Item::new(account, currency, flow) }, su, money);
        }
    }

    fn use_up(&mut self, (name, account): (&AccountName, &Account), day: Day, lot: &Lot, su: Su, money: Cents) {
        if is_paid_for(lot) {
            return self.prepaid(name, day, lot, Flow::Earned, su, money);
        }
        let policy = self.timeline.prices_on(day);
        let billed_at = || Some(account.usage_price(self.timeline, lot.unit, day)?.per_su);
        let each = policy.value(lot.unit).or_else(billed_at);
        self.add(
            day,
            Item { unit: lot.unit, ..Item::new(name, policy.currency, Flow::Given(lot.kind, each)) },
            su,
            Cents::ZERO,
        );
    }
}

fn is_paid_for(lot: &Lot) -> bool {
    lot.kind == LotKind::Purchased || lot.price.is_some()
}
