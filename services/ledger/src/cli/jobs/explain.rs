use clap::Args;
use hourbook_api::{self as api, Explanation, Options, RunSelection, Step};
use hourbook_reports::usage::Filter;
use hourbook_rules::runs::Status;
use hourbook_types::{JobId, Label};

use crate::cli::{
    Done, Session,
    output::{columns, credit_totals, or_dash, pairs, show_items, table, time},
};

const MAX_RUNS: usize = 100;

/// Explain a job's charge: its resources, the policy and rates, the reports received and the arithmetic
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook explain 4400_7")]
pub struct Explain {
    /// The job, such as 4401 or 4400_7, or a whole array
    #[arg(value_name = "JOBID")]
    job: JobId,
    /// Only on this cluster
    #[arg(long)]
    cluster: Option<Label>,
}

columns! { HISTORY for Step:
    entry, kind, recorded_at "RECORDED": Time, actor "BY", feed, state, elapsed_seconds "ELAPSED": Duration, change "SU",
    source,
}

impl Explain {
    pub fn run(self, session: &Session) -> Done {
        let Self { job, cluster } = self;
        let page =
            session.client.call_with(api::Explain { job, cluster: cluster.clone() }, &Options::page(None, MAX_RUNS))?;
        page.next.iter().for_each(|_| eprintln!("These are the job's latest {MAX_RUNS} runs."));
        let mut whole = None;
        if page.items.iter().any(|it| it.run.job != job && it.run.job.whole() == Some(job)) {
            let selection = RunSelection { job: Some(job), ..RunSelection::default() };
            let runs = api::ListRuns { selection, filter: Filter { cluster, ..Filter::default() } };
            let runs = session.all(runs, Default::default())?;
            let charged = credit_totals(runs.iter().map(|run| (run.unit.unwrap_or_default(), run.charged)));
            whole = Some(format!("All {} runs of job {job} were charged {charged}.", runs.len()));
        }
        show_items(session.output, &page, (&page.items, &[]), |_| {
            page.items.iter().rev().map(for_people).chain(whole).collect::<Vec<_>>().join("\n\n")
        })
    }
}

fn for_people(explanation: &Explanation) -> String {
    let Explanation { run, memory_mib, tres, efficiency, advice, policy, arithmetic, refunded, history } = explanation;
    let types: String = run.gpu_types.iter().map(|(name, count)| format!(" ({count} {name})")).collect();
    let (gpus, nodes, memory) = (or_dash(&run.gpus), or_dash(&run.nodes), or_dash(memory_mib));
    let others: String = tres.iter().map(|(name, count)| format!(", {name} {}", or_dash(count))).collect();
    let since = policy.from.map_or(String::new(), |from| format!(", from {from}"));
    let mut rows = vec![
        ("Job", format!("{} on {}, submitted {}", run.job, run.cluster, time(run.submit))),
        ("Account", format!("{}, user {}", run.account, or_dash(&run.user))),
        ("Partition", format!("{}, QOS {}", or_dash(&run.partition), or_dash(&run.qos))),
        (
            "Allocated",
            format!(
                "cores {}, GPUs {gpus}{types}, MiB {memory}{others}, nodes {nodes} ({})",
                run.cpus,
                or_dash(&run.node_list)
            ),
        ),
        (
            "Ran",
            format!(
                "{} to {}, {}",
                time(run.start),
                or_dash(&run.end.map(time)),
                run.state.as_ref().map_or("not ended", |state| state.as_str())
            ),
        ),
        ("Policy", format!("{}{since}, entry {}", or_dash(&policy.name), policy.entry)),
        (if run.status == Status::Held { "Holds" } else { "Charge" }, arithmetic.clone()),
        ("Counts on", run.day.to_string()),
    ];
    rows.extend((!refunded.is_zero()).then(|| ("Refunded", format!("{refunded} {}", run.unit.unwrap_or_default()))));
    rows.extend(efficiency.map(|used| {
        let [cpu, memory] =
            [used.cpu_percent, used.memory_percent].map(|it| or_dash(&it.map(|it| format!("{it:.1}%"))));
        ("Used", format!("CPU time {cpu}, memory {memory}"))
    }));
    rows.extend(advice.iter().map(|advice| ("Ask for", advice.clone())));
    rows.extend(run.flags.iter().map(|flag| ("Flag", flag.word().replace('_', " "))));
    format!("{}\n\n{}", pairs(rows, false), table(HISTORY, history))
}
