use std::io;

use clap::Subcommand;
use hourbook_api::{self as api, Dismissal, Rejection, Retry};
use hourbook_types::{Label, Text, Zone};
use serde_json::json;

use super::import;
use crate::cli::{
    Done, Exit, Session,
    output::{Stdout, columns, show},
};

/// List, retry or dismiss rows and messages that could not be booked
#[derive(Subcommand)]
#[command(after_help = "Example:\n  hourbook rejected list")]
pub enum Rejected {
    /// List them, each with its place and cause
    #[command(after_help = "Example:\n  hourbook rejected list --all")]
    List {
        /// Also those that were retried or dismissed
        #[arg(long)]
        all: bool,
    },
    /// Print one's bytes, as a dump of their own that can be mended and imported
    #[command(after_help = "Example:\n  hourbook rejected show 57 > row.txt")]
    Show {
        /// Its number in the list
        entry: u64,
    },
    /// Read them again, and book and close those that now read
    #[command(after_help = "Example:\n  hourbook rejected retry 57 58 --cluster hpc3")]
    Retry {
        /// Their numbers in the list [default: every open one]
        entries: Vec<u64>,
        /// Takes the place of the zone that they were first read in
        #[arg(long, value_name = "TZ")]
        timezone: Option<Zone>,
        /// The cluster, for input that names none
        #[arg(long, value_name = "C")]
        cluster: Option<Label>,
    },
    /// Close some without booking them
    #[command(after_help = "Example:\n  hourbook rejected dismiss 57 --reason 'imported again from a whole dump'")]
    Dismiss {
        /// Their numbers in the list
        #[arg(required_unless_present = "all")]
        entries: Vec<u64>,
        /// Every open one
        #[arg(long, conflicts_with = "entries")]
        all: bool,
        /// Why, for the journal
        #[arg(long)]
        reason: Text,
    },
}

columns!(COLUMNS for Rejection: entry, place, resolution "CLOSED", cause);

impl Rejected {
    pub fn run(self, session: &Session) -> Done {
        let client = &session.client;
        match self {
            Self::List { all } => session.list(api::ListRejections { all: Some(all) }, COLUMNS),
            Self::Show { entry } => {
                io::copy(&mut client.download(api::RejectedInput { entry })?, &mut Stdout)?;
                Ok(Exit::Success)
            }
            Self::Retry { entries, timezone, cluster } => import::report(
                session.output,
                &client.call(api::RetryRejections { retry: Retry { entries, timezone, cluster } })?,
            ),
            Self::Dismiss { entries, all, reason } => {
                let open =
                    all.then(|| session.all(api::ListRejections { all: None }, Default::default())).transpose()?;
                let mut dismissed = 0;
                for entry in open.iter().flatten().map(|rejection| rejection.entry).chain(entries) {
                    let dismissal = Dismissal { reason: reason.clone() };
                    dismissed += usize::from(client.call(api::DismissRejection { entry, dismissal })?.changed);
                }
                show(session.output, &json!({ "dismissed": dismissed }), || format!("Dismissed: {dismissed}."))
            }
        }
    }
}
