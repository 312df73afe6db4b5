use clap::{Args, ValueEnum};
use hourbook_core::{entry::Entry, policy::Policy, report::Report};
use schemars::generate::SchemaSettings;

use super::{
    Done,
    output::{Format, show},
};
use crate::http::openapi;

/// Print a JSON Schema, or the description of the REST API
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook schema policy > policy.schema.json")]
pub struct Schema {
    /// Which one
    of: Subject,
}

#[derive(Clone, Copy, ValueEnum)]
enum Subject {
    /// A line of the journal
    Entry,
    /// A job's start or end, as the ledger keeps it from any feed
    Event,
    /// A policy file
    Policy,
    /// The REST API
    Openapi,
}

impl Schema {
    pub fn run(self) -> Done {
        let (written, read) =
            (SchemaSettings::default().for_serialize().into_generator(), SchemaSettings::default().into_generator());
        let schema = match self.of {
            Subject::Entry => written.into_root_schema_for::<Entry>().to_value(),
            Subject::Event => written.into_root_schema_for::<Report>().to_value(),
            Subject::Policy => read.into_root_schema_for::<Policy>().to_value(),
            Subject::Openapi => serde_json::to_value(openapi::description())?,
        };
        show(Format::Json, &schema, String::new)
    }
}
