//! The turn of each account's period, and settling.

use hourbook_rules::{balance::Reallocation, credit::settling::Settlement};
use hourbook_types::{AccountName, Day, Unit};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::operation::operations;

operations! {
    tag = "balances";

    /// Reallocations up to a day, with what settling would post. It changes nothing, and a day ahead is a forecast.
    ListReallocations { query query: ReallocationQuery } -> Reallocations =
        get("/v1/reallocations").errors(&[UnknownAccount]);

    /// Settles every account up to a day and releases overdue holds, as the service's clock does. Safe to repeat.
    Reallocate { query query: ReallocationQuery } -> Reallocations =
        post("/v1/reallocations").errors(&[UnknownAccount]);
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ReallocationQuery {
    /// Lists every reallocation from this day on. Left out, only each account's latest is listed.
    pub from: Option<Day>,
    /// The last day that counts; today if left out.
    pub through: Option<Day>,
    /// Lists only this account's.
    pub account: Option<AccountName>,
    /// Lists those of this unit; of the policy's first, if left out. Settling is always of all.
    pub unit: Option<Unit>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Reallocations {
    /// The last entry that the answer reflects.
    pub seq: u64,
    pub through: Day,
    /// `through` is ahead of today, and no more use is assumed.
    pub forecast: bool,
    pub items: Vec<Reallocation>,
    /// Whether `settlements` were posted, or only would be.
    pub posted: bool,
    pub settlements: Vec<AccountSettlement>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AccountSettlement {
    pub account: AccountName,
    pub settlement: Settlement,
}
