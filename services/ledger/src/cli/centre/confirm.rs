use clap::Subcommand;
use hourbook_api::{self as api, Date, Options};
use hourbook_types::Day;

use crate::cli::{
    Done, Session,
    credit::corrections::DRY_RUN,
    output::{show, show_items},
    people::tokens::COLUMNS,
};

/// Vouch for the tokens of a restored backup, or for a date long after the last entry
#[derive(Subcommand)]
#[command(after_help = "Example:\n  hourbook confirm tokens --dry-run")]
pub enum Confirm {
    /// Turn on the tokens of a restored backup; first revoke any that were revoked after it was made
    #[command(after_help = "Example:\n  hourbook confirm tokens --dry-run --data /var/lib/hourbook")]
    Tokens {
        /// Only list them
        #[arg(long)]
        dry_run: bool,
    },
    /// Let a ledger write again whose clock is over half a year past its last entry
    #[command(after_help = "Example:\n  hourbook confirm date 2027-09-01")]
    Date {
        /// From a calendar, and not from this machine
        today: Day,
        /// Check it, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

impl Confirm {
    pub fn run(self, session: &Session) -> Done {
        let (Self::Tokens { dry_run } | Self::Date { dry_run, .. }) = self;
        let options = Options::dry_run(dry_run);
        let last = |done: &str| if dry_run { DRY_RUN } else { done }.to_owned();
        match self {
            Self::Tokens { .. } => {
                let confirmed = session.client.call_with(api::ConfirmTokens {}, &options)?;
                show_items(session.output, &confirmed, (&confirmed.items, COLUMNS), |tokens| {
                    format!("{tokens}{}", last(&format!("Tokens that work again: {}.", confirmed.items.len())))
                })
            }
            Self::Date { today, .. } => {
                let recorded = session.client.call_with(api::ConfirmDate { order: Date { today } }, &options)?;
                show(session.output, &recorded, || last(&format!("The ledger goes on from {today}.")))
            }
        }
    }
}
