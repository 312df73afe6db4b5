//! Creating and changing projects.

use hourbook_types::{Day, ProjectRole, Purpose, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Founding {
    pub title: Text,
    pub purpose: Purpose,
    pub school: Text,
    pub department: Text,
    pub owner: Text,
    /// With it, the project takes over the accounts `pr_<number>_*` that are there, and their members.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub number: Option<u32>,
    /// The school's name as people write it, where its account cannot be named so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub school_title: Option<Text>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub department_title: Option<Text>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum ProjectChange {
    Title(Text),
    /// Adds a person or changes their seat. A new owner leaves the old one a manager.
    Seat {
        user: Text,
        seat: ProjectRole,
    },
    Remove(Text),
    /// Its last day, or null for none.
    Ends(Option<Day>),
}
