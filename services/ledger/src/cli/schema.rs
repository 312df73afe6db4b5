use clap::{Args, ValueEnum};
use hourbook_app::access::People;
use hourbook_rules::Entry;
use hourbook_server::http::{ROUTES, openapi};
use hourbook_types::{Policy, RunRecord};
use schemars::generate::SchemaSettings;

use super::{
    Done,
    output::{Format, show},
};

/// Print a JSON Schema, the description of the REST API, or who may use each route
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
    /// The table of permissions, for REST and the portal
    Permissions,
}

impl Schema {
    pub fn run(self) -> Done {
        let (written, read) =
            (SchemaSettings::default().for_serialize().into_generator(), SchemaSettings::default().into_generator());
        let schema = match self.of {
            Subject::Entry => written.into_root_schema_for::<Entry>().to_value(),
            Subject::Event => written.into_root_schema_for::<RunRecord>().to_value(),
            Subject::Policy => read.into_root_schema_for::<Policy>().to_value(),
            Subject::Openapi => openapi::description(),
            Subject::Permissions => permissions(),
        };
        show(Format::Json, &schema, String::new)
    }
}

fn permissions() -> serde_json::Value {
    let routes = ROUTES.iter().map(|route| (route.spec.method, route.spec.path, route.audience));
    let pages = hourbook_portal::permissions().into_iter().map(|page| (page.method, page.route, page.audience));
    let rows = routes.chain(pages).map(|(method, route, audience)| {
        let people = match audience.people {
            People::Nobody => "nobody",
            People::Inspectors => "inspectors of a subtree",
            People::Anyone => "anyone signed in",
            People::Public => "anyone",
        };
        serde_json::json!({ "method": method.word(), "route": route, "roles": audience.roles, "people": people })
    });
    serde_json::json!({ "items": rows.collect::<Vec<_>>() })
}
