//! Why a job waits: Slurm's reason, and the ledger's answer about what the job asks for.

mod queue;
mod reasons;
mod telling;

use anyhow::{Context, bail};
use clap::Args;
use hourbook_api::{self as api, Error, Stated};
use hourbook_reports::{quote::clock, waiting::Wait};
use hourbook_types::{JobId, Su, Text};
use serde::Serialize;
use serde_json::json;

use self::queue::Queued;
use crate::cli::{Done, Globals, Session, output::show_items};

/// Of an array. Each that is pending costs a request.
const MAX_TASKS: usize = 10;

/// Say why a job is pending: Slurm's reason, what the account lacks, and what would let it start
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook why 4401")]
pub struct Why {
    /// The job, such as 4401, 4400_7 or 4410+1
    #[arg(value_name = "JOBID")]
    job: JobId,
}

#[derive(Serialize)]
struct Answer {
    job: String,
    state: String,
    user: Text,
    account: Option<String>,
    /// Slurm's. This and the rest are null unless the job is pending.
    reason: Option<String>,
    meaning: Option<&'static str>,
    bank: Option<Stated<Wait>>,
    /// Why the ledger would not tell this caller.
    withheld: Option<String>,
    /// The command that gives the job the longest time limit that would do.
    shorten: Option<String>,
}

impl Why {
    pub fn run(self, globals: &Globals) -> Done {
        let rows = self.rows()?;
        Session::run(globals, |session| {
            let ask_all = |beside: &dyn Fn(usize) -> Su| -> anyhow::Result<Vec<_>> {
                rows.iter().enumerate().map(|(place, row)| answer(session, row, beside(place))).collect()
            };
            let mut answers = ask_all(&|_| Su::ZERO)?;
            if rows.iter().any(|row| row.leader().is_some()) {
                answers = ask_all(&|place| cost_of_others(&answers, place))?;
            }
            show_items(session.output, &json!({ "items": answers }), (&answers, &[]), |_| {
                answers.iter().map(telling::for_people).collect::<Vec<_>>().join("\n\n")
            })
        })
    }

    /// Those that are pending, if any are.
    fn rows(&self) -> anyhow::Result<Vec<Queued>> {
        let (job, mut rows) = (self.job, queue::look_up(self.job)?);
        if rows.is_empty() {
            bail!("Slurm shows no job {job}; check the id or, if it has ended, see `hourbook explain {job}`");
        }
        if rows.iter().any(Queued::is_pending) {
            rows.retain(Queued::is_pending);
        }
        if rows.len() > MAX_TASKS && rows[0].leader().is_none() {
            eprintln!("These are {MAX_TASKS} of the {} that squeue lists; name a task for its own answer.", rows.len());
            rows.truncate(MAX_TASKS);
        }
        Ok(rows)
    }
}

fn answer(session: &Session, row: &Queued, beside: Su) -> anyhow::Result<Answer> {
    let (mut bank, mut withheld) = (None::<Stated<Wait>>, None);
    if row.is_pending() {
        let question = api::GetWait { flags: row.request.clone(), user: Some(row.user.clone()), beside: Some(beside) };
        match session.client.call(question) {
            Err(Error::Refused(problem)) if matches!(problem.status, 403 | 404) => withheld = Some(problem.detail),
            asked => {
                let so_far =
                    || format!("Slurm's reason for job {} is {}, but the ledger gave none", row.id, row.reason);
                bank = Some(asked.with_context(so_far)?);
            }
        }
    }
    let (reason, longest) =
        (row.is_pending().then(|| row.reason.clone()), bank.as_ref().and_then(|bank| bank.value.longest_limit_seconds));
    Ok(Answer {
        job: row.id.clone(),
        state: row.state.clone(),
        user: row.user.clone(),
        account: row.request.account.clone(),
        meaning: reason.as_deref().and_then(reasons::meaning),
        reason,
        bank,
        withheld,
        shorten: longest.map(|seconds| {
            format!("scontrol update JobId={} TimeLimit={}", row.id_for_scontrol(), clock(seconds / 60))
        }),
    })
}

/// Of the components that the same account pays for, in the same unit.
fn cost_of_others(answers: &[Answer], place: usize) -> Su {
    let others =
        answers.iter().enumerate().filter(|(at, other)| *at != place && other.account == answers[place].account);
    let unit = answers[place].bank.as_ref().map(|bank| bank.unit);
    others
        .filter_map(|(_, other)| other.bank.as_ref())
        .filter(|bank| Some(bank.unit) == unit)
        .map(|bank| bank.cost)
        .sum()
}
