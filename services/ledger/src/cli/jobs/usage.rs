use std::num::NonZeroU16;

use clap::Args;
use hourbook_api::{self as api, FairshareQuery, Run, RunSelection, UsageItem};
use hourbook_reports::{
    fairshare::{Standing, window::Allocation},
    usage::{Dimension, Filter},
};
use hourbook_rules::runs::Status;
use hourbook_types::{AccountName, Day, Figure, JobId, Label, Text, Unit, policy::Algorithm};
use serde_json::{Value, json};

use crate::cli::{
    Done, Session,
    output::{Column, Style, columns, or_dash, su},
    periods::NamedPeriod,
    session::Length,
};

/// The API's filter, as flags.
#[derive(Args)]
pub(super) struct FilterFlags {
    /// The first day that counts
    #[arg(long, value_name = "DATE")]
    from: Option<Day>,
    /// The first day that no longer counts
    #[arg(long, value_name = "DATE")]
    to: Option<Day>,
    #[command(flatten)]
    period: NamedPeriod,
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
    /// Only runs that drew on this credit [default: all runs, with sums of credit in the policy's first unit]
    #[arg(long)]
    unit: Option<Unit>,
}

impl FilterFlags {
    pub fn read(self, session: &Session) -> anyhow::Result<Filter> {
        let Self { from, to, period, account, subtree, project, user, cluster, partition, qos, gpu_type, unit } = self;
        let (from, to) = period.or(session, from, to)?;
        account.iter().for_each(|name| note_accounts_below(session, name));
        Ok(Filter {
            from,
            to,
            account,
            subtree,
            subtrees: None,
            project,
            user,
            cluster,
            partition,
            qos,
            gpu_type,
            unit,
        })
    }
}

/// Sum up usage; a charge counts on the day its run started, seconds on the days it ran
#[derive(Args)]
#[command(
    after_help = "Example:\n  hourbook usage --by account,month --from 2026-01-01 --to 2026-07-01\n  hourbook usage --by user --quarter 2026-Q3 --sort -charged --top 10"
)]
pub struct Usage {
    /// Any of account, subtree, school, department, project, user, cluster, partition, qos, gpu_type, unit, day, month, quarter, year and fiscal_year [default: one total]
    #[arg(long, value_name = "KEY,...", value_delimiter = ',')]
    by: Vec<Dimension>,
    #[command(flatten)]
    filter: FilterFlags,
}

columns! { MEASURE_COLUMNS for UsageItem:
    measures.runs: Count, measures.cpu_seconds "CPU-HOURS": Hours, measures.gpu_seconds "GPU-HOURS": Hours,
    measures.node_seconds "NODE-HOURS": Hours, measures.charged "CHARGED SU": Su,
    measures.unpriced "UNPRICED RUNS": Count,
}

impl Usage {
    pub fn run(self, session: &Session) -> Done {
        let keys: Vec<&str> = self.by.iter().map(|dimension| dimension.word()).collect();
        let usage = api::GetUsage { by: Some(keys.join(",")), filter: self.filter.read(session)? };
        session.list(usage, &Column::after_keys(keys, MEASURE_COLUMNS))
    }
}

/// List runs, the latest start first; without a token, your own unless you name an account
#[derive(Args)]
#[command(
    after_help = "Example:\n  hourbook jobs --account kelp-lab --days 30\n  hourbook jobs --month 2026-03 --state failed,timeout --sort -charged --top 20"
)]
pub struct Jobs {
    /// Only the runs of this job, such as 4401 or 4400_7, or of a whole array
    #[arg(value_name = "JOBID")]
    job: Option<JobId>,
    /// Only those that are held, charged, unpriced, waiting or overdue
    #[arg(long)]
    status: Option<Status>,
    /// Only those that ended so, such as failed,timeout, or that are running
    #[arg(long, short)]
    state: Option<Text>,
    /// Also those that started before the first day, and went on into it
    #[arg(long)]
    overlapping: bool,
    /// Without a token: those of everyone on your accounts
    #[arg(long, short)]
    all_users: bool,
    /// Only those whose reports contradict each other, or that are overdue
    #[arg(long)]
    flagged: bool,
    /// Only those that started in the last so many days, today included
    #[arg(long, value_name = "N", conflicts_with_all = ["from", "period"], value_parser = clap::value_parser!(u16).range(1..))]
    days: Option<u16>,
    #[command(flatten)]
    filter: FilterFlags,
    #[command(flatten)]
    length: Length,
}

/// A school has no runs of its own, and its zeros would mislead. Whoever may not see the tree gets no note.
fn note_accounts_below(session: &Session, name: &AccountName) {
    let tree = api::ListRollUps { subtree: Some(name.clone()), days: api::Days::default(), unit: None };
    let top = session.client.call_with(tree, &api::Options::page(None, 1));
    if top.is_ok_and(|page| page.items.iter().any(|top| top.accounts_below > 0)) {
        eprintln!("note: this leaves out the accounts below {name}; give --subtree {name} for them");
    }
}

columns! { RUN_COLUMNS for Run:
    job, cluster, start "STARTED": Time, account, user, partition, elapsed_seconds "ELAPSED": Duration, cpus: Count, gpus: Count,
    charged "CHARGED SU": Su, state = standing,
}

fn standing(run: &Run) -> String {
    let state = match run.status {
        Status::Held => format!("running, holds {} {}", su(run.held), run.unit.unwrap_or_default()),
        Status::Charged => or_dash(&run.state),
        Status::Unpriced => format!("unpriced: {}", or_dash(&run.unpriced_because)),
        Status::Waiting | Status::Overdue => run.status.to_string(),
    };
    run.flags.iter().fold(state, |state, flag| format!("{state}, {}", flag.word().replace('_', " ")))
}

impl Jobs {
    pub fn run(self, session: &Session) -> Done {
        let Self { job, status, state, overlapping, all_users, flagged, days, filter, length } = self;
        let [flagged, overlapping, all_users] = [flagged, overlapping, all_users].map(|given| given.then_some(true));
        let days = days.and_then(NonZeroU16::new);
        let selection = RunSelection { job, status, flagged, days, state, overlapping, all_users, by_cost: None };
        session.list_some(api::ListRuns { selection, filter: filter.read(session)? }, |_| RUN_COLUMNS, length.most())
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

columns! { pub FAIRSHARE_COLUMNS for Standing:
    account = |standing| " ".repeat(standing.depth) + standing.account.as_str(), user, shares: Count,
    usage "DECAYED SU": Decimals(2), factor: Decimals(6),
}

fn of_allocation(standing: &Standing, style: Style, figure: fn(&Allocation) -> Value) -> String {
    style.show(&standing.allocation.as_ref().map(figure).unwrap_or_default())
}

impl Fairshare {
    pub fn run(self, session: &Session) -> Done {
        let Self { algorithm, half_life, at, subtree } = self;
        let query = FairshareQuery { algorithm, half_life, at, subtree };
        // The answer says which algorithm is in force, since an inspector of a subtree may not read the policy.
        let columns = |first: &[Standing]| {
            let is_window = first.iter().any(|standing| standing.allocation.is_some());
            if is_window || algorithm == Some(Algorithm::Window) { WINDOW_COLUMNS } else { FAIRSHARE_COLUMNS }
        };
        session.list_some(api::GetFairshare { query }, columns, None)
    }
}

columns! { WINDOW_COLUMNS for Standing:
    account, shares: Count, usage "NODE-HOURS USED": Decimals(1),
    allocation: Count = |it| of_allocation(it, Style::Decimals(1), |allocation| json!(allocation.node_hours)),
    allocation "PAST IT" = |it| of_allocation(it, Style::Text, |allocation| json!(allocation.is_past)),
    allocation "NODE CAP": Count = |it| of_allocation(it, Style::Count, |allocation| json!(allocation.node_cap)),
    factor: Decimals(6),
}
