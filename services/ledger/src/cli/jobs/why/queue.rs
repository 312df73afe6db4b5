//! What squeue says of a job.

use std::{env, process::Command, time::Duration};

use anyhow::{Context, anyhow};
use hourbook_api::JobFlags;
use hourbook_process::{Failure, run};
use hourbook_types::{JobId, Text};

/// Longer than squeue's own attempts to reach a controller that is down, so that its message is the one shown.
const TIMEOUT: Duration = Duration::from_secs(30);
/// No job name or comment, with which a user could forge a row.
const FIELDS: [&str; 19] = [
    "JobArrayID",
    "State",
    "UserName",
    "Account",
    "Cluster",
    "Partition",
    "QOS",
    "TimeLimit",
    "NumNodes",
    "NumCPUs",
    "NumTasks",
    "OverSubscribe",
    // Before 26.05, squeue complains of this field, leaves it empty and goes on.
    "Exclusive",
    "tres-alloc",
    "Feature",
    "Reason",
    "MinCpus",
    "Threads",
    "NTPerCore",
];
/// A constraint may hold `|`, and a reason nearly anything else.
const SEPARATOR: char = '\x1f';

/// A job, a component, a task, or all the tasks of an array that have not been split off.
pub struct Queued {
    /// Such as `7`, `7+1`, `7_3` or `7_[4-9%2]`.
    pub id: String,
    pub state: String,
    pub user: Text,
    pub reason: String,
    pub request: JobFlags,
}

impl Queued {
    pub fn is_pending(&self) -> bool {
        // squeue shows a waiting job's flag in place of PENDING.
        ["PENDING", "REQUEUE_HOLD", "SPECIAL_EXIT", "RESV_DEL_HOLD", "EXPEDITING"].contains(&self.state.as_str())
    }

    /// The id of the heterogeneous job that it is part of.
    pub fn leader(&self) -> Option<u32> {
        if let Ok(JobId::Component(leader, _)) = self.id.parse() { Some(leader) } else { None }
    }

    /// As scontrol takes it from a shell. An array's own id would also reach the tasks that are running.
    pub fn id_for_scontrol(&self) -> String {
        match self.id.split_once('[') {
            Some((array, tasks)) => format!("'{array}[{}]'", tasks.split(['%', ']']).next().unwrap_or_default()),
            None => self.id.clone(),
        }
    }
}

/// With all the components of a heterogeneous job. It is empty only if Slurm answered that it has no such job.
pub fn look_up(job: JobId) -> anyhow::Result<Vec<Queued>> {
    let rows = squeue(job)?;
    // For a component squeue gives them all, whether or not there is one of that number.
    if matches!(job, JobId::Component(..)) && rows.iter().all(|row| row.id != job.to_string()) {
        return Ok(Vec::new());
    }
    match &rows[..] {
        [only] if let Some(leader) = only.leader() => squeue(JobId::Raw(leader)),
        _ => Ok(rows),
    }
}

fn squeue(job: JobId) -> anyhow::Result<Vec<Queued>> {
    let (mut squeue, format) = (Command::new("squeue"), FIELDS.map(|field| format!("{field}:{SEPARATOR}")).join(","));
    squeue.args(["--noheader", "--all", "--noconvert", "--states=all"]);
    squeue.args([format!("--jobs={job}"), format!("--Format={format}")]);
    // A user's own defaults could filter the job out.
    for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"SQUEUE_")) {
        squeue.env_remove(name);
    }
    // Otherwise a long list of tasks is cut short.
    squeue.env("SLURM_BITSTR_LEN", "0");
    let output = match run(&mut squeue, None, TIMEOUT) {
        Err(Failure::Exited { said, .. }) if said.contains("Invalid job id") => return Ok(Vec::new()),
        output => output.with_context(|| format!("cannot ask Slurm about job {job}; try again on a login node"))?,
    };
    let read = |line| row(line).ok_or_else(|| anyhow!("cannot read what squeue says of job {job}: {line:?}"));
    // With SLURM_CLUSTERS set, squeue names the cluster first.
    String::from_utf8_lossy(&output).lines().filter(|line| !line.starts_with("CLUSTER: ")).map(read).collect()
}

fn row(line: &str) -> Option<Queued> {
    let fields: [&str; FIELDS.len()] =
        Vec::from_iter(line.split_terminator(SEPARATOR).map(str::trim)).try_into().ok()?;
    let [
        id,
        state,
        user,
        account,
        cluster,
        partition,
        qos,
        limit,
        nodes,
        cpus,
        tasks,
        sharing,
        exclusive,
        tres,
        features,
        reason,
        min_cpus,
        threads,
        tasks_a_core,
    ] = fields;
    let given = |text: &str| (!matches!(text, "" | "(null)" | "N/A")).then(|| text.to_owned());
    let count = |text: &str| text.parse::<u64>().ok().filter(|count| *count > 0);
    let resources = || tres.split(',').filter_map(|entry| entry.split_once('='));
    let resource = |wanted| resources().find(|(name, _)| *name == wanted).map(|(_, amount)| amount);

    let cpus = count(cpus)?;
    let tasks = count(tasks).filter(|tasks| cpus.is_multiple_of(*tasks)).unwrap_or(cpus);
    let typed: Vec<_> =
        resources().filter_map(|(name, count)| Some((name.strip_prefix("gres/gpu:")?, count))).collect();
    let gpus = match (&typed[..], resource("gres/gpu")) {
        ([(gpu_type, count)], total) => Some(format!("{gpu_type}:{}", total.unwrap_or(count))),
        (_, Some(total)) => Some(total.into()),
        ([], None) => None,
        (several, None) => Some(several.iter().filter_map(|(_, each)| count(each)).sum::<u64>().to_string()),
    };
    let mib_a_node = || Some(mebibytes(resource("mem")?)?.div_ceil(count(resource("node")?)?));
    let others = |prefix: &str, shared_by: u64| {
        let named = resources().filter_map(|(name, amount)| Some((name.strip_prefix(prefix)?, count(amount)?)));
        // One with a type is counted under its plain name too.
        let plain = named.filter(|(name, _)| *name != "gpu" && !name.contains(':'));
        plain.map(|(name, all)| format!("{name}:{}", all.div_ceil(shared_by))).reduce(|list, it| format!("{list},{it}"))
    };
    // Where the job names none, squeue prints a word, or one of the two greatest 16-bit numbers.
    let named = |text: &str| count(text).filter(|count| *count < 0xfffe).map(|count| count.to_string());
    // From 26.05, OverSubscribe is NO for an ordinary job too.
    let has_whole_nodes = if exclusive.is_empty() { sharing == "NO" } else { exclusive == "NODE" };
    let request = JobFlags {
        account: given(account),
        clusters: given(cluster),
        partition: given(partition),
        qos: given(qos),
        nodes: given(nodes).filter(|nodes| nodes != "0"),
        ntasks: Some(tasks.to_string()),
        cpus_per_task: Some((cpus / tasks).to_string()),
        mincpus: named(min_cpus),
        threads_per_core: named(threads),
        ntasks_per_core: named(tasks_a_core),
        gpus,
        gres: others("gres/", resource("node").and_then(count).unwrap_or(1)),
        licenses: others("license/", 1),
        mem: mib_a_node().map(|mib| format!("{mib}M")),
        constraint: given(features),
        exclusive: has_whole_nodes.then(|| "true".into()),
        // Its other words mean that the partition's limit holds.
        time: given(limit).filter(|limit| limit == "UNLIMITED" || limit.contains(':')),
        ..JobFlags::default()
    };
    Some(Queued { id: id.into(), state: state.into(), user: user.parse().ok()?, reason: reason.into(), request })
}

/// The controller writes sizes such as `1500M` and `62.50G`, whatever squeue is told.
fn mebibytes(size: &str) -> Option<u64> {
    let (number, unit) = size.split_at(size.find(char::is_alphabetic).unwrap_or(size.len()));
    let steps = "MGTP".find(unit)?;
    Some((number.parse::<f64>().ok()? * 1_024_f64.powi(steps as i32)).ceil() as u64)
}
