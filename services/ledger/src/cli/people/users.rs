use clap::Subcommand;
use hourbook_api::{self as api, NewLogin};
use hourbook_types::Text;

use crate::cli::{Done, Session, credit::corrections::Why, output::warn};

/// Change a person's login
#[derive(Subcommand)]
#[command(after_help = "Example:\n  hourbook user rename iruiz ines --reason 'ticket 812'")]
pub enum Users {
    /// Give a person a new login, with their runs, memberships, caps, roles and tokens; the agent renames them in Slurm
    #[command(after_help = "Example:\n  hourbook user rename iruiz ines --reason 'ticket 812'")]
    Rename {
        /// Their login so far; runs under it are still theirs
        old: Text,
        /// Their new login
        new: Text,
        #[command(flatten)]
        why: Why,
    },
}

impl Users {
    pub fn run(self, session: &Session) -> Done {
        let Self::Rename { old, new, why } = self;
        let order = NewLogin { to: new.clone(), reason: why.reason.clone() };
        session.show(api::RenameUser { name: old.clone(), order }, |renamed| {
            warn(&renamed.warnings);
            format!("{old} becomes {new}. Runs: {}; accounts: {}.", renamed.runs, renamed.accounts.len())
        })
    }
}
