//! The nodes and storage that a centre sells, and what its partitions hold.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    amount::Figure,
    name::{Label, Text},
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HardwareTerms {
    /// For nodes that are added without a warranty of their own.
    pub warranty_years: u32,
    /// What is on sale, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub types: BTreeMap<Label, NodeType>,
}

impl Default for HardwareTerms {
    fn default() -> Self {
        Self { warranty_years: 5, types: BTreeMap::new() }
    }
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NodeType {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cores_per_node: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpus_per_node: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_type: Option<Label>,
    /// They are sold and returned only so many at a time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_of: Option<u32>,
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct StorageTerms {
    /// For 10^12 bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price_per_tb: Option<Figure>,
    /// On top of that, for a backup copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backup_price_per_tb: Option<Figure>,
    /// Warns of an account that has bought only nodes or only storage.
    pub sold_with_nodes: bool,
}

/// What some partitions have between them. Without any, capacity comes from the hardware register.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Capacity {
    pub partitions: Vec<Text>,
    pub nodes: u32,
    pub cores: u32,
    pub gpus: u32,
    /// Its nodes are among those of another table, so they count once in the total.
    pub shared: bool,
}
