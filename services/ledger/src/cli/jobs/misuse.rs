use clap::Args;
use hourbook_api::{self as api, Days};
use hourbook_reports::misuse::Chain;
use hourbook_types::Day;

use crate::cli::{Done, Session, output::columns, periods::NamedPeriod};

const JOBS_SHOWN: usize = 6;

/// List jobs chained one after another on a partition where the policy calls that misuse
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook misuse --from 2026-03-01 --to 2026-04-01")]
pub struct Misuse {
    /// The first day that counts [default: 30 days before --to]
    #[arg(long, value_name = "DATE")]
    from: Option<Day>,
    /// The first day that no longer counts [default: tomorrow]
    #[arg(long, value_name = "DATE")]
    to: Option<Day>,
    #[command(flatten)]
    period: NamedPeriod,
}

columns!(COLUMNS for Chain: start: Time, end: Time, cluster, partition, user, elapsed_seconds "ELAPSED": Duration, jobs = jobs);

fn jobs(chain: &Chain) -> String {
    let ids = Vec::from_iter(chain.jobs.iter().map(ToString::to_string));
    let (shown, rest) = ids.split_at(ids.len().min(JOBS_SHOWN));
    shown.join(" ") + &if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) }
}

impl Misuse {
    pub fn run(self, session: &Session) -> Done {
        let (from, to) = self.period.or(session, self.from, self.to)?;
        session.list(api::ListMisuse { days: Days { from, to } }, COLUMNS)
    }
}
