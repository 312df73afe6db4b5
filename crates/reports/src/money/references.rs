//! What the journal says of funds, buyers and transfers, and the state has no need to keep.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_rules::{
    Command, Effect, Entry,
    credit::{
        account::Withdrawal,
        lots::{Lot, Origin},
    },
};
use hourbook_types::{AccountName, Day, Money, Text};

#[derive(Debug, Default, Clone, BorshSerialize, BorshDeserialize)]
pub(super) struct References {
    funds: BTreeMap<Origin, Text>,
    /// Of hardware and storage, by entry, less those reversed.
    pub sales: BTreeMap<u64, Sale>,
    /// The giver, what left it, and the lot that this became.
    pub transfers: Vec<(AccountName, Withdrawal, Lot)>,
}

#[derive(Debug, Clone, BorshSerialize, BorshDeserialize)]
pub(super) struct Sale {
    pub buyer: AccountName,
    pub day: Day,
    pub is_storage: bool,
    /// By fund.
    pub paid: Vec<(Option<Text>, Money)>,
}

impl References {
    pub fn fund_of(&self, lot: Origin) -> Option<Text> {
        self.funds.get(&lot).cloned()
    }

    pub fn read(&mut self, entry: &Entry) {
        match (&entry.facts, &entry.effect) {
            (Command::Purchase(_, order), _) => {
                self.funds.extend(order.fund.clone().map(|fund| (Origin::Entry(entry.seq), fund)));
            }
            (Command::Transfer(from, _), Some(Effect::Transferred { taken, given })) => {
                for (taken, given) in taken.iter().zip(given) {
                    self.funds.extend(self.fund_of(taken.lot.origin).map(|fund| (given.id.origin, fund)));
                    self.transfers.push((from.clone(), taken.clone(), given.clone()));
                }
            }
            // The centre's own nodes are no sale.
            (Command::AddHardware(buyer, _), Some(Effect::Hardware { hardware, .. }))
                if *buyer != AccountName::ROOT =>
            {
                let Some(price) = hardware.price else { return };
                let by_fund =
                    hardware.funds.iter().map(|(fund, &amount)| (Some(fund.clone()), Money { amount, ..price }));
                let paid = if hardware.funds.is_empty() { vec![(None, price)] } else { by_fund.collect() };
                self.sales
                    .insert(entry.seq, Sale { buyer: buyer.clone(), day: hardware.starts, is_storage: false, paid });
            }
            (Command::SellStorage(buyer, order), Some(Effect::Storage(storage))) => {
                let paid = Vec::from_iter(storage.price.map(|price| (order.fund.clone(), price)));
                self.sales
                    .insert(entry.seq, Sale { buyer: buyer.clone(), day: storage.starts, is_storage: true, paid });
            }
            (Command::Reverse { entry: reversed, .. }, _) => _ = self.sales.remove(reversed),
            _ => {}
        }
    }
}
