use clap::Subcommand;
use hourbook_api::{self as api, Delivery, TrialDelivery, Warning, WarningKind, WarningQuery};
use hourbook_types::AccountName;

use crate::cli::{
    Done, Exit, Session,
    output::{columns, show_items},
};

/// See which warnings are due, and whether they reach their recipients
#[derive(Subcommand)]
#[command(after_help = "Example:\n  hourbook warnings list")]
pub enum Warnings {
    /// List what is due now, whether it was sent or not
    #[command(after_help = "Example:\n  hourbook warnings list --kind low_balance")]
    List {
        /// low_balance, credit_lapsing, bin_dropping, grant_cut, request_waiting, project_ending, fund_ending or feed_stalled
        #[arg(long)]
        kind: Option<WarningKind>,
        /// Only this account's
        #[arg(long, value_name = "NAME")]
        account: Option<AccountName>,
    },
    /// Show each recipient's last success and failure
    #[command(after_help = "Example:\n  hourbook warnings deliveries")]
    Deliveries,
    /// Have the running service send a trial to each configured recipient
    #[command(after_help = "Example:\n  hourbook warnings test")]
    Test,
}

columns!(DUE for Warning: kind, summary "WARNING", advice "WHAT TO DO");
columns!(DELIVERIES for Delivery: recipient, last_success: Time, last_failure: Time, failures "IN A ROW": Count, next_try: Time, cause);
columns!(TRIALS for TrialDelivery: recipient, delivered, cause);

impl Warnings {
    pub fn run(self, session: &Session) -> Done {
        match self {
            Self::List { kind, account } => {
                session.list(api::ListWarnings { query: WarningQuery { kind, account } }, DUE)
            }
            Self::Deliveries => session.list(api::ListDeliveries {}, DELIVERIES),
            Self::Test if session.is_dry_run => session.show(api::ListDeliveries {}, |_| "No trial is sent.".into()),
            Self::Test => {
                let trials = session.client.call(api::SendTrials {})?;
                show_items(session.output, &trials, (&trials.items, TRIALS), |table| table)?;
                Ok(if trials.items.iter().all(|trial| trial.delivered) { Exit::Success } else { Exit::Failure })
            }
        }
    }
}
