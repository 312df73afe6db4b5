//! What the centre's finance office needs: its year, its prices and its account codes.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Ratio,
    amount::{Figure, Su},
    calendar::Day,
    name::Text,
    words,
};

words! {
    /// An account of the centre's general ledger, by its job.
    #[derive(JsonSchema, BorshSerialize, BorshDeserialize)]
    Head {
        /// What buyers owe: debited with each sale and invoice, credited with each repayment.
        Receivable = "receivable",
        /// The liability for credit that is paid for and not used yet.
        Prepaid = "prepaid",
        /// Income from the use of prepaid credit.
        Earned = "earned",
        /// Income from prepaid credit that expired.
        Forfeited = "forfeited",
        /// Where the bank that Hourbook took over from kept its liability.
        MovedIn = "moved_in",
        /// Income from usage that is billed afterwards.
        Billed = "billed",
        Hardware = "hardware",
        Storage = "storage",
        /// Income from meters that are billed in money. Left out, `billed`.
        Meters = "meters",
        /// Income from charges by hand that are billed in money. Left out, `billed`.
        Fees = "fees",
        /// Where payments arrive.
        Cash = "cash",
        /// The expense of invoices that are written off.
        WrittenOff = "written_off",
    }
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema, BorshSerialize, BorshDeserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Finance {
    /// Who issues statements, receipts and invoices.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub organisation: Option<Text>,
    /// The lines under its name on an invoice, such as its street and its tax number.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub address: Vec<Text>,
    /// The first month of the fiscal year, from 1 to 12. Left out, January.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fiscal_year_starts: Option<u32>,
    /// For a site that bills afterwards: the price of usage that no credit covers. Left out, nothing is invoiced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage_price_per_su: Option<Ratio>,
    /// Other prices, once an account's fiscal year has come to so much.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub usage_tiers: Vec<Tier>,
    /// What an SU of granted or converted credit is worth. Left out, what one is sold or billed for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value_per_su: Option<Ratio>,
    /// Printed on each invoice, such as when and where to pay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payment_terms: Option<Text>,
    /// An invoice is due so many days after it is issued. Left out, 30.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payment_days: Option<u32>,
    /// The centre's own code for each account of its general ledger.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub codes: BTreeMap<Head, Text>,
}

/// It has `from_spent` or `from_su`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct Tier {
    /// It begins once the year's billed usage has cost so much.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from_spent: Option<Figure>,
    /// It begins once so many SU of the year are billed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from_su: Option<Su>,
    pub price_per_su: Ratio,
}

/// What usage that no credit covers is billed at.
#[derive(Debug, Clone, Copy)]
pub struct UsagePrice<'a> {
    pub per_su: Ratio,
    /// Rising.
    pub tiers: &'a [Tier],
}

impl Finance {
    /// The calendar year in which that day's fiscal year ends.
    pub fn fiscal_year(&self, day: Day) -> i16 {
        let months_to_january = (13 - self.fiscal_year_starts.unwrap_or(1).clamp(1, 12)) % 12;
        day.plus_months(months_to_january).date().year()
    }

    pub fn due(&self, issued: Day) -> Day {
        issued.plus_days(self.payment_days.map_or(30, |days| days as i32))
    }

    pub(super) fn is_default(&self) -> bool {
        *self == Self::default()
    }
}
