//! Made-up requests, as flags for a quote and as the job_desc that sbatch would send.

use std::collections::BTreeMap;

use hourbook_reports::quote::{Memory, Per, TimeLimit};
use hourbook_slurm::sbatch::Flags;
use hourbook_types::Policy;
use rand::{RngExt, rngs::StdRng, seq::IndexedRandom};

#[derive(Debug, Clone)]
pub struct Request {
    pub user: String,
    pub flags: BTreeMap<&'static str, String>,
    /// Whether GPUs are spelt as since Slurm 23.11.
    is_recent: bool,
}

fn pick<'a>(dice: &mut StdRng, choices: &'a str) -> &'a str {
    choices.split(' ').collect::<Vec<_>>().choose(dice).unwrap()
}

fn partitions(policy: &Policy) -> String {
    let listed = policy.admission.partitions.iter().flat_map(|rules| &rules.names);
    let named = listed.chain(policy.rates.iter().flat_map(|rate| &rate.partitions)).map(|name| name.as_str());
    let routed = policy.admission.routes.keys().map(|name| name.as_str());
    named.chain(routed).chain(["nova", "Elsewhere"]).collect::<Vec<_>>().join(" ")
}

impl Request {
    pub fn made_up(dice: &mut StdRng, policy: &Policy, accounts: &str, users: &str) -> Self {
        let mut flags = BTreeMap::from([("account", pick(dice, accounts).to_owned())]);
        let (partitions, mut gpu_type) = (partitions(policy), "");
        if dice.random_bool(0.3) {
            gpu_type = pick(dice, "a100: kepler: volta: h100: mi250: 2080ti:");
        }
        let pair = format!("{},{}", pick(dice, &partitions), pick(dice, &partitions));
        let gpus = ["1", "1", "2", "2", "3", "4", "8", "20"].map(|count| format!("{gpu_type}{count}")).join(" ");
        let minutes = format!("1 7 59 60 61 1440 1441 4320 4321 20160 20161 0 {0} {0} {0}", dice.random_range(1..900));
        let (cores, memory) = (pick(dice, "cpus-per-task cpus-per-gpu"), pick(dice, "mem mem-per-cpu mem-per-gpu"));
        for (flag, chance, choices) in [
            ("partition", 0.85, partitions.as_str()),
            ("partition", 0.15, &pair),
            ("qos", 0.3, "normal high long long low long,normal low,high"),
            ("nodes", 0.4, "1 1 2 2 3 10 11 40 1-4 2-16"),
            ("ntasks", 0.45, "1 2 3 4 8 16 28 29 64 130 1000"),
            ("ntasks-per-node", 0.15, "1 2 4 30 70"),
            (cores, 0.3, "1 2 3 4 8 29 120"),
            ("gpus", 0.25, &gpus),
            ("gpus-per-node", 0.2, &gpus),
            ("gpus-per-task", 0.08, &gpus),
            (memory, 0.3, "0 1 333 4G 128G 129G 600G"),
            ("constraint", 0.15, "amd nvidia AMD&mi50 mi100|mi250 [amd*2|fast] (volta|kepler)&other amd&nvidia fast"),
            ("mincpus", 0.1, "2 3 8 33"),
            ("hint", 0.1, "nomultithread multithread"),
            ("threads-per-core", 0.05, "1 2"),
            ("ntasks-per-core", 0.08, "1 1 2"),
            ("gres", 0.15, "nvme:100 nvme:fast:801 nvme:3k,fpga"),
            ("licenses", 0.1, "ansys ansys:3,other:2"),
            ("tres-per-task", 0.05, "gres/nvme=7 license/ansys=2"),
            ("exclusive", 0.12, "true true user"),
            ("time", 0.9, &minutes),
        ] {
            flags.extend(dice.random_bool(chance).then(|| (flag, pick(dice, choices).to_owned())));
        }
        Self { user: pick(dice, users).into(), flags, is_recent: dice.random() }
    }

    pub fn by(&self, user: &str) -> Self {
        Self { user: user.into(), ..self.clone() }
    }

    pub fn with(&self, flag: &'static str, value: &str) -> Self {
        let mut changed = self.clone();
        changed.flags.insert(flag, value.into());
        changed
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.flags.iter().map(|(flag, value)| (*flag, value.as_str()))
    }

    pub fn job_desc(&self) -> String {
        fn text(value: Option<impl ToString>) -> Option<String> {
            value.map(|value| value.to_string())
        }
        let mut flags = Flags::default();
        self.pairs().for_each(|(flag, value)| flags.set(flag, value).unwrap());
        let job = flags.request().unwrap();
        let gpu = if self.is_recent { "gres/gpu" } else { "gres:gpu" };
        let typed = job.gpu_type.as_ref().map_or(gpu.into(), |name| format!("{gpu}:{name}"));
        let per_task = if self.is_recent { format!("cpu=1,{typed}=") } else { format!("{typed}:") };
        let memory = job.memory.map(|memory| match memory {
            Memory::PerNode(mib) => format!("min_mem_per_node={mib}"),
            Memory::PerCpu(mib) => format!("min_mem_per_cpu={mib}"),
            Memory::PerGpu(mib) => format!("mem_per_tres={gpu}:{mib}"),
        });
        let minutes = job.time.map(|time| if let TimeLimit::Minutes(minutes) = time { minutes } else { u32::MAX });
        let listed = |wanted: Per, gpus: Option<String>| {
            let others = job.resources.iter().filter(|((per, _), _)| *per == wanted).map(|((_, name), count)| {
                match (wanted, self.is_recent) {
                    (Per::Job, _) => format!("{}:{count}", name.as_str().trim_start_matches("license/")),
                    (Per::Node, false) => format!("{}:{count}", name.as_str().replace('/', ":")),
                    _ => format!("{name}:{count}"),
                }
            });
            others.chain(gpus).reduce(|list, entry| format!("{list},{entry}"))
        };
        let fields = [
            ("user_name", Some(self.user.clone())),
            ("account", text(self.flags.get("account"))),
            ("partition", text(job.partition.as_ref())),
            ("qos", text(job.qos.as_ref())),
            ("min_nodes", text(job.nodes.map(|(least, _)| least))),
            ("max_nodes", text(job.nodes.map(|(_, most)| most))),
            ("num_tasks", text(job.tasks)),
            ("bitflags", text(job.tasks.map(|_| 1 << 14))),
            ("ntasks_per_node", text(job.tasks_per_node)),
            ("cpus_per_task", text(job.cpus_per_task)),
            ("cpus_per_tres", job.cpus_per_gpu.map(|count| format!("{gpu}:{count}"))),
            ("tres_per_job", job.gpus.map(|count| format!("{typed}:{count}"))),
            ("tres_per_node", listed(Per::Node, job.gpus_per_node.map(|count| format!("{typed}:{count}")))),
            ("tres_per_task", listed(Per::Task, job.gpus_per_task.map(|count| format!("{per_task}{count}")))),
            ("licenses", listed(Per::Job, None)),
            ("pn_min_cpus", text(job.min_cpus)),
            ("threads_per_core", text(job.threads_per_core)),
            ("ntasks_per_core", text(job.tasks_per_core.map(|count| count.min(u16::MAX.into())))),
            ("features", text(job.constraint.as_ref())),
            ("shared", text(self.flags.get("exclusive").map(|_| if job.exclusive { 0 } else { 2 }))),
            ("time_limit", text(minutes)),
        ];
        let fields = fields.into_iter().filter_map(|(field, value)| Some(format!("{field}={}", value?)));
        fields.chain(memory).collect::<Vec<_>>().join(" ")
    }
}
