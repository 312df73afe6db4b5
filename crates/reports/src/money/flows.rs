//! A month's money, item by item.

use std::{collections::BTreeMap, sync::Arc};

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_rules::{Month, State};
use hourbook_types::{
    AccountName, Cents, Currency, Day, Figure, Ratio, Su, Text, Unit, divide_half_even, policy::LotKind,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub(super) enum Flow {
    MovedIn,
    Sold,
    /// Into the account; out of it if negative.
    Transferred,
    Earned,
    Forfeited,
    Refunded,
    /// Free credit that was used, and what an SU of it was worth.
    Given(LotKind, Option<Ratio>),
    /// Usage of that month that no credit covers, and what an SU of it is billed at.
    Owed(Month, Option<Ratio>),
    /// The same under tiers, where it is the fiscal year's total that is rounded.
    Tiered(Month, Ratio),
    /// With the price of one measure for a month. Its quantity stands in the place of SU.
    Meter(Month, Ratio),
    /// A charge by hand, with its entry.
    Fee(Day, u64),
    Hardware,
    Storage,
    /// Against that invoice.
    Paid(u64),
    WrittenOff(u64),
}

impl Flow {
    pub fn is_prepaid(self) -> bool {
        self <= Self::Refunded
    }

    /// Whether it is about credit, or use that credit could have paid for.
    pub fn is_for_credit(self) -> bool {
        self.is_prepaid() || matches!(self, Self::Given(..) | Self::Owed(..) | Self::Tiered(..))
    }

    /// The month that an invoice's line is about, if it makes one.
    pub fn month_billed(self) -> Option<Month> {
        match self {
            Self::Owed(month, Some(_)) | Self::Tiered(month, _) | Self::Meter(month, _) => Some(month),
            Self::Fee(day, _) => Some(Month::of(day)),
            _ => None,
        }
    }

    pub fn is_billed(self) -> bool {
        self.month_billed().is_some()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub(super) struct Item {
    pub account: AccountName,
    pub currency: Currency,
    pub flow: Flow,
    /// That of its credit or use.
    pub unit: Unit,
    pub fund: Option<Text>,
    /// A meter's name, or the reason of a charge by hand.
    pub name: Option<Text>,
    /// A meter's.
    pub measure: Option<Text>,
    /// All who share it or, once it is shared out, the one whose part it is.
    pub payers: Vec<Share>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub(super) struct Share {
    pub fund: Text,
    pub percent: Figure,
    /// So the account itself is invoiced.
    pub has_ended: bool,
}

impl Item {
    pub fn new(account: &AccountName, currency: Currency, flow: Flow) -> Self {
        Self {
            account: account.clone(),
            currency,
            flow,
            unit: Unit::SU,
            fund: None,
            name: None,
            measure: None,
            payers: Vec::new(),
        }
    }

    fn priced(&self, (su, money): (Su, Cents)) -> (Su, Cents) {
        if let Flow::Owed(_, Some(each)) = self.flow { (su, Cents::for_units(su, each)) } else { (su, money) }
    }

    /// The part of a sum that falls on the payer at `place`. Their running total is rounded, so the parts add up.
    fn part(&self, place: usize, (su, money): (Su, Cents)) -> (Su, Cents) {
        let percent_before = |place| self.payers[..place].iter().map(|payer| payer.percent.millionths()).sum::<i128>();
        let up_to = |place, whole: i128| divide_half_even(whole.saturating_mul(percent_before(place)), 100_000_000);
        let of = |whole| up_to(place + 1, whole) - up_to(place, whole);
        (Su::from_millionths(of(su.millionths())), Cents::from_ratio(of(money.count()), 1))
    }
}

/// Flows with a price per SU keep only SU, so that they are rounded once, when a month's are known. An item is large,
/// and passes through several sums, so they share it.
#[derive(Debug, Default, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub(super) struct Flows(BTreeMap<Arc<Item>, (Su, Cents)>);

impl Flows {
    pub fn add(&mut self, item: impl Into<Arc<Item>>, su: Su, money: Cents) {
        let sum = self.0.entry(item.into()).or_default();
        *sum = (sum.0 + su, sum.1 + money);
    }

    pub fn absorb(&mut self, other: &Self) {
        other.0.iter().for_each(|(item, (su, money))| self.add(item.clone(), *su, *money));
    }

    /// Takes away `earlier`, whose accounts may have had other names.
    pub fn deduct(&mut self, earlier: &Self, state: &State) {
        for (item, (su, money)) in &earlier.0 {
            self.add(Item { account: state.resolve(&item.account).clone(), ..Item::clone(item) }, -*su, -*money);
        }
    }

    /// Priced, and shared out among payers. `so_far` includes these: it is the running total that is rounded and shared,
    /// so that corrections cancel to the cent.
    pub fn billed(self, so_far: &Self) -> Self {
        let mut billed = Self::default();
        for (item, (su, money)) in self.0.into_iter().filter(|(_, sums)| *sums != Default::default()) {
            let total = so_far.0.get(&item).copied().unwrap_or_default();
            let (after, before) = (item.priced(total), item.priced((total.0 - su, total.1 - money)));
            for (place, payer) in item.payers.iter().enumerate() {
                let (after, before) = (item.part(place, after), item.part(place, before));
                let fund = (!payer.has_ended).then(|| payer.fund.clone());
                billed.add(
                    Item { fund, payers: vec![payer.clone()], ..Item::clone(&item) },
                    after.0 - before.0,
                    after.1 - before.1,
                );
            }
            if item.payers.is_empty() {
                billed.add(item, su, after.1 - before.1);
            }
        }
        billed.0.retain(|_, sums| *sums != Default::default());
        billed
    }

    /// Gives up its own copy of each item that `other` has too.
    pub fn share_items_with(&mut self, other: &Self) {
        let shared = |item: Arc<Item>| other.0.get_key_value(&item).map_or(item, |(theirs, _)| theirs.clone());
        self.0 = std::mem::take(&mut self.0).into_iter().map(|(item, sums)| (shared(item), sums)).collect();
    }

    /// As they were added, without the values that `iter` gives.
    pub fn into_sums(self) -> impl Iterator<Item = (Arc<Item>, Su, Cents)> {
        self.0.into_iter().map(|(item, (su, money))| (item, su, money))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Item, Su, Cents)> {
        self.0.iter().map(valued)
    }

    pub fn of<'a>(&'a self, account: &'a AccountName) -> impl Iterator<Item = (&'a Item, Su, Cents)> {
        let first = Item::new(account, "AAA".parse().expect("three letters"), Flow::MovedIn);
        self.0.range::<Item, _>(first..).take_while(move |(item, _)| item.account == *account).map(valued)
    }
}

fn valued<'a>((item, &(su, money)): (&'a Arc<Item>, &(Su, Cents))) -> (&'a Item, Su, Cents) {
    if let Flow::Given(_, Some(each)) = item.flow { (item, su, Cents::for_units(su, each)) } else { (item, su, money) }
}
