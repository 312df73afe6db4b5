//! Sales of nodes and storage, and the end of nodes.

use std::collections::BTreeMap;

use hourbook_types::{AccountName, Day, Figure, Label, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Like nodes that an account has bought. Those of `root` are the centre's own.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Nodes {
    pub nodes: u32,
    /// May be left out with a `node_type` that gives it.
    #[serde(default)]
    pub cores_per_node: u32,
    #[serde(default)]
    pub gpus_per_node: u32,
    /// In all, in the policy's currency; what the funds paid, if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub price: Option<Figure>,
    /// The day their warranty begins; today if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Day>,
    /// A name of its own in the register.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub asset: Option<Text>,
    /// One of the policy's types of node.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node_type: Option<Label>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpu_type: Option<Label>,
    /// What each fund paid.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = BTreeMap<String, Figure>)]
    pub funds: BTreeMap<Text, Figure>,
    /// The person in charge; needed with several funds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contact: Option<Text>,
    /// The first day without warranty; by the policy, if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warranty_ends: Option<Day>,
    /// The percentage that each other account owns. The buyer keeps the rest.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = BTreeMap<String, Figure>)]
    pub split: BTreeMap<AccountName, Figure>,
}

/// Takes nodes out of the cluster, which ends their conversions, shares and capacity.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RemoveNodes {
    /// Handed back to their owner, rather than retired.
    #[serde(default)]
    pub returned: bool,
    /// All that are left, if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nodes: Option<u32>,
    /// Their first day away; today if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Day>,
    pub reason: Text,
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StorageSale {
    /// Of 10^12 bytes each.
    pub terabytes: u32,
    /// With a backup copy.
    #[serde(default)]
    pub backup: bool,
    /// In all, in the policy's currency; by the policy's prices if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub price: Option<Figure>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fund: Option<Text>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub order: Option<Text>,
    /// Today, if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Day>,
}
