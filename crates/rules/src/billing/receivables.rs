//! Payments against invoices, and what is still owed.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_types::{AccountName, Cents, Currency, Day, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{months::Month, state::State};

/// What a payment needs to know of an invoice or a credit note. Invoices follow from the closes, and are in no entry.
#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Issued {
    pub number: u64,
    pub month: Month,
    pub issued: Day,
    pub due: Day,
    /// Its name at the time.
    pub account: AccountName,
    pub fund: Option<Text>,
    pub currency: Currency,
    pub total: Cents,
    /// The earlier months that it takes something off.
    pub corrects: Vec<Month>,
}

/// Or a write-off.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct Payment {
    /// The invoice's.
    pub account: AccountName,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fund: Option<Text>,
    pub day: Day,
    /// Negative where a credit note is paid out.
    pub amount: Cents,
    pub currency: Currency,
    pub is_write_off: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<Text>,
}

impl State {
    /// Those that are not reversed, each with its entry.
    pub fn payments_of(&self, invoice: u64) -> impl Iterator<Item = (u64, &Payment)> {
        self.payments.range((invoice, 0)..=(invoice, u64::MAX)).map(|((_, seq), payment)| (*seq, payment))
    }
}

/// What is owed on one of `invoices`, after every payment so far.
pub fn outstanding_on(state: &State, invoices: &[Issued], account: &AccountName, number: u64) -> Cents {
    let theirs = invoices.iter().filter(|other| state.resolve(&other.account) == state.resolve(account));
    let open = outstanding(state, theirs, Day::LAST).into_iter().find(|(other, _)| other.number == number);
    open.map_or(Cents::ZERO, |(_, open)| open)
}

/// What is owed on each of `invoices` after the payments up to and including the day `last`.
///
/// A credit note pays its payer's earlier invoices, first those that it corrects. What is left of it is negative.
pub fn outstanding<'a>(
    state: &State,
    invoices: impl Iterator<Item = &'a Issued>,
    last: Day,
) -> Vec<(&'a Issued, Cents)> {
    let mut by_payer = BTreeMap::<_, Vec<(&Issued, Cents)>>::new();
    for invoice in invoices {
        let paid = state.payments_of(invoice.number).filter(|(_, payment)| payment.day <= last);
        let mut open = invoice.total - paid.map(|(_, payment)| payment.amount).sum();
        let earlier = by_payer.entry((state.resolve(&invoice.account), &invoice.fund, invoice.currency)).or_default();
        if open < Cents::ZERO {
            let mut unpaid = Vec::from_iter(earlier.iter_mut().filter(|(_, owed)| *owed > Cents::ZERO));
            unpaid.sort_by_key(|(unpaid, _)| !invoice.corrects.contains(&unpaid.month));
            for (_, owed) in unpaid {
                let set_off = (-open).min(*owed);
                *owed -= set_off;
                open += set_off;
            }
        }
        earlier.push((invoice, open));
    }
    let mut all = Vec::from_iter(by_payer.into_values().flatten());
    all.sort_by_key(|(invoice, _)| invoice.number);
    all
}
