//! The hardware register, storage sales and utilisation.

use hourbook_reports::utilisation::Utilisation;
use hourbook_rules::{
    Nodes, RemoveNodes, StorageSale,
    credit::hardware::{Hardware, Storage},
};
use hourbook_types::{AccountName, Day, Figure, Su, Text, Unit};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    answers::{Page, Recorded},
    operation::operations,
};

operations! {
    tag = "hardware";

    /// The register, oldest entry first.
    ListHardware { query query: AssetQuery } -> Page<Asset> = get("/v1/hardware").paged().errors(&[UnknownAccount]);

    /// Records nodes that an account has bought. The policy says what they earn.
    AddHardware { path name: AccountName, body nodes: Nodes } -> HardwareChanged =
        post("/v1/accounts/{name}/hardware").dry_run().errors(&[UnknownAccount]);

    /// Retires nodes, or returns them to their owner.
    RemoveHardware {
        /// The asset's name or entry
        path name: Text,
        body order: RemoveNodes,
    } -> HardwareChanged = post("/v1/hardware/{name}/removals").dry_run().errors(&[NotFound]);

    /// Records a sale of storage. It earns neither credit nor shares.
    SellStorage { path name: AccountName, body sale: StorageSale } -> StorageSold =
        post("/v1/accounts/{name}/storage").dry_run().errors(&[UnknownAccount]);

    /// What ended runs used, against the capacity that the policy or else the register gives.
    GetUtilisation { query days: Days } -> Page<Utilisation> = get("/v1/utilisation").id("utilisation").paged();
}

/// Like nodes that were bought together.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Asset {
    /// The entry that added it, which names it as well as `asset` does.
    pub entry: u64,
    pub owners: Vec<Owner>,
    /// On the day asked for.
    pub in_service: u32,
    /// On the day asked for.
    pub under_warranty: u32,
    /// What the nodes that have not left earn in a whole year; null for the centre's own, or if the policy converts none.
    pub yearly: Option<Su>,
    /// That of `yearly`. Left out for SU.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
    /// The day its earning stops, unless it is removed before.
    pub ends: Option<Day>,
    #[serde(flatten)]
    pub hardware: Hardware,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Owner {
    pub account: AccountName,
    pub percent: Figure,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AssetQuery {
    /// Only what this account owns all or part of.
    pub account: Option<AccountName>,
    /// The day to count nodes on; today if left out.
    pub at: Option<Day>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct HardwareChanged {
    #[serde(flatten)]
    pub recorded: Recorded,
    pub hardware: Asset,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct StorageSold {
    #[serde(flatten)]
    pub recorded: Recorded,
    pub storage: Storage,
    pub warnings: Vec<String>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Days {
    /// The first day that counts; 30 days before `to` if left out.
    pub from: Option<Day>,
    /// The first day that no longer counts; tomorrow if left out.
    pub to: Option<Day>,
}

impl Days {
    pub fn or_lately(&self, today: Day) -> std::ops::Range<Day> {
        let to = self.to.unwrap_or(today.plus_days(1));
        self.from.unwrap_or(to.plus_days(-30))..to
    }
}
