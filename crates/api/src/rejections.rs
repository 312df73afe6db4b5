//! Rows and messages that could not be booked.

use hourbook_rules::Resolution;
use hourbook_types::{Digest, Instant, Label, Text, Zone};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{answers::Page, billing::Entered, imports::Imported, operation::operations, wire::File};

operations! {
    tag = "feeds";

    /// Rows and messages that could not be booked, oldest first.
    ListRejections {
        /// Also those that were retried or dismissed.
        param all: Option<bool>,
    } -> Page<Rejection> = get("/v1/rejections").paged();

    /// A rejection's bytes, as a dump of their own that can be mended and imported.
    RejectedInput { path entry: u64 } -> File =
        get("/v1/rejections/{entry}/input").gives(&["application/octet-stream"]).errors(&[NotFound]);

    /// Closes a rejection without booking it. Its bytes are kept.
    DismissRejection { path entry: u64, body dismissal: Dismissal } -> Entered =
        post("/v1/rejections/{entry}/dismissal").id("dismiss").dry_run().errors(&[NotFound]);

    /// Reads open rejections again. Those that now read are booked and closed; the others stay open.
    RetryRejections { body retry: Retry } -> Imported = post("/v1/rejections/retry").id("retry").dry_run().errors(&[NotFound]);
}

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
