//! Slurm's tree of accounts, with its users and shares.

use std::{collections::BTreeMap, fmt, str::FromStr};

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    name::{AccountName, Text},
    spelling::{FromStrVisitor, ParseError},
};

pub const MAX_TREE_DEPTH: usize = 64;

/// An account's or a user's fairshare weight among its siblings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Shares {
    Own(u32),
    /// Slurm's `fairshare=parent`.
    Parent,
}

impl Default for Shares {
    fn default() -> Self {
        Self::Own(1)
    }
}

impl FromStr for Shares {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        /// How `sacctmgr dump` writes `parent`.
        const PARENT: u32 = i32::MAX as u32;
        match text.trim().parse() {
            Ok(PARENT) => Ok(Self::Parent),
            Ok(count) => Ok(Self::Own(count)),
            Err(_) if text.trim().eq_ignore_ascii_case("parent") => Ok(Self::Parent),
            Err(_) => Err(ParseError::new(text, "a count of shares: write a whole number up to 4294967295, or parent")),
        }
    }
}

impl fmt::Display for Shares {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Own(count) => count.fmt(f),
            Self::Parent => f.write_str("parent"),
        }
    }
}

impl Serialize for Shares {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Own(count) => serializer.serialize_u32(*count),
            Self::Parent => serializer.serialize_str("parent"),
        }
    }
}

impl<'de> Deserialize<'de> for Shares {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FromStrVisitor("a whole number, or \"parent\"", std::marker::PhantomData))
    }
}

impl JsonSchema for Shares {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Shares".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "oneOf": [{ "type": "integer", "minimum": 0 }, { "const": "parent" }] })
    }
}

impl utoipa::PartialSchema for Shares {
    fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
        use utoipa::openapi::{ObjectBuilder, OneOfBuilder, Type};
        let parent = ObjectBuilder::new().schema_type(Type::String).enum_values(Some(["parent"]));
        OneOfBuilder::new().item(u32::schema()).item(parent).into()
    }
}

impl utoipa::ToSchema for Shares {}

/// Where one account hangs in the tree, and who is in it.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct Branch {
    /// Absent means `root`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<AccountName>,
    pub shares: Shares,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub users: BTreeMap<Text, Shares>,
}

pub type Tree = BTreeMap<AccountName, Branch>;
