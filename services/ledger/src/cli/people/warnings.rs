use clap::Subcommand;
use hourbook_api::{
    Page,
    warnings::{TrialDelivery, WarningKind, WarningQuery},
};
use hourbook_types::name::AccountName;
use serde_json::Map;

use crate::cli::{
    Done, Exit, Session,
    output::{Column, Style, show_items},
    session::query,
};

/// See which warnings are due, and whether they reach their recipients
#[derive(Subcommand)]
#[command(after_help = "Example:\n  hourbook warnings list")]
pub enum Warnings {
    /// List what is due now, whether it was sent or not
    #[command(after_help = "Example:\n  hourbook warnings list --kind low_balance")]
    List {
        /// low_balance, credit_lapsing, bin_dropping, request_waiting, project_ending or feed_stalled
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

const DUE: [Column; 3] = [
    Column("KIND", "kind", Style::Text),
    Column("WARNING", "summary", Style::Text),
    Column("WHAT TO DO", "advice", Style::Text),
];
const DELIVERIES: [Column; 6] = [
    Column("RECIPIENT", "recipient", Style::Text),
    Column("LAST SUCCESS", "last_success", Style::Text),
    Column("LAST FAILURE", "last_failure", Style::Text),
    Column("IN A ROW", "failures", Style::Count),
    Column("NEXT TRY", "next_try", Style::Text),
    Column("CAUSE", "cause", Style::Text),
];
const TRIALS: [Column; 3] = [
    Column("RECIPIENT", "recipient", Style::Text),
    Column("DELIVERED", "delivered", Style::Text),
    Column("CAUSE", "cause", Style::Text),
];

impl Warnings {
    pub fn run(self, session: &Session) -> Done {
        match self {
            Self::List { kind, account } => {
                session.list(&["warnings"], query!(WarningQuery { kind, account }), &DUE, None)
            }
            Self::Deliveries => session.list(&["warnings", "deliveries"], Map::new(), &DELIVERIES, None),
            Self::Test => {
                let trials: Page<TrialDelivery> = session.client.post_query(&["warnings", "trials"], &())?;
                show_items(session.output, &trials, &TRIALS, |table| table)?;
                Ok(if trials.items.iter().all(|trial| trial.delivered) { Exit::Success } else { Exit::Failure })
            }
        }
    }
}
