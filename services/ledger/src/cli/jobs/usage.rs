use std::num::NonZeroU16;

use clap::Args;
use hourbook_api::usage::{FairshareQuery, Grouping, Lately, RunSelection};
use hourbook_reports::usage::Dimension;
use hourbook_rules::runs::Status;
use hourbook_types::{
    amount::Figure,
    calendar::Day,
    name::{AccountName, Label, Text},
    policy::Algorithm,
    report::JobId,
};
use serde::Serialize;
use serde_json::Value;

use crate::cli::{
    Done, Session,
    output::{Column, Style},
    session::{Length, query},
};

/// The API's filter, as flags.
#[derive(Args, Serialize)]
struct FilterFlags {
    /// The first day that counts
    #[arg(long, value_name = "DATE")]
    from: Option<Day>,
    /// The first day that no longer counts
    #[arg(long, value_name = "DATE")]
    to: Option<Day>,
    /// Only this account
    #[arg(long, short = 'A', value_name = "NAME")]
    account: Option<AccountName>,
    /// Only this account and all below it
    #[arg(long, value_name = "NAME")]
    subtree: Option<AccountName>,
    /// Only the accounts of this project
    #[arg(long, value_name = "NUMBER")]
    project: Option<u32>,
    /// Only this user
    #[arg(long, short)]
    user: Option<Text>,
    /// Only this cluster
    #[arg(long)]
    cluster: Option<Label>,
    /// Only this partition
    #[arg(long, short)]
    partition: Option<Text>,
    /// Only this QOS
    #[arg(long, short)]
    qos: Option<Label>,
    /// Only this type of GPU
    #[arg(long, value_name = "TYPE")]
    gpu_type: Option<Label>,
}

/// Sum up usage; a charge counts on the day its run started, seconds on the days it ran
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook usage --by account,month --from 2026-01-01 --to 2026-07-01")]
pub struct Usage {
    /// Any of account, subtree, school, department, project, user, cluster, partition, qos, gpu_type, day and month [default: one total]
    #[arg(long, value_name = "KEY,...", value_delimiter = ',')]
    by: Vec<Dimension>,
    #[command(flatten)]
    filter: FilterFlags,
}

const MEASURE_COLUMNS: [Column; 6] = [
    Column("RUNS", "runs", Style::Count),
    Column("CPU-HOURS", "cpu_seconds", Style::Hours),
    Column("GPU-HOURS", "gpu_seconds", Style::Hours),
    Column("NODE-HOURS", "node_seconds", Style::Hours),
    Column("CHARGED SU", "charged", Style::Su),
    Column("UNPRICED RUNS", "unpriced", Style::Count),
];

impl Usage {
    pub fn run(self, session: &Session) -> Done {
        let keys: Vec<&str> = self.by.iter().map(|dimension| dimension.word()).collect();
        let columns: Vec<Column> =
            keys.iter().map(|key| Column(key, key, Style::Text)).chain(MEASURE_COLUMNS).collect();
        session.list(&["usage"], query!(Grouping { by: Some(keys.join(",")) }, self.filter), &columns, None)
    }
}

/// List runs, the latest start first; without a token, your own unless you name an account
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook jobs --account kelp-lab --days 30")]
pub struct Jobs {
    /// Only the runs of this job, such as 4401 or 4400_7
    #[arg(value_name = "JOBID")]
    job: Option<JobId>,
    /// Only those that are held, charged, unpriced, waiting or overdue
    #[arg(long)]
    status: Option<Status>,
    /// Only those whose reports contradict each other, or that are overdue
    #[arg(long)]
    flagged: bool,
    /// Only those that started in the last so many days, today included
    #[arg(long, value_name = "N", conflicts_with = "from", value_parser = clap::value_parser!(u16).range(1..))]
    days: Option<u16>,
    #[command(flatten)]
    filter: FilterFlags,
    #[command(flatten)]
    length: Length,
}

const RUN_COLUMNS: [Column; 11] = [
    Column("JOB", "job", Style::Text),
    Column("CLUSTER", "cluster", Style::Text),
    Column("DAY", "day", Style::Text),
    Column("ACCOUNT", "account", Style::Text),
    Column("USER", "user", Style::Text),
    Column("PARTITION", "partition", Style::Text),
    Column("ELAPSED", "elapsed_seconds", Style::Duration),
    Column("CPUS", "cpus", Style::Count),
    Column("GPUS", "gpus", Style::Count),
    Column("CHARGED SU", "charged", Style::Su),
    Column("STATE", "state", Style::Made(standing)),
];

fn standing(run: &Value) -> String {
    let text = |field| Style::Text.cell(run, field);
    let state = match run["status"].as_str() {
        Some("held") => format!("running, holds {} SU", Style::Su.cell(run, "held")),
        Some("charged") => text("state"),
        Some("unpriced") => format!("unpriced: {}", text("unpriced_because")),
        _ => text("status"),
    };
    let flags = run["flags"].as_array().into_iter().flatten().filter_map(Value::as_str);
    flags.fold(state, |state, flag| format!("{state}, {}", flag.replace('_', " ")))
}

impl Jobs {
    pub fn run(self, session: &Session) -> Done {
        let selection = RunSelection { job: self.job, status: self.status, flagged: Some(self.flagged) };
        session.list(
            &["runs"],
            query!(selection, self.filter, Lately { days: self.days.and_then(NonZeroU16::new) }),
            &RUN_COLUMNS,
            self.length.most(),
        )
    }
}

/// Show each account's and user's fairshare factor, from the ledger's own charges
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook fairshare --algorithm classic --half-life 14")]
pub struct Fairshare {
    /// fair-tree, classic or window [default: the policy's]
    #[arg(long)]
    algorithm: Option<Algorithm>,
    /// After how long a charge counts for half; 0 means no decay [default: the policy's]
    #[arg(long, value_name = "DAYS", allow_negative_numbers = true)]
    half_life: Option<Figure>,
    /// As that day begins [default: now]
    #[arg(long, value_name = "DATE")]
    at: Option<Day>,
    /// List only this account and all below it
    #[arg(long, value_name = "NAME")]
    subtree: Option<AccountName>,
}

pub const FAIRSHARE_COLUMNS: [Column; 5] = [
    Column("ACCOUNT", "account", Style::Made(indented)),
    Column("USER", "user", Style::Text),
    Column("SHARES", "shares", Style::Count),
    Column("DECAYED SU", "usage", Style::Decimals(2)),
    Column("FACTOR", "factor", Style::Decimals(6)),
];

fn indented(standing: &Value) -> String {
    " ".repeat(standing["depth"].as_u64().unwrap_or(0) as usize) + &Style::Text.cell(standing, "account")
}

impl Fairshare {
    pub fn run(self, session: &Session) -> Done {
        let Self { algorithm, half_life, at, subtree } = self;
        let query = query!(FairshareQuery { algorithm, half_life, at, subtree });
        // The answer says which algorithm is in force, since an inspector of a subtree may not read the policy.
        let columns = |first: &[Value]| {
            let is_window = first.iter().any(|standing| standing["allocation"].is_object());
            if is_window || algorithm == Some(Algorithm::Window) { &WINDOW_COLUMNS[..] } else { &FAIRSHARE_COLUMNS }
        };
        session.list_as(&["fairshare"], query, columns, None)
    }
}

const WINDOW_COLUMNS: [Column; 7] = [
    Column("ACCOUNT", "account", Style::Text),
    Column("SHARES", "shares", Style::Count),
    Column("NODE-HOURS USED", "usage", Style::Decimals(1)),
    Column(
        "ALLOCATION",
        "allocation",
        Style::MadeFigure(|item| Style::Decimals(1).cell(&item["allocation"], "node_hours")),
    ),
    Column("PAST IT", "allocation", Style::Made(|item| Style::Text.cell(&item["allocation"], "is_past"))),
    Column("NODE CAP", "allocation", Style::MadeFigure(|item| Style::Count.cell(&item["allocation"], "node_cap"))),
    Column("FACTOR", "factor", Style::Decimals(6)),
];
