use clap::Args;
use hourbook_api::{
    Page, Paging,
    explanations::{Explanation, OnCluster},
};
use hourbook_rules::runs::Status;
use hourbook_types::{name::Label, report::JobId};

use crate::cli::{
    Done, Session,
    output::{Column, Style, or_dash, pairs, show_items, table},
    session::query,
};

const MAX_RUNS: usize = 100;

/// Explain a job's charge: its resources, the policy and rates, the reports received and the arithmetic
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook explain 4400_7")]
pub struct Explain {
    /// The job, such as 4401 or 4400_7
    #[arg(value_name = "JOBID")]
    job: JobId,
    /// Only on this cluster
    #[arg(long)]
    cluster: Option<Label>,
}

const HISTORY: [Column; 9] = [
    Column("ENTRY", "entry", Style::Text),
    Column("KIND", "kind", Style::Text),
    Column("RECORDED", "recorded_at", Style::Text),
    Column("BY", "actor", Style::Text),
    Column("FEED", "feed", Style::Text),
    Column("STATE", "state", Style::Text),
    Column("ELAPSED", "elapsed_seconds", Style::Duration),
    Column("SU", "change", Style::Text),
    Column("SOURCE", "source", Style::Text),
];

impl Explain {
    pub fn run(self, session: &Session) -> Done {
        let query = query!(OnCluster { cluster: self.cluster }, Paging { cursor: None, limit: Some(MAX_RUNS) });
        let page: Page<Explanation> = session.client.get(&["jobs", &self.job.to_string()], &query)?;
        page.next.iter().for_each(|_| eprintln!("These are the job's latest {MAX_RUNS} runs."));
        show_items(session.output, &page, &[], |_| {
            page.items.iter().rev().map(for_people).collect::<Vec<_>>().join("\n\n")
        })
    }
}

fn for_people(Explanation { run, memory_mib, policy, arithmetic, refunded, history }: &Explanation) -> String {
    let types: String = run.gpu_types.iter().map(|(name, count)| format!(" ({count} {name})")).collect();
    let (gpus, nodes, memory) = (or_dash(&run.gpus), or_dash(&run.nodes), or_dash(memory_mib));
    let since = policy.from.map_or(String::new(), |from| format!(", from {from}"));
    let mut rows = vec![
        ("Job", format!("{} on {}, submitted {}", run.job, run.cluster, run.submit)),
        ("Account", format!("{}, user {}", run.account, or_dash(&run.user))),
        ("Partition", format!("{}, QOS {}", or_dash(&run.partition), or_dash(&run.qos))),
        (
            "Allocated",
            format!(
                "cores {}, GPUs {gpus}{types}, MiB {memory}, nodes {nodes} ({})",
                run.cpus,
                or_dash(&run.node_list)
            ),
        ),
        (
            "Ran",
            format!(
                "{} to {}, {}",
                run.start,
                or_dash(&run.end),
                run.state.as_ref().map_or("not ended", |state| state.as_str())
            ),
        ),
        ("Policy", format!("{}{since}, entry {}", or_dash(&policy.name), policy.entry)),
        (if run.status == Status::Held { "Holds" } else { "Charge" }, arithmetic.clone()),
        ("Counts on", run.day.to_string()),
    ];
    rows.extend((!refunded.is_zero()).then(|| ("Refunded", format!("{refunded} SU"))));
    rows.extend(run.flags.iter().map(|flag| ("Flag", flag.word().replace('_', " "))));
    format!("{}\n\n{}", pairs(rows, false), table(&HISTORY, history))
}
