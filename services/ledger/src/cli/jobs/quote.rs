use std::path::PathBuf;

use anyhow::{Context, bail};
use clap::Args;
use hourbook_api::{self as api, Error};
use hourbook_reports::quote::{Quote, clock};
use hourbook_slurm::sbatch::{BadRequest, Flags, read_script};
use hourbook_types::{Day, Text};
use serde::Serialize;
use serde_json::{Map, json};

use crate::cli::{
    Done, Globals, Session, WrongUsage,
    files::read_text,
    output::{or_dash, pairs, show, su},
};

/// Say what a job would be given, what it would cost and whether it may run; exits 0 either way
#[derive(Args)]
#[command(
    args_override_self = true,
    after_help = "Example:\n  hourbook quote -A kelp-lab -p standard -n 16 -t 3-00:00:00\n  hourbook quote --user ines job.sh"
)]
pub struct AskQuote {
    /// A batch script, or - for standard input; flags outrank its #SBATCH lines
    script: Option<PathBuf>,
    /// Who would submit it, for membership, caps and fairshare [default: without a token, you]
    #[arg(long, short)]
    user: Option<Text>,
    /// As this day begins [default: now]
    #[arg(long, value_name = "DATE")]
    at: Option<Day>,
    #[command(flatten)]
    job: SbatchFlags,
}

#[derive(Args, Serialize)]
#[command(next_help_heading = "Options of sbatch")]
#[serde(rename_all = "kebab-case")]
struct SbatchFlags {
    /// The account that would pay [default: without a token, your only one]
    #[arg(long, short = 'A', value_name = "NAME")]
    account: Option<String>,
    /// One partition, or several joined by commas [default: the policy's]
    #[arg(long, short)]
    partition: Option<String>,
    /// The quality of service
    #[arg(long, short)]
    qos: Option<String>,
    /// M, M:S, H:M:S, D-H, D-H:M or D-H:M:S [default: the longest allowed]
    #[arg(long, short, value_name = "LIMIT", allow_negative_numbers = true)]
    time: Option<String>,
    /// Nodes; a range is quoted at its most
    #[arg(long, short = 'N', value_name = "N[-N]")]
    nodes: Option<String>,
    /// Tasks in all [default: one on each node]
    #[arg(long, short, value_name = "N")]
    ntasks: Option<String>,
    /// Tasks on each node
    #[arg(long, value_name = "N", alias = "tasks-per-node")]
    ntasks_per_node: Option<String>,
    /// Cores for each task
    #[arg(long, short, value_name = "N")]
    cpus_per_task: Option<String>,
    /// Cores for each GPU
    #[arg(long, value_name = "N")]
    cpus_per_gpu: Option<String>,
    /// The least CPUs on each node
    #[arg(long, value_name = "N")]
    mincpus: Option<String>,
    /// How many of each core's threads it uses; it is charged for all
    #[arg(long, value_name = "N")]
    threads_per_core: Option<String>,
    /// The most tasks on one core
    #[arg(long, value_name = "N")]
    ntasks_per_core: Option<String>,
    /// nomultithread, multithread, compute_bound or memory_bound
    #[arg(long)]
    hint: Option<String>,
    /// GPUs in all
    #[arg(long, short = 'G', value_name = "[TYPE:]N")]
    gpus: Option<String>,
    /// GPUs on each node
    #[arg(long, value_name = "[TYPE:]N")]
    gpus_per_node: Option<String>,
    /// GPUs for each task
    #[arg(long, value_name = "[TYPE:]N")]
    gpus_per_task: Option<String>,
    /// Resources on each node, such as gpu:a100:2,nvme:100
    #[arg(long, value_name = "LIST")]
    gres: Option<String>,
    /// Resources for each task, such as cpu=4,gres/gpu=1
    #[arg(long, value_name = "LIST")]
    tres_per_task: Option<String>,
    /// Licences, such as ansys:4
    #[arg(long, short = 'L', value_name = "LIST")]
    licenses: Option<String>,
    /// Memory on each node, such as 16G; 0 is all of it
    #[arg(long, value_name = "SIZE")]
    mem: Option<String>,
    /// Memory for each core
    #[arg(long, value_name = "SIZE")]
    mem_per_cpu: Option<String>,
    /// Memory for each GPU
    #[arg(long, value_name = "SIZE")]
    mem_per_gpu: Option<String>,
    /// Features that the nodes must have
    #[arg(long, short = 'C', value_name = "LIST")]
    constraint: Option<String>,
    /// All the cores and GPUs of its nodes
    #[arg(long, value_name = "user|mcs|topo", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    exclusive: Option<String>,
    /// The cluster, where rates differ between them
    #[arg(long, short = 'M', value_name = "NAME", alias = "cluster")]
    clusters: Option<String>,
}

impl AskQuote {
    pub fn run(self, globals: &Globals) -> Done {
        let given = Map::from_iter(self.flags()?.iter().map(|(flag, value)| (flag.replace('-', "_"), value.into())));
        let question = api::GetQuote { flags: serde_json::from_value(given.into())?, user: self.user, at: self.at };
        Session::run(globals, |session| {
            let quote = match session.client.call(question) {
                Err(Error::Refused(problem)) if problem.field.as_deref() == Some("account") => {
                    bail!(WrongUsage(format!("{}, with -A NAME or in an #SBATCH line", problem.detail)))
                }
                quote => quote?,
            };
            show(session.output, &quote, || for_people(&quote.value))
        })
    }

    /// The script stays here: only what it asks for goes to the ledger.
    fn flags(&self) -> anyhow::Result<Flags> {
        let (mut flags, wrong_usage) = (Flags::default(), |wrong: BadRequest| WrongUsage(wrong.to_string()));
        for (flag, value) in json!(self.job).as_object().into_iter().flatten() {
            value.as_str().map_or(Ok(()), |value| flags.set(flag, value)).map_err(wrong_usage)?;
        }
        if let Some(path) = &self.script {
            let script = read_script(&read_text(path)?).with_context(|| format!("cannot quote {}", path.display()))?;
            script.warnings.iter().for_each(|warning| eprintln!("warning: {}, {warning}", path.display()));
            flags = flags.over(script.flags);
        }
        flags.request().map_err(wrong_usage)?;
        Ok(flags)
    }
}

fn for_people(quote: &Quote) -> String {
    let gpu_type = quote.gpu_type.as_ref().map_or(String::new(), |name| format!(" ({name})"));
    let memory = quote.memory_mib.map_or(String::new(), |mib| format!(", MiB {mib}"));
    let others: String = quote.tres.iter().map(|(name, count)| format!(", {name} {count}")).collect();
    let unit = quote.unit;
    let mut rows = vec![
        ("Allowed", if quote.allowed { "yes" } else { "no" }.into()),
        ("Cost", format!("{} {unit} if it runs for {}", su(quote.cost), clock(quote.limit_seconds / 60))),
        ("Account", format!("{}, with {} {unit} available", quote.account, su(quote.available))),
        ("Partition", format!("{}, QOS {}", or_dash(&quote.partition), or_dash(&quote.qos))),
        (
            "Given",
            format!("nodes {}, cores {}, GPUs {}{gpu_type}{memory}{others}", quote.nodes, quote.cpus, quote.gpus),
        ),
    ];
    rows.extend(quote.reasons.iter().map(|reason| ("Reason", reason.clone())));
    rows.extend(quote.nearest.iter().map(|flags| ("Would pass", flags.clone())));
    rows.extend(quote.nearest_cost.map(|cost| ("Which costs", format!("{} {}", su(cost.amount), cost.unit))));
    rows.extend(quote.notes.iter().map(|note| ("Note", note.clone())));
    pairs(rows, false)
}
