//! Dumps of sacct and saved messages.

use hourbook_reports::tally::Tally;
use hourbook_types::{Label, Text, Zone};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{answers::Page, operation::operations};

/// In one request: some 80 million rows of sacct text.
pub const MAX_UPLOAD_BYTES: u64 = 16 << 30;

operations! {
    tag = "feeds";

    /// The imports that are under way.
    ListImports {} -> Page<ImportProgress> = get("/v1/imports");

    /// Books sacct text, sacct JSON or saved messages. Safe to repeat: a run is charged once.
    ImportDumps { query options: ImportOptions } -> Imported =
        post("/v1/imports").files().dry_run().max_body(MAX_UPLOAD_BYTES);
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ImportOptions {
    /// The zone that sacct ran in; the ledger's, if left out.
    #[param(inline)]
    pub timezone: Option<Zone>,
    /// For input that names no cluster.
    pub cluster: Option<Label>,
    /// The columns of a dump without a header, joined by commas.
    pub columns: Option<String>,
    /// Found from the dump, if left out.
    pub delimiter: Option<String>,
    /// Takes a dump even if it looks like known runs, read in another time zone or of a cluster of another name.
    pub allow_shifted: Option<bool>,
    /// Known runs that it has at other times take its times.
    pub correct_times: Option<bool>,
    /// Its times and ids are beyond doubt, as a sweep's are. It corrects known runs that are surely its own.
    pub exact: Option<bool>,
    /// The time that the dump was made for, which makes up for a gap in Kafka. Its jobs tell, if left out.
    pub covers_from: Option<String>,
    /// The end of that time; now, if left out.
    pub covers_to: Option<String>,
}

/// A form whose every part is a file: sacct text, sacct JSON, or messages one a line.
#[derive(ToSchema)]
pub struct Dumps {
    #[schema(value_type = Vec<String>, format = Binary)]
    pub file: Vec<Vec<u8>>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, ToSchema)]
pub struct Imported {
    /// The last entry that the answer reflects.
    pub seq: u64,
    pub dry_run: bool,
    #[serde(flatten)]
    pub tally: Tally,
    /// Accounts that the runs named for the first time. They are unfunded and flagged.
    pub new_accounts: usize,
    /// The first 20 rows that were rejected.
    pub rejections: Vec<RejectedRow>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RejectedRow {
    /// A file and line, or a topic, partition and offset.
    pub place: String,
    pub cause: String,
}

/// An import that is under way.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ImportProgress {
    pub file: Text,
    /// The file is being held against known runs, before anything of it is booked.
    pub checking: bool,
    pub read_bytes: u64,
    pub total_bytes: u64,
}
