use std::{
    env,
    io::{self, IsTerminal},
    path::{Path, PathBuf},
};

use clap::Args;
use hourbook_app::{access, journal::checkpoints};
use hourbook_engine::{Folder, Options, Release, system_clock};
use hourbook_rules::Request;
use hourbook_types::{Policy, Zone};
use jiff::tz::TimeZone;
use serde_json::json;
use uuid::Uuid;

use crate::cli::{Done, Exit, Globals, WrongUsage, files::read_policy, output::show};

/// Make a new ledger
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook init --data /var/lib/hourbook --policy hpc3 --timezone Europe/Berlin")]
pub struct Init {
    /// A preset (see `hourbook policy preset`) or a policy file
    #[arg(long, value_name = "PRESET|FILE", default_value = "default")]
    policy: PathBuf,
    /// The zone of the ledger's days and months, for good [default: the policy's if it has one, or else this machine's]
    #[arg(long, value_name = "TZ")]
    timezone: Option<Zone>,
}

impl Init {
    pub fn run(self, globals: &Globals) -> Done {
        let folder = globals.folder(None)?;
        let (text, mut policy) = read_policy(&self.policy)?;
        let is_stated = text.parse::<toml::Table>().is_ok_and(|keys| keys.contains_key("timezone"));
        let (zone, whose) = match self.timezone {
            Some(zone) => (zone, ""),
            None if is_stated => (policy.timezone, ", which is the policy's"),
            None => (machine_zone()?, ", which is this machine's"),
        };
        policy.timezone = zone.clone();
        let path = folder.path().display();
        if globals.dry_run {
            anyhow::ensure!(folder.require_ledger().is_err(), "{path} holds a ledger already");
        }
        let ledger = (!globals.dry_run).then(|| begin(&folder, policy)).transpose()?;
        let made = json!({ "seq": 1, "ledger": ledger, "data": path.to_string(), "timezone": zone });
        show(globals.output, &made, || {
            format!(
                "Made a ledger in {path}, under the policy {} and in the time zone {zone}{whose}.\n\
                 The zone is for good. If it is wrong, delete the folder now and give --timezone.",
                self.policy.display()
            )
        })?;
        globals.end_dry_run()?;
        Ok(Exit::Success)
    }
}

/// A zone that has no name, as when `/etc/localtime` is a copy, is asked for.
fn machine_zone() -> anyhow::Result<Zone> {
    // The C library takes a machine that sets none to be in UTC.
    if env::var_os("TZ").is_none() && !Path::new("/etc/localtime").exists() {
        return Ok(Zone::default());
    }
    if let Some(zone) = TimeZone::try_system().ok().and_then(|zone| zone.iana_name()?.parse().ok()) {
        return Ok(zone);
    }
    let unknown = "this machine's time zone has no name; give --timezone, such as Europe/Berlin";
    anyhow::ensure!(io::stdin().is_terminal(), WrongUsage(unknown.into()));
    eprint!("The ledger's time zone is for good. Which is it, such as Europe/Berlin? ");
    Ok(io::stdin().lines().next().transpose()?.unwrap_or_default().parse()?)
}

pub fn begin(folder: &Folder, policy: Policy) -> anyhow::Result<Uuid> {
    let ledger = uuid::Builder::from_random_bytes(rand::random()).into_uuid();
    let command = Release::THIS.begin(ledger, policy, system_clock());
    let actor = access::operator();
    folder.init(&Request { actor, source: None, command }, &Options::default())?;
    checkpoints::make_first_key(folder, ledger)?;
    Ok(ledger)
}
