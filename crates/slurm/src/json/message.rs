//! The start and end messages of `jobcomp/kafka`, from Slurm 23.02, those of `jobcomp/elasticsearch`, and the agent's.

use hourbook_types::{Feed, Instant, Label, RunRecord};
use jiff::tz::TimeZone;
use serde::Deserialize;

use super::scalar::{Scalar, shown_id};
use crate::{
    KEPT_BYTES, MAX_ROW_BYTES, Row,
    fault::Fault,
    input::lossy,
    record::{Record, is_unassigned},
    time::{self, Times},
    tres::Tres,
};

/// Twice what every field at its longest comes to, escaped. Its GPU types would otherwise be unbounded until checked.
const MAX_EVENT_BYTES: usize = 128 << 10;

/// Reads one payload. `cluster` is used if it names none.
pub fn read_message(payload: &[u8], cluster: Option<&Label>, now: Instant) -> Row {
    if payload.len() > MAX_ROW_BYTES {
        return Row::rejected(Fault::too_long(), &payload[..KEPT_BYTES]);
    }
    let text = lossy(payload);
    // Up to 23.11.6, a payload ends in the NUL of its C string.
    let text = text.trim_matches(|c: char| c.is_ascii_whitespace() || matches!(c, '\0' | '\u{feff}'));
    if text.is_empty() {
        return Row::NotARun;
    }
    let read = |message: Message| match (&message.jobid, &message.feed) {
        (Scalar::Absent, Scalar::Text(_)) => agent_event(text, now),
        _ => message.report(cluster, now),
    };
    match super::parse(text).and_then(read) {
        Ok(report) => report.map_or(Row::NotARun, Row::Report),
        Err(fault) => Row::rejected(fault, payload),
    }
}

fn agent_event(text: &str, now: Instant) -> Result<Option<RunRecord>, Fault> {
    if text.len() > MAX_EVENT_BYTES {
        return Err(Fault::new("it is an event of the agent's of over 128 KiB; import the job again from sacct"));
    }
    let report: RunRecord = super::parse(text)?;
    report.check(now).map_err(Fault::new)?;
    Ok(Some(report))
}

/// The script, the paths and the job's name are skipped, never copied.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Message<'a> {
    /// Only the agent's events have it.
    feed: Scalar<'a>,
    jobid: Scalar<'a>,
    array_job_id: Scalar<'a>,
    array_task_id: Scalar<'a>,
    het_job_id: Scalar<'a>,
    het_job_offset: Scalar<'a>,
    cluster: Scalar<'a>,
    account: Scalar<'a>,
    username: Scalar<'a>,
    partition: Scalar<'a>,
    qos: Scalar<'a>,
    state: Scalar<'a>,
    #[serde(rename = "@submit")]
    submit: Scalar<'a>,
    #[serde(rename = "@start")]
    start: Scalar<'a>,
    #[serde(rename = "@end")]
    end: Scalar<'a>,
    elapsed: Scalar<'a>,
    time_limit: Scalar<'a>,
    tres_alloc: Scalar<'a>,
    /// Slurm's own name for the same.
    tres_fmt_alloc_str: Scalar<'a>,
    total_cpus: Scalar<'a>,
    total_nodes: Scalar<'a>,
    nodes: Scalar<'a>,
}

impl Message<'_> {
    fn report(&self, cluster: Option<&Label>, now: Instant) -> Result<Option<RunRecord>, Fault> {
        let job = self.jobid.id("jobid")?.ok_or_else(|| Fault::missing("jobid"))?;
        let submit = utc("@submit", &self.submit)?.ok_or_else(|| Fault::missing("@submit"))?;
        let named = [("tres_alloc", &self.tres_alloc), ("tres_fmt_alloc_str", &self.tres_fmt_alloc_str)];
        let tres = named.iter().find_map(|(field, list)| Tres::read(field, &list.text()).transpose()).transpose()?;
        // A job that never started has no TRES. One that has nodes ran, whatever else its message lacks.
        let nodes = self.nodes.text();
        if tres.is_none()
            && (nodes.is_empty() || is_unassigned(&nodes))
            && self.elapsed.whole("elapsed").unwrap_or(None).unwrap_or(0) == 0
        {
            return Ok(None);
        }
        let start = utc("@start", &self.start)?.ok_or_else(|| Fault::missing("@start"))?;
        let state = self.state.text();
        // No field gives the kind of event.
        let is_start = state.is_empty() && matches!(self.elapsed, Scalar::Absent);
        let end = if is_start { None } else { utc("@end", &self.end)? };
        if end.is_none() && !is_start && matches!(&*state, "" | "PENDING") {
            return Err(Fault::missing("@end, though it is an end message"));
        }
        let record = Record {
            feed: Feed::Message,
            cluster: &self.cluster.text(),
            job: Some(job),
            shown: shown_id([&self.array_job_id, &self.array_task_id], [&self.het_job_id, &self.het_job_offset])?,
            times: Times::exact(submit, start, end),
            elapsed_seconds: if state == "RESIZING" { None } else { self.elapsed.whole("elapsed")? },
            suspended_seconds: 0,
            limit_seconds: self.time_limit.whole("time_limit").unwrap_or(None),
            state: &state,
            account: &self.account.text(),
            user: &self.username.text(),
            partition: &self.partition.text(),
            qos: &self.qos.text(),
            tres,
            cpus: self.total_cpus.whole("total_cpus")?,
            nodes: self.total_nodes.whole("total_nodes")?,
            node_list: &nodes,
        };
        record.report(cluster, now)
    }
}

/// A message's times are UTC, though nothing marks them so.
fn utc(field: &str, value: &Scalar) -> Result<Option<Instant>, Fault> {
    Ok(time::read(field, &value.text(), &TimeZone::UTC)?.map(|readings| readings.earlier))
}
