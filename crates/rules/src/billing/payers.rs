//! Who pays an account's bills, and where those are sent.

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_types::{Day, Figure, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// An account's, from one day until the next begins.
#[derive(
    Debug,
    Default,
    Clone,
    PartialEq,
    Serialize,
    Deserialize,
    JsonSchema,
    ToSchema,
    BorshSerialize,
    BorshDeserialize
)]
#[serde(default, deny_unknown_fields)]
pub struct Billing {
    /// Their percentages make 100. With none, the account itself is invoiced.
    pub payers: Vec<Payer>,
    /// For the account's own invoices, and for whatever a payer's addressee leaves out.
    pub addressee: Addressee,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct Payer {
    pub fund: Text,
    pub percent: Figure,
    /// Its part of any later day is invoiced to the account itself.
    #[serde(default)]
    pub last_day: Option<Day>,
    #[serde(default)]
    pub addressee: Addressee,
}

#[derive(
    Debug,
    Default,
    Clone,
    PartialEq,
    Serialize,
    Deserialize,
    JsonSchema,
    ToSchema,
    BorshSerialize,
    BorshDeserialize
)]
#[serde(default, deny_unknown_fields)]
pub struct Addressee {
    /// Line by line.
    pub address: Vec<Text>,
    /// The order's number.
    pub order: Option<Text>,
    /// The logins of the contacts that invoices are mailed to.
    pub contacts: Vec<Text>,
}

impl Billing {
    /// Each fund with its percentage and its last day, or else the account itself.
    pub fn parts(&self) -> impl Iterator<Item = (Option<&Text>, Figure, Option<Day>)> {
        let funds = self.payers.iter().map(|payer| (Some(&payer.fund), payer.percent, payer.last_day));
        funds.chain(self.payers.is_empty().then_some((None, 100.into(), None)))
    }

    /// That of the fund's invoices, or with none of the account's own. `None` if the fund is no payer.
    pub fn addressee_of(&self, fund: Option<&Text>) -> Option<Addressee> {
        let Some(fund) = fund else { return Some(self.addressee.clone()) };
        let (own, common) = (&self.payers.iter().find(|payer| payer.fund == *fund)?.addressee, &self.addressee);
        let either = |own: &Vec<Text>, common: &Vec<Text>| if own.is_empty() { common } else { own }.clone();
        Some(Addressee {
            address: either(&own.address, &common.address),
            order: own.order.clone().or(common.order.clone()),
            contacts: either(&own.contacts, &common.contacts),
        })
    }
}
