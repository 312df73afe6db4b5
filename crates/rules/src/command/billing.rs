//! Payers, charges by hand, readings and payments.

use hourbook_types::{AccountName, Day, Figure, Label, Price, Su, Text, Unit};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::billing::payers::Billing;

/// Says who pays for an account.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BillingOrder {
    pub billing: Billing,
    /// Its first day, or 1970-01-01 for the beginning. Left out, it holds for all that is not invoiced yet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Day>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Text>,
}

/// A charge by hand. It has `amount` or `price`.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Charge {
    /// It draws on credit, as a run does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amount: Option<Su>,
    /// The policy's first, if left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
    /// It is billed, in the policy's currency.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price: Option<Price>,
    /// Its day, or its first; today if left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Day>,
    /// It falls due again on that day of each month.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub each_month: bool,
    /// A monthly one falls due on no later day.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_day: Option<Day>,
    /// What it is for. Invoices and statements show it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Text>,
}

/// Ends a monthly charge.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Stop {
    /// It falls due on no later day; today if left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Day>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Text>,
}

/// What an account holds from a day on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MeterReading {
    pub account: AccountName,
    pub meter: Label,
    /// In the meter's measure.
    pub level: Figure,
    pub day: Day,
}

/// A payment or a write-off.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PaymentOrder {
    /// All that is outstanding, if left out. On a credit note, it is what the centre pays out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amount: Option<Price>,
    /// Today, if left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Day>,
    /// The bank's, or a cheque's number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Text>,
}
