use clap::Subcommand;
use hourbook_api::{self as api, DoubleCharge, DuplicatesOrder};

use crate::cli::{
    Done, Session,
    credit::corrections::Why,
    output::{columns, total_of},
};

/// Find and correct runs that were charged twice, under two ids, times or clusters
#[derive(Subcommand)]
#[command(after_help = "Example:\n  hourbook duplicates list")]
pub enum Duplicates {
    /// List each extra booking, beside the one that would stay
    #[command(after_help = "Example:\n  hourbook duplicates list")]
    List,
    /// Take the extra bookings back, with their usage
    #[command(after_help = "Example:\n  hourbook duplicates correct --reason 'two dumps overlapped' --dry-run")]
    Correct {
        /// Only those that these entries booked [default: all]
        #[arg(value_name = "ENTRY")]
        entries: Vec<u64>,
        #[command(flatten)]
        why: Why,
    },
}

columns! { COLUMNS for DoubleCharge:
    entry: Count, account, cluster, job, start: Time, amount: Su, differ_in "DIFFERS IN", kept_cluster "KEPT ON", kept_job "AS", kept_start "FROM": Time,
}

impl Duplicates {
    pub fn run(self, session: &Session) -> Done {
        let Self::Correct { entries, why } = self else { return session.list(api::ListDuplicates {}, COLUMNS) };
        let order = DuplicatesOrder { entries, reason: why.reason.clone() };
        session.show(api::CorrectDuplicates { order }, |corrected| {
            let returned = total_of(corrected.returned, &corrected.by_unit);
            format!("Runs taken back: {}. The accounts gain {returned} in all.", corrected.runs)
        })
    }
}
