//! Grants and purchases.

use hourbook_rules::{Grant, Purchase};
use hourbook_types::{AccountName, Day, Money, Su};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{answers::Recorded, operation::operations};

operations! {
    tag = "deposits";

    /// Gives an account credit.
    GiveGrant { path name: AccountName, body grant: Grant } -> Deposited =
        post("/v1/accounts/{name}/grants").id("grant").errors(&[UnknownAccount, NotFound]);

    /// Sells an account credit.
    SellCredit { path name: AccountName, body purchase: Purchase } -> Deposited =
        post("/v1/accounts/{name}/purchases").id("purchase").errors(&[UnknownAccount, NotFound]);
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Deposited {
    #[serde(flatten)]
    pub recorded: Recorded,
    pub account: AccountName,
    pub amount: Su,
    pub starts: Day,
    /// What is left lapses as this day begins. Null if it never does, or does with its period.
    pub expires: Option<Day>,
    pub lapses_with_period: bool,
    pub price: Option<Money>,
    /// Now.
    pub available: Su,
}
