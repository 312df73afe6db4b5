use std::path::PathBuf;

use clap::Args;
use hourbook_app::{access, journal::checkpoints};
use hourbook_engine::{Folder, Options, Release, system_clock};
use hourbook_rules::Request;
use hourbook_types::{Policy, Zone};
use serde_json::json;
use uuid::Uuid;

use crate::cli::{Done, Globals, files::read_policy, output::show};

/// Make a new ledger
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook init --data /var/lib/hourbook --policy hpc3 --timezone Europe/Berlin")]
pub struct Init {
    /// A preset (see `hourbook policy preset`) or a policy file
    #[arg(long, value_name = "PRESET|FILE", default_value = "default")]
    policy: PathBuf,
    /// The zone of the ledger's days and months, for good [default: the policy's]
    #[arg(long, value_name = "TZ")]
    timezone: Option<Zone>,
}

impl Init {
    pub fn run(self, globals: &Globals) -> Done {
        let (folder, (_, mut policy)) = (globals.folder(None)?, read_policy(&self.policy)?);
        policy.timezone = self.timezone.unwrap_or(policy.timezone);
        let (zone, path) = (policy.timezone.clone(), folder.path().display());
        let ledger = begin(&folder, policy)?;
        let made = json!({ "seq": 1, "ledger": ledger, "data": path.to_string(), "timezone": zone });
        show(globals.output, &made, || {
            format!("Made a ledger in {path}, under the policy {} and in the time zone {zone}.", self.policy.display())
        })
    }
}

pub fn begin(folder: &Folder, policy: Policy) -> anyhow::Result<Uuid> {
    let ledger = uuid::Builder::from_random_bytes(rand::random()).into_uuid();
    let command = Release::THIS.begin(ledger, policy, system_clock());
    let actor = access::operator();
    folder.init(&Request { actor, source: None, command }, &Options::default())?;
    checkpoints::make_first_key(folder, ledger)?;
    Ok(ledger)
}
