//! Rows and messages that could not be booked.

use hourbook_rules::command::Resolution;
use hourbook_types::{
    calendar::{Instant, Zone},
    digest::Digest,
    name::{Label, Text},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Rejection {
    /// The entry that recorded it, which is also its number in commands.
    pub entry: u64,
    pub recorded_at: Instant,
    /// A file and line, or a topic, partition and offset.
    pub place: String,
    pub cause: Text,
    /// Null while it is open.
    pub resolution: Option<Resolution>,
    /// The name of the file in the data folder's `rejected/` that holds its bytes.
    pub digest: Digest,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RejectionSelection {
    /// Also those that were retried or dismissed.
    pub all: Option<bool>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Retry {
    /// Every open rejection, if left out.
    pub entries: Vec<u64>,
    /// Takes the place of the zone that they were first read in.
    pub timezone: Option<Zone>,
    /// For input that names no cluster.
    pub cluster: Option<Label>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Dismissal {
    pub reason: Text,
}
