//! The rules that all feeds share: what counts as a run, and whether it has ended.

use std::{borrow::Cow, str::FromStr};

use hourbook_types::{Feed, Instant, JobId, Label, ParseError, RunRecord, Text};

use crate::{fault::Fault, hostlist, time::Times, tres::Tres};

/// A job with a start time, as one feed has it. Text that the feed did not give is empty.
pub(crate) struct Record<'a> {
    pub feed: Feed,
    pub cluster: &'a str,
    pub job: Option<u32>,
    pub shown: Option<JobId>,
    pub times: Times,
    pub elapsed_seconds: Option<u64>,
    pub suspended_seconds: u64,
    pub limit_seconds: Option<u64>,
    /// A state and its flags, with commas between them.
    pub state: &'a str,
    pub account: &'a str,
    pub user: &'a str,
    pub partition: &'a str,
    pub qos: &'a str,
    pub tres: Option<Tres>,
    /// Counts only where `tres` is silent, as does `nodes`.
    pub cpus: Option<u64>,
    pub nodes: Option<u64>,
    pub node_list: &'a str,
}

impl Record<'_> {
    /// None if the job never ran.
    pub fn report(self, cluster: Option<&Label>, now: Instant) -> Result<Option<RunRecord>, Fault> {
        let state = state_word(self.state, self.times.end.is_some());
        if self.never_ran(&state) {
            return Ok(None);
        }
        let end = self.end(&state)?;
        let elapsed_seconds = match end {
            Some(_) if self.feed == Feed::Message && state == "RESIZING" => 0,
            Some(end) => self.elapsed_seconds.unwrap_or_else(|| {
                u64::try_from(end - self.times.start).unwrap_or(0).saturating_sub(self.suspended_seconds)
            }),
            None => 0,
        };
        let state = if state == "PENDING" { "REQUEUED" } else { &state };
        let node_list = if is_unassigned(self.node_list) { "" } else { self.node_list };
        // A list without CPUs is not a whole allocation, so its silence on GPUs proves nothing.
        let gpus = self.tres.as_ref().filter(|tres| tres.cpus.is_some() || tres.gpus() > 0).map(Tres::gpus);
        let tres = self.tres.unwrap_or_default();
        // A run of no time costs nothing, whatever it had.
        let is_empty = end == Some(self.times.start) && elapsed_seconds == 0;
        let cpus = tres.cpus.or(self.cpus.filter(|cpus| *cpus > 0)).or(is_empty.then_some(0));
        let ran_for = self.elapsed_seconds.filter(|seconds| end.is_none() && *seconds > 0).map(capped);
        let nodes = tres.nodes.or(self.nodes.filter(|nodes| *nodes > 0)).or_else(|| hostlist::count(node_list));
        let report = RunRecord {
            feed: self.feed,
            cluster: name("the cluster", self.cluster)?.or_else(|| cluster.cloned()).ok_or(Fault::NoCluster)?,
            job: self.job,
            shown: self.shown,
            submit: self.times.submit,
            other_submit: self.times.other_submit,
            start: self.times.start,
            end,
            elapsed_seconds: capped(elapsed_seconds),
            limit_seconds: self.limit_seconds.and_then(limit),
            state: if end.is_some() { name("the state", state)? } else { None },
            account: name("the account", self.account)?,
            user: name("the user", self.user)?,
            partition: name("the partition", self.partition)?,
            qos: name("the QOS", self.qos)?,
            cpus: capped(cpus.ok_or_else(|| Fault::missing("count of allocated CPUs"))?),
            nodes: nodes.map(capped),
            gpus: gpus.map(capped),
            gpu_types: tres.gpu_types,
            memory_mib: tres.memory_mib,
            billing: tres.billing,
            node_list: if node_list.is_empty() { None } else { node_list.parse::<Text>().ok() },
            seen_at: ran_for.map(|seconds| self.times.start.plus_seconds(seconds.into()).min(now)),
            tres: tres.others,
            earlier_seconds: None,
            cpu_used: None,
            mib_used: None,
        };
        report.check(now).map_err(Fault::new)?;
        Ok(Some(report))
    }

    /// Slurm gives a job that was cancelled in the queue a start equal to its end, and old releases even its CPUs.
    fn never_ran(&self, state: &str) -> bool {
        let took_no_time = self.times.end.is_none_or(|end| end == self.times.start) || self.elapsed_seconds == Some(0);
        let has_no_cpus = self.tres.is_none() && self.cpus.unwrap_or(0) == 0;
        if state == "PENDING" && (self.times.end.is_none() || has_no_cpus) {
            true
        } else if is_unassigned(self.node_list) {
            took_no_time || has_no_cpus
        } else {
            let waited = matches!(state, "CANCELLED" | "PENDING" | "DEADLINE");
            took_no_time && self.node_list.is_empty() && (has_no_cpus || (waited && self.tres.is_none()))
        }
    }

    fn end(&self, state: &str) -> Result<Option<Instant>, Fault> {
        match (state, self.times.end) {
            // `sacct -T` gives these the end of its window.
            ("RUNNING" | "SUSPENDED" | "CONFIGURING" | "STOPPED" | "SIGNALING", _) => Ok(None),
            (_, Some(end)) => Ok(Some(end)),
            ("" | "COMPLETING" | "STAGE_OUT", None) => Ok(None),
            (_, None) => Err(Fault::missing("end time, though its state says that it ended")),
        }
    }
}

pub(crate) fn is_unassigned(node_list: &str) -> bool {
    ["None assigned", "(null)"].iter().any(|word| node_list.eq_ignore_ascii_case(word))
}

/// The one word that sacct's text would show, or `PENDING`, which for a run that ended means requeued.
fn state_word(state: &str, has_end: bool) -> Cow<'_, str> {
    let length = state.bytes().position(|byte| !byte.is_ascii_alphanumeric() && byte != b'_').unwrap_or(state.len());
    let (word, rest) = state.split_at(length);
    if word.bytes().any(|byte| byte.is_ascii_lowercase()) {
        return state_word(&state.to_ascii_uppercase(), has_end).into_owned().into();
    }
    if has_end && (rest.contains("RESIZING") || word.starts_with("REQUEUE") || rest.contains("REQUEUE")) {
        return if state.contains("RESIZING") { "RESIZING" } else { "REQUEUED" }.into();
    }
    word.into()
}

fn name<T: FromStr<Err = ParseError>>(field: &str, text: &str) -> Result<Option<T>, Fault> {
    if text.is_empty() {
        return Ok(None);
    }
    text.parse().map(Some).map_err(|error| Fault::new(format!("{field} {error}")))
}

/// The cap is far past what `Report::check` allows, so a capped figure is rejected there.
fn capped(number: u64) -> u32 {
    number.try_into().unwrap_or(u32::MAX)
}

/// 0, `NO_VAL` and `INFINITE` all mean that there is none.
fn limit(seconds: u64) -> Option<u32> {
    u32::try_from(seconds).ok().filter(|seconds| (1..u32::MAX - 1).contains(seconds))
}
