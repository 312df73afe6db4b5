//! What the centre's finance office needs: its year, its prices and its account codes.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{amount::Figure, name::Text, words};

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
    }
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema, BorshSerialize, BorshDeserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Finance {
    /// Who issues statements, receipts and invoices.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub organisation: Option<Text>,
    /// The first month of the fiscal year, from 1 to 12. Left out, January.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fiscal_year_starts: Option<u32>,
    /// For a site that bills afterwards: the price of usage that no credit covers. Left out, nothing is invoiced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage_price_per_su: Option<Figure>,
    /// What an SU of granted or converted credit is worth. Left out, what one is sold or billed for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value_per_su: Option<Figure>,
    /// Printed on each invoice, such as when and where to pay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payment_terms: Option<Text>,
    /// The centre's own code for each account of its general ledger.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub codes: BTreeMap<Head, Text>,
}

impl Finance {
    pub(super) fn is_default(&self) -> bool {
        *self == Self::default()
    }
}
