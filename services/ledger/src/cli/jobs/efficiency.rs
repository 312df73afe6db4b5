use clap::Args;
use hourbook_api::{self as api, EfficiencyItem, MeasuredRun};
use hourbook_reports::usage::Dimension;
use hourbook_types::JobId;

use super::usage::FilterFlags;
use crate::cli::{
    Done, Session, WrongUsage,
    output::{Column, columns},
    session::Length,
};

/// Show the CPU time and memory that jobs used of what they asked for, and the credit that sat idle
#[derive(Args)]
#[command(
    after_help = "The figures come from sacct's TotalCPU and its steps' MaxRSS, so a dump made with -X has none, and \
a dash means not measured. Jobs with GPUs have no idle credit, as their GPUs' use is not measured.

Example:
  hourbook efficiency --by account,user --month 2026-03 --sort -idle
  hourbook efficiency --by job --account kelp-lab --top 10"
)]
pub struct ShowEfficiency {
    /// Only this job, or this array's tasks
    #[arg(value_name = "JOBID")]
    job: Option<JobId>,
    /// job, for those that waste most and what to ask for instead; or any of the keys of `hourbook usage` [default: one total]
    #[arg(long, value_name = "KEY,...", value_delimiter = ',')]
    by: Vec<String>,
    #[command(flatten)]
    filter: FilterFlags,
    #[command(flatten)]
    length: Length,
}

columns! { FIGURES for EfficiencyItem:
    figures.measured_runs: Count, figures.cpu_percent "CPU %": Decimals(1), figures.memory_percent "MEMORY %": Decimals(1),
    figures.idle "IDLE SU": Su,
}

columns! { RUNS for MeasuredRun:
    job, day, account, user, cpus: Count, figures.cpu_percent "CPU %": Decimals(1),
    figures.memory_percent "MEMORY %": Decimals(1), charged "CHARGED SU": Su, figures.idle "IDLE SU": Su,
    advice "ASK FOR",
}

impl ShowEfficiency {
    pub fn run(self, session: &Session) -> Done {
        let Self { job, by, filter, length } = self;
        let filter = filter.read(session)?;
        let keys = by.iter().filter(|key| !key.eq_ignore_ascii_case("job")).map(|key| key.parse::<Dimension>());
        let keys = keys.collect::<Result<Vec<_>, _>>().map_err(|wrong| WrongUsage(format!("--by: {wrong}, or job")))?;
        if job.is_some() || keys.len() < by.len() {
            return session.list_some(api::ListMeasuredRuns { job, filter }, |_| RUNS, length.most());
        }
        let keys = Vec::from_iter(keys.iter().map(|dimension| dimension.word()));
        session.list(api::GetEfficiency { by: Some(keys.join(",")), filter }, &Column::after_keys(keys, FIGURES))
    }
}
