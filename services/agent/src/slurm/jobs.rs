//! What `squeue` and `sacct` say of jobs.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::ControlFlow,
    time::Duration,
};

use anyhow::Context;
use hourbook_slurm::{Options, Row, read_dump};
use hourbook_types::{Instant, JobId, RunRecord, Zone};

use super::{Counted, Slurm, now, rights::Reading, table, time_limit};

/// No free text, since a job's name can forge a whole row.
const SACCT_COLUMNS: &str = "Cluster,JobID,JobIDRaw,User,Account,Partition,QOS,State,Submit,Start,End,ElapsedRaw,\
                             TimelimitRaw,NNodes,AllocCPUS,NodeList,AllocTRES";
/// What jobs really used, which sacct knows only with their steps.
const MEASURED_COLUMNS: &str = "TotalCPU,MaxRSS,NTasks";
/// squeue's names, with sacct's for the same.
const QUEUE_COLUMNS: [(&str, &str); 13] = [
    ("JobID", "JobIDRaw"),
    ("JobArrayID", "JobID"),
    ("UserName", "User"),
    ("Account", "Account"),
    ("Partition", "Partition"),
    ("QOS", "QOS"),
    ("State", "State"),
    ("SubmitTime", "Submit"),
    ("StartTime", "Start"),
    ("EndTime", "End"),
    ("TimeLimit", "Timelimit"),
    ("NodeList", "NodeList"),
    ("tres-alloc", "AllocTRES"),
];
const ENDED_STATES: &str = "BOOT_FAIL,CANCELLED,COMPLETED,DEADLINE,FAILED,NODE_FAIL,OUT_OF_MEMORY,PREEMPTED,TIMEOUT";
/// squeue's filter leaves a job out of RUNNING while it has a flag, as when its processes were sent SIGSTOP.
const RUNNING_STATES: &str = "RUNNING,SUSPENDED,STOPPED,SIGNALING";
const BACKLOG_LOOKS: u32 = 5;
const BACKLOG_PAUSE: Duration = Duration::from_millis(400);

/// What squeue's reasons say of a job that would not start even with credit.
const NOT_ELIGIBLE: [&str; 5] = ["JobHeld", "Dependency", "BeginTime", "JobArrayTaskLimit", "Invalid"];

const LACKS_CREDIT: [&str; 2] = ["AssocGrpBillingMinutes", "AssocGrpGRESMinutes"];
/// Those of a job that starts as soon as there are nodes for it.
const IS_NEXT: [&str; 3] = ["None", "Priority", "Resources"];
/// From then on, squeue's OverSubscribe is NO for an ordinary job too.
const RELEASE_WITH_EXCLUSIVE_COLUMN: (u8, u8) = (26, 5);

/// A job that waits to start.
#[derive(Debug, Clone)]
pub struct Pending {
    pub account: String,
    pub user: String,
    pub partition: String,
    pub qos: String,
    pub submit: Instant,
    /// Of its whole time limit, at the plain rate.
    pub billing_minutes: u64,
    pub gpu_minutes: u64,
    pub lacks_credit: bool,
    /// Whether only credit or free nodes keep it from starting.
    pub is_due: bool,
    pub wants_whole_nodes: bool,
    /// As if it had started with what it asks for; `None` if that cannot be read.
    pub run: Option<RunRecord>,
}

impl Slurm {
    /// Oldest first. An array counts as its next task.
    pub fn pending(&self) -> anyhow::Result<Vec<Pending>> {
        let has_column = self.configuration.release() >= Some(RELEASE_WITH_EXCLUSIVE_COLUMN);
        let (sharing, whole) = if has_column { ("Exclusive", "NODE") } else { ("OverSubscribe", "NO") };
        let columns = [
            "JobID",
            "Account",
            "UserName",
            "Partition",
            "QOS",
            "SubmitTime",
            "TimeLimit",
            "tres-alloc",
            sharing,
            "Reason",
        ];
        let mut rows = self.queue_table("--states=PENDING", columns)?;
        rows.retain(|[.., reason]| !NOT_ELIGIBLE.iter().any(|word| reason.starts_with(word)));
        let mut runs = self.as_if_started(&rows)?;
        let job = |(place, [_, account, user, partition, qos, submit, limit, resources, sharing, reason]): (
            u32,
            [String; 10],
        )| {
            let limit = u64::from(time_limit(&limit)?);
            let minutes = |counted: Counted| {
                let count = table::resource(&resources, counted.tres()).and_then(|count| count.parse::<u64>().ok());
                count.unwrap_or(0).saturating_mul(limit)
            };
            Some(Pending {
                account,
                user,
                partition,
                qos,
                submit: Instant::from_epoch_seconds(submit.parse().ok()?)?,
                billing_minutes: minutes(Counted::Billing),
                gpu_minutes: minutes(Counted::Gpus),
                lacks_credit: LACKS_CREDIT.contains(&reason.as_str()),
                is_due: LACKS_CREDIT.iter().chain(&IS_NEXT).any(|word| *word == reason),
                wants_whole_nodes: sharing == whole,
                run: runs.remove(&place),
            })
        };
        let mut jobs = Vec::from_iter((1..).zip(rows).filter_map(job));
        jobs.sort_by_key(|job| job.submit);
        Ok(jobs)
    }

    /// By each row's place from 1, since the tasks of an array share an id until they start.
    fn as_if_started(&self, rows: &[[String; 10]]) -> anyhow::Result<BTreeMap<u32, RunRecord>> {
        let mut lines = "JobIDRaw|Account|User|Partition|QOS|State|Submit|Start|End|Timelimit|AllocTRES\n".to_owned();
        for (place, [_, account, user, partition, qos, submit, limit, resources, ..]) in (1_u32..).zip(rows) {
            let times = format!("{submit}|{submit}|Unknown|{limit:0>5}");
            lines += &format!("{place}|{account}|{user}|{partition}|{qos}|RUNNING|{times}|{resources}\n");
        }
        let runs = self.reports("squeue", lines.replace("(null)", "").as_bytes())?;
        Ok(runs.into_iter().filter_map(|run| Some((run.job?, run))).collect())
    }

    /// Jobs whose start is final. That of one whose nodes are still powering up will move.
    pub fn running(&self) -> anyhow::Result<Vec<RunRecord>> {
        self.queue(RUNNING_STATES, |state| is_among(RUNNING_STATES, state))
    }

    /// Every job that the controller has started and not yet forgotten. The ends are too rough to book.
    pub fn started(&self) -> anyhow::Result<Vec<RunRecord>> {
        let jobs =
            self.queue(&format!("{RUNNING_STATES},CONFIGURING,COMPLETING,STAGE_OUT,{ENDED_STATES}"), |_| true)?;
        // While a requeued job is cleaned up, it has the next run's submit time and the last one's start.
        Ok(jobs.into_iter().filter(|job| job.submit <= job.start).collect())
    }

    fn queue(&self, states: &str, is_wanted: fn(&str) -> bool) -> anyhow::Result<Vec<RunRecord>> {
        let rows = self.queue_table(&format!("--states={states}"), QUEUE_COLUMNS.map(|(name, _)| name))?;
        let rows = rows.into_iter().filter(|row| is_wanted(&row[6])).map(|mut row| {
            // squeue writes five minutes as 5:00, and sacct as 05:00.
            row[10] = format!("{:0>5}", row[10]);
            row.join("|")
        });
        let header = QUEUE_COLUMNS.map(|(_, name)| name).join("|");
        let lines: String = [header].into_iter().chain(rows).map(|line| line.replace("(null)", "") + "\n").collect();
        let (mut jobs, seen_at) = (self.reports("squeue", lines.as_bytes())?, now());
        jobs.iter_mut().filter(|job| job.end.is_none()).for_each(|job| job.seen_at = Some(seen_at));
        Ok(jobs)
    }

    fn queue_table<const N: usize>(&self, filter: &str, columns: [&str; N]) -> anyhow::Result<Vec<[String; N]>> {
        self.check_sees(Reading::Queue)?;
        let format = format!("--Format={}:", columns.join(":|,"));
        table::rows("squeue", &self.commands.text("squeue", &["--all", "--local", filter, &format])?, "JobID")
    }

    /// The accounts and users that have a job running or waiting.
    pub fn busy_members(&self) -> anyhow::Result<BTreeSet<(String, String)>> {
        // A waiting job can be in several states besides PENDING, and an older squeue refuses the names of newer ones.
        let rows = self.queue_table("--states=all", ["JobID", "State", "Account", "UserName"])?;
        let unfinished = rows.into_iter().filter(|[_, state, ..]| !is_among(ENDED_STATES, state));
        Ok(unfinished.map(|[_, _, account, user]| (account, user)).collect())
    }

    /// sacct's rows for the jobs that waited or ran at any moment of this time.
    pub fn accounted_within(&self, from: Instant, to: Instant) -> anyhow::Result<Vec<u8>> {
        let window = ["--starttime", &in_utc(from), "--endtime", &in_utc(to)];
        // Millions of steps can be too many to list, and charges must not wait for them.
        self.sacct_with(&format!("{SACCT_COLUMNS},{MEASURED_COLUMNS}"), &window).or_else(|cause| {
            let rows = self.sacct(&window)?;
            tracing::warn!(
                cause = format!("{cause:#}"),
                "sacct cannot list steps, so these jobs' efficiency is unknown"
            );
            Ok(rows)
        })
    }

    /// sacct's rows for these jobs, whenever they ran.
    pub fn accounted_jobs(&self, jobs: &[JobId]) -> anyhow::Result<Vec<u8>> {
        self.sacct(&["--jobs", &jobs.iter().map(JobId::to_string).collect::<Vec<_>>().join(",")])
    }

    pub fn ended_since(&self, from: Instant) -> anyhow::Result<Vec<RunRecord>> {
        let states = format!("--state={ENDED_STATES},REQUEUED,RESIZING");
        let rows = self.sacct(&[&states, "--starttime", &in_utc(from), "--endtime", &in_utc(now().plus_seconds(1))])?;
        self.reports("sacct", &rows)
    }

    /// Without steps.
    fn sacct(&self, filter: &[&str]) -> anyhow::Result<Vec<u8>> {
        self.sacct_with(SACCT_COLUMNS, &[&["--allocations"], filter].concat())
    }

    fn sacct_with(&self, columns: &str, filter: &[&str]) -> anyhow::Result<Vec<u8>> {
        self.check_sees(Reading::PastJobs)?;
        let whole = ["--allusers", "--duplicates", "--parsable2", "--noconvert"];
        let which = ["--clusters", self.cluster.as_str(), "--format", columns];
        let rows = self.commands.run("sacct", &[&whole[..], &which, filter].concat())?;
        table::body("sacct", &String::from_utf8_lossy(&rows), "Cluster")?;
        Ok(rows)
    }

    /// A row that cannot be read is left to the sweep, which hands it to the ledger to keep.
    fn reports(&self, program: &str, rows: &[u8]) -> anyhow::Result<Vec<RunRecord>> {
        let cluster = Some(self.cluster.clone());
        let options = Options { zone: Zone::default(), cluster, columns: None, delimiter: None, now: now() };
        let mut reports = Vec::new();
        let read = read_dump(rows, &options, |_, row| {
            match row {
                Row::Report(report) => reports.push(report),
                Row::Rejected(rejected) => tracing::debug!(program, cause = rejected.cause, "passed over a row"),
                Row::NotARun => {}
            }
            ControlFlow::Continue(())
        });
        read.with_context(|| format!("cannot read the output of {program}"))?;
        Ok(reports)
    }

    /// Whether slurmdbd has every record that the controller has made so far.
    pub fn is_accounting_current(&self) -> anyhow::Result<bool> {
        for _ in 0..BACKLOG_LOOKS {
            let diagnosis = self.commands.text("sdiag", &[])?;
            let backlog = diagnosis.lines().find_map(|line| line.strip_prefix("DBD Agent queue size:"));
            if backlog.context("sdiag did not give the DBD agent's queue size; try it by hand")?.trim() == "0" {
                return Ok(true);
            }
            std::thread::sleep(BACKLOG_PAUSE);
        }
        Ok(false)
    }
}

fn is_among(states: &str, state: &str) -> bool {
    states.split(',').any(|listed| listed == state)
}

/// Commands run in UTC, where no hour comes twice.
fn in_utc(instant: Instant) -> String {
    instant.timestamp().strftime("%Y-%m-%dT%H:%M:%S").to_string()
}
