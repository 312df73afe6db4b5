//! The hardware register, storage sales and utilisation.

use hourbook_rules::credit::hardware::{Hardware, Storage};
use hourbook_types::{
    amount::{Figure, Su},
    calendar::Day,
    name::AccountName,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::Recorded;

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
