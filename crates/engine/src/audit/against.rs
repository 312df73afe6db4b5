//! Holds a journal's runs against Slurm's own record of them. A journal can be sound and still not be true.

use std::collections::BTreeMap;

use hourbook_rules::{
    Entry, State,
    runs::{
        Run, Status,
        pricing::{Priced, type_gpus, value_under},
    },
};
use hourbook_types::{Instant, JobId, Label, RunKey, RunRecord, Zone, policy::Rate};
use serde::Serialize;

use crate::{Error, decider::Decider};

/// More are counted, and not listed.
const MAX_LISTED: usize = 1_000;

/// The runs that count as usage, by cluster. Their facts stay in the index, which may spill to disk.
#[derive(Default)]
pub(super) struct Standing {
    runs: BTreeMap<Label, BTreeMap<RunKey, Extent>>,
    last_recorded: Option<Instant>,
}

struct Extent {
    seq: u64,
    start: Instant,
    end: Instant,
    is_in_dump: bool,
}

impl Standing {
    pub fn follow(&mut self, entry: &Entry) {
        self.last_recorded = self.last_recorded.max(Some(entry.recorded_at));
        let Some((cluster, _)) = entry.facts.outline().run else { return };
        let runs = self.runs.entry(cluster.clone()).or_default();
        entry.mends().iter().for_each(|mend| _ = runs.remove(&mend.run));
        for (run, _) in entry.runs().filter(|(_, booked)| booked.status.counts_as_usage()) {
            let (start, end) = (run.start, run.end.unwrap_or(run.start));
            runs.insert(run.key(), Extent { seq: entry.seq, start, end, is_in_dump: false });
        }
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Findings {
    /// Rows of runs that had ended.
    pub compared: u64,
    pub left_out: u64,
    pub invented: u64,
    pub altered: u64,
    /// Rows that the journal lacks and could not have: they ended after its last entry.
    pub later: u64,
    /// Runs in the journal that lie outside the dump's clusters and time.
    pub outside: u64,
    pub items: Vec<Finding>,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    /// `left_out`, `invented` or `altered`.
    pub finding: &'static str,
    pub cluster: Label,
    pub job: JobId,
    pub submit: Instant,
    pub entry: Option<u64>,
    pub detail: String,
}

impl Findings {
    pub fn is_clean(&self) -> bool {
        self.items.is_empty()
    }

    fn list(&mut self, finding: &'static str, cluster: &Label, run: RunKey, entry: Option<u64>, detail: String) {
        if self.items.len() < MAX_LISTED {
            self.items.push(Finding {
                finding,
                cluster: cluster.clone(),
                job: run.job,
                submit: run.submit,
                entry,
                detail,
            });
        }
    }
}

/// What a cluster's rows show of the window that sacct was asked for. It lists every job that was there at any moment
/// of it, so one long job says nothing of the short ones beside it.
#[derive(Clone, Copy)]
struct Window {
    first_end: Option<Instant>,
    last_submit: Instant,
    last_start: Instant,
}

pub struct Comparison {
    decider: Decider,
    standing: Standing,
    windows: BTreeMap<Label, Window>,
    findings: Findings,
}

impl Comparison {
    pub(super) fn new(decider: Decider, standing: Standing) -> Self {
        Self { decider, standing, windows: BTreeMap::new(), findings: Findings::default() }
    }

    /// The ledger's.
    pub fn zone(&self) -> &Zone {
        &self.decider.state.calendar.zone
    }

    /// Takes one row of a dump whose local times were in `zone`.
    pub fn take(&mut self, row: &RunRecord, zone: &Zone) -> Result<(), Error> {
        let alone = Window { first_end: row.end, last_submit: row.submit, last_start: row.start };
        let window = self.windows.entry(row.cluster.clone()).or_insert(alone);
        window.first_end = window.first_end.into_iter().chain(row.end).min();
        (window.last_submit, window.last_start) =
            (window.last_submit.max(row.submit), window.last_start.max(row.start));

        let (Decider { state, history, store, .. }, keys) = (&mut self.decider, Vec::from_iter(row.keys()));
        let job = history.runs.recall(store, &row.cluster, &keys, false)?;
        let alike = job.runs.iter().filter(|run| run.facts.keys().any(|key| keys.contains(&key)));
        // In the hour that repeats, a row may fit two runs.
        let run = alike.min_by_key(|run| (differences(row, &run.facts, zone).len(), run.facts.submit != row.submit));
        let extent = run.and_then(|run| self.standing.runs.get_mut(&row.cluster)?.get_mut(&run.facts.key()));
        let is_usage = extent.map(|extent| extent.is_in_dump = true).is_some();
        let Some(end) = row.end else { return Ok(()) };

        let (findings, entry) = (&mut self.findings, run.map(|run| run.booked.seq));
        findings.compared += 1;
        match run {
            Some(run) if is_usage => {
                // A move is in the auditor's report. The dump must agree with what was reported before it.
                let mut facts = run.facts.clone();
                if run.booked.is_moved && job.reports.iter().any(|report| report.account == row.account) {
                    facts.account.clone_from(&row.account);
                }
                let mut differences = differences(row, &facts, zone);
                differences.extend(other_price(state, row, run).filter(|_| differences.is_empty()));
                if !differences.is_empty() {
                    findings.altered += 1;
                    findings.list("altered", &row.cluster, row.key(), entry, differences.join("; "));
                }
            }
            _ if Some(end) > self.standing.last_recorded => findings.later += 1,
            _ => {
                let found = run.map_or("lacks it".into(), |run| format!("has it as {}", run.booked.status));
                findings.left_out += 1;
                findings.list(
                    "left_out",
                    &row.cluster,
                    row.key(),
                    entry,
                    format!("it ended at {end}, and the journal {found}"),
                );
            }
        }
        Ok(())
    }

    /// `from` and `to` are sacct's window, where it is known. Nothing, if no row was taken.
    pub fn finish(mut self, from: Option<Instant>, to: Option<Instant>) -> Option<Findings> {
        for (cluster, runs) in &self.standing.runs {
            for (key, run) in runs.iter().filter(|(_, run)| !run.is_in_dump) {
                let is_within = self.windows.get(cluster).is_some_and(|window| {
                    let began_in_time = key.submit <= window.last_submit && run.start <= window.last_start;
                    from.or(window.first_end).is_some_and(|from| from <= run.end)
                        && to.map_or(began_in_time, |to| run.start < to)
                });
                if is_within {
                    let detail = format!("the journal has it from {} to {}, and the dump lacks it", run.start, run.end);
                    self.findings.invented += 1;
                    self.findings.list("invented", cluster, *key, Some(run.seq), detail);
                } else {
                    self.findings.outside += 1;
                }
            }
        }
        (!self.windows.is_empty()).then_some(self.findings)
    }
}

/// Feeds spell states, partitions and node lists differently, so those count only where they change the price.
fn other_price(state: &State, row: &RunRecord, run: &Run) -> Option<String> {
    let versions = state.policies.versions();
    let version = versions.iter().find(|version| version.seq == run.booked.policy);
    let policy = version.map_or_else(|| state.policies.on(run.booked.day), |version| &version.policy);
    let mut dumped = run.clone();
    let facts = &mut dumped.facts;
    facts.state = row.state.clone().or(facts.state.take());
    facts.partition = row.partition.clone().or(facts.partition.take());
    // Version 1 kept no other TRES, so they too count only where they change the price.
    let has_other_tres = row.gpus.is_some() && row.tres != facts.tres;
    let what = if has_other_tres && policy.rates.iter().flat_map(Rate::weights).any(|it| !it.tres.is_empty()) {
        "TRES"
    } else {
        "nodes"
    };
    if has_other_tres {
        facts.tres.clone_from(&row.tres);
    }
    let mut typed = row.clone();
    type_gpus(policy, &mut typed);
    // Where the dump's nodes are of no known type, the run's own must not be either.
    let is_typed_by_nodes = || {
        let mut bare = RunRecord { gpu_types: BTreeMap::new(), ..run.facts.clone() };
        type_gpus(policy, &mut bare);
        bare.gpu_types == run.facts.gpu_types
    };
    if row.node_list.is_some() && (!typed.gpu_types.is_empty() || is_typed_by_nodes()) {
        (facts.node_list, facts.gpu_types) = (typed.node_list, typed.gpu_types);
    }
    let [dumped, booked] = [&dumped, run].map(|run| match value_under(policy, run) {
        (Status::Charged, Priced { amount, unit }) => format!("{amount} {unit}"),
        (status, _) => status.to_string(),
    });
    (dumped != booked).then(|| format!("by its state, partition and {what} it should be {dumped}, and is {booked}"))
}

/// Of what prices a run and says who pays. A field that the dump does not give cannot differ.
fn differences(row: &RunRecord, run: &RunRecord, zone: &Zone) -> Vec<String> {
    fn differ<T: PartialEq + ToString>(field: &str, dumped: Option<T>, booked: Option<T>) -> Option<String> {
        let dumped = dumped.filter(|dumped| Some(dumped) != booked.as_ref())?.to_string();
        let booked = booked.map_or("missing".into(), |booked| booked.to_string());
        Some(format!("{field} should be {dumped}, and is {booked}"))
    }
    // A local time may stand for either pass of the hour that repeats.
    let time = |field, dumped: Option<Instant>, booked: Option<Instant>| {
        let local = |instant: Option<Instant>| instant.map(|instant| zone.rules().to_datetime(instant.timestamp()));
        differ(field, dumped, booked).filter(|_| local(dumped) != local(booked))
    };
    let requested = run.partition.iter().flat_map(|list| list.as_str().split(','));
    let was_requested =
        requested.into_iter().any(|name| row.partition.as_ref().is_some_and(|ran| ran.as_str() == name));
    let gpu_types = |run: &RunRecord| (!run.gpu_types.is_empty()).then(|| serde_json::json!(run.gpu_types));
    // Some releases give a later part of a resized job the whole job's start and elapsed time.
    let (start, elapsed_seconds) = match row.end.filter(|_| row.submit > row.start) {
        Some(end) => (row.submit.min(end), (end - row.submit).clamp(0, row.elapsed_seconds.into())),
        None => (row.start, row.elapsed_seconds.into()),
    };
    let found = [
        differ("account", row.account.as_ref(), run.account.as_ref()),
        differ("user", login(row).as_ref(), login(run).as_ref()),
        differ("partition", row.partition.as_ref(), run.partition.as_ref()).filter(|_| !was_requested),
        differ("qos", row.qos.as_ref(), run.qos.as_ref()),
        time("start", Some(start), Some(run.start)),
        time("end", row.end, run.end),
        differ("elapsed_seconds", Some(elapsed_seconds), Some(run.elapsed_seconds.into())),
        differ("cpus", Some(row.cpus), Some(run.cpus)),
        differ("nodes", row.nodes, run.nodes),
        differ("gpus", row.gpus, Some(run.gpu_count())),
        differ("gpu_types", gpu_types(row), gpu_types(run)),
        differ("memory_mib", row.memory_mib, run.memory_mib),
        differ("billing", row.billing, run.billing),
    ];
    found.into_iter().flatten().collect()
}

/// Slurm's database lower-cases a login, and its messages do not.
fn login(run: &RunRecord) -> Option<String> {
    run.user.as_ref().map(|user| user.as_str().to_ascii_lowercase())
}
