use clap::Args;
use hourbook_api::hardware::Days;
use hourbook_types::calendar::Day;
use serde_json::Value;

use crate::cli::{
    Done, Session,
    output::{Column, Style},
    session::query,
};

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
}

const COLUMNS: [Column; 7] = [
    Column("START", "start", Style::Text),
    Column("END", "end", Style::Text),
    Column("CLUSTER", "cluster", Style::Text),
    Column("PARTITION", "partition", Style::Text),
    Column("USER", "user", Style::Text),
    Column("ELAPSED", "elapsed_seconds", Style::Duration),
    Column("JOBS", "jobs", Style::Made(jobs)),
];

fn jobs(chain: &Value) -> String {
    let ids: Vec<&str> = chain["jobs"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    let (shown, rest) = ids.split_at(ids.len().min(JOBS_SHOWN));
    shown.join(" ") + &if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) }
}

impl Misuse {
    pub fn run(self, session: &Session) -> Done {
        session.list(&["misuse"], query!(Days { from: self.from, to: self.to }), &COLUMNS, None)
    }
}
