use clap::Subcommand;
use hourbook_api::{self as api, Date};
use hourbook_types::Day;

use crate::cli::{Done, Session, output::show_items, people::tokens::COLUMNS};

/// Vouch for the tokens of a restored backup, or for a date long after the last entry
#[derive(Subcommand)]
#[command(after_help = "Example:\n  hourbook confirm tokens --dry-run")]
pub enum Confirm {
    /// Turn on the tokens of a restored backup; first revoke any that were revoked after it was made
    #[command(after_help = "Example:\n  hourbook confirm tokens --dry-run --data /var/lib/hourbook")]
    Tokens,
    /// Let a ledger write again whose clock is over half a year past its last entry
    #[command(after_help = "Example:\n  hourbook confirm date 2027-09-01")]
    Date {
        /// From a calendar, and not from this machine
        today: Day,
    },
}

impl Confirm {
    pub fn run(self, session: &Session) -> Done {
        match self {
            Self::Tokens => {
                let confirmed = session.client.call(api::ConfirmTokens {})?;
                let verb = if session.is_dry_run { "would work" } else { "work" };
                show_items(session.output, &confirmed, (&confirmed.items, COLUMNS), |tokens| {
                    format!("{tokens}Tokens that {verb} again: {}.", confirmed.items.len())
                })
            }
            Self::Date { today } => session
                .show(api::ConfirmDate { order: Date { today } }, |_| format!("The ledger goes on from {today}.")),
        }
    }
}
