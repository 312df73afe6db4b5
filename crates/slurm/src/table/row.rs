//! Reads the cells of one row.

use hourbook_types::{Feed, JobId, RunRecord, spelling::quoted};

use super::{
    column::Column::{self, *},
    layout::{Cells, Layout},
};
use crate::{
    Options,
    fault::Fault,
    hostlist, number,
    record::Record,
    time::{self, Times},
    tres::Tres,
};

/// None for a step, or a job that never ran.
pub(super) fn read(cells: &Cells, layout: &Layout, options: &Options) -> Result<Option<RunRecord>, Fault> {
    let Some((job, shown)) = ids(cells, layout)? else {
        return Ok(None);
    };
    let zone = options.zone.rules();
    let submit = time::read("Submit", cells[Submit], zone)?;
    let Some(start) = time::read("Start", cells[Start], zone)? else {
        let is_blanked = cells[Start].is_empty() && elapsed_seconds(cells)?.is_some_and(|seconds| seconds > 0);
        return if is_blanked { Err(Fault::missing("Start, though time elapsed")) } else { Ok(None) };
    };
    let submit = submit.ok_or_else(|| Fault::missing("Submit"))?;
    let end = time::read("End", cells[End], zone)?;
    let elapsed_seconds = elapsed_seconds(cells)?;
    let suspended_seconds = match cell("Suspended", cells[Suspended], number::duration_seconds, DURATION) {
        Err(fault) if elapsed_seconds.is_none() => return Err(fault),
        seconds => seconds.unwrap_or(None).unwrap_or(0),
    };
    let times = Times::choose(submit, start, end, elapsed_seconds.unwrap_or(0).saturating_add(suspended_seconds));
    refuse_zeroed_seconds(cells, &times, elapsed_seconds)?;
    let limit_minutes = number::whole(cells[TimelimitRaw]).and_then(|minutes| minutes.checked_mul(60));
    let record = Record {
        feed: Feed::Sacct,
        cluster: cells[Cluster],
        job,
        shown,
        times,
        elapsed_seconds,
        suspended_seconds,
        limit_seconds: limit_minutes.or_else(|| number::duration_seconds(cells[Timelimit])),
        state: cells[State],
        account: cells[Account],
        user: cells[User],
        partition: cells[Partition],
        qos: cells[Qos],
        tres: Tres::read("AllocTRES", cells[AllocTres])?,
        cpus: cell("AllocCPUS", cells[AllocCpus], number::count, "a count")?,
        nodes: nodes(cells)?,
        node_list: cells[NodeList],
    };
    record.report(options.cluster.as_ref(), options.now)
}

const DURATION: &str = "a duration such as 1-02:03:04";

fn cell(field: &str, text: &str, read: fn(&str) -> Option<u64>, expected: &str) -> Result<Option<u64>, Fault> {
    if text.is_empty() {
        return Ok(None);
    }
    read(text).map(Some).ok_or_else(|| Fault::invalid(field, text, expected))
}

fn elapsed_seconds(cells: &Cells) -> Result<Option<u64>, Fault> {
    match cell("ElapsedRaw", cells[ElapsedRaw], number::whole, "a count of seconds")? {
        None => cell("Elapsed", cells[Elapsed], number::duration_seconds, DURATION),
        seconds => Ok(seconds),
    }
}

/// A count such as `1.46K` is rounded, and the list of hosts is not.
fn nodes(cells: &Cells) -> Result<Option<u64>, Fault> {
    let exact = cells[NNodes].ends_with('K').then(|| hostlist::count(cells[NodeList])).flatten();
    Ok(exact.or(cell("NNodes", cells[NNodes], number::count, "a count")?))
}

/// The raw id and the shown one.
type Ids = (Option<u32>, Option<JobId>);

/// None for a step or for the waiting part of an array.
fn ids(cells: &Cells, layout: &Layout) -> Result<Option<Ids>, Fault> {
    let (mut raw, mut shown) = (None, None);
    for (field, text) in [("JobID", cells[Column::JobId]), ("JobIDRaw", cells[JobIdRaw])] {
        if text.is_empty() {
            continue;
        }
        match number::digits(text).and_then(|id| id.try_into().ok()) {
            Some(id) => raw = Some(id),
            None => match unusual_id(field, text, cells)? {
                Some(JobId::Raw(id)) => raw = Some(id),
                Some(id) => shown = Some(id),
                None => return Ok(None),
            },
        }
    }
    if raw.is_none() && shown.is_none() {
        return Err(Fault::missing("job id"));
    }
    // A step has its job's account and none of these.
    let is_bare = [User, Partition, Qos, Timelimit, TimelimitRaw].iter().all(|column| cells[*column].is_empty());
    if is_bare && !cells[Account].is_empty() && layout.has(User) && layout.has(Partition) {
        return Err(Fault::new(
            "it has no User or Partition, like a step whose id lost its .0 in a spreadsheet; \
             make the dump with sacct -X",
        ));
    }
    Ok(Some((raw, shown)))
}

fn unusual_id(field: &str, text: &str, cells: &Cells) -> Result<Option<JobId>, Fault> {
    let invalid = || Fault::invalid(field, text, "a job id such as 4401, 4400_7 or 4410+1");
    let rewritten = |how| Fault::Rewritten(format!("{field} {} is an id that a spreadsheet {how}", quoted(text)));
    // Steps have none, which tells `12.0` and `5.101` from numbers that a spreadsheet gave a point.
    let has_owner = !cells[User].is_empty() || !cells[Partition].is_empty();
    let id = match text.split_once(['.', '[']) {
        _ if number::has_exponent(text) => return Err(rewritten("rounded")),
        _ if has_owner && number::has_thousands_marks(text) => return Err(rewritten("split into thousands")),
        Some((job, "0")) if has_owner && has_pointed_numbers(cells) => job,
        Some((job, _)) if Column::JobId.admits(job) => return Ok(None),
        _ => text,
    };
    id.parse().map(Some).map_err(|_| invalid())
}

fn has_pointed_numbers(cells: &Cells) -> bool {
    [ElapsedRaw, AllocCpus, NNodes, TimelimitRaw].iter().any(|column| cells[*column].ends_with(".0"))
}

/// A spreadsheet that dropped the seconds may write them back as `:00`. Then more can elapse than lies between them.
fn refuse_zeroed_seconds(cells: &Cells, times: &Times, elapsed_seconds: Option<u64>) -> Result<(), Fault> {
    let span_seconds = times.end.and_then(|end| u64::try_from(end - times.start).ok());
    let excess = elapsed_seconds.zip(span_seconds).map(|(elapsed, span)| elapsed.saturating_sub(span));
    let is_zeroed = |column: &Column| cells[*column].ends_with(":00") && cells[*column].contains(' ');
    if matches!(excess, Some(1..60)) && [Submit, Start, End].iter().all(is_zeroed) {
        return Err(Fault::Rewritten(format!(
            "Start {} has lost its seconds, as in a spreadsheet",
            quoted(cells[Start])
        )));
    }
    Ok(())
}

/// Whether the last cell of a file without a final line end shows signs of being cut. None if it cannot show any.
pub(super) fn is_cut(cells: &Cells, last: Column, read: &Result<Option<RunRecord>, Fault>) -> Option<bool> {
    let text = cells[last];
    let report = match read {
        Ok(Some(report)) => report,
        Ok(None) => return Some(text.is_empty() && last == Start),
        // One time that has lost its end does not make the file a spreadsheet's.
        Err(Fault::Rewritten(_)) => return Some(last.is_time() && text.len() < cells[other_time(last)].len()),
        Err(_) => return Some(false),
    };
    match last {
        _ if text.starts_with('"') => Some(true),
        // sacct sorts the list, so that `node` comes after the GPUs.
        AllocTres => {
            let listed = nodes(cells).unwrap_or(None).or_else(|| hostlist::count(cells[NodeList]));
            let too_few = listed.zip(report.nodes).is_some_and(|(listed, nodes)| u64::from(nodes) * 2 < listed);
            Some(!text.contains("node=") || too_few)
        }
        Elapsed | ElapsedRaw => {
            let suspended = number::duration_seconds(cells[Suspended]).unwrap_or(0);
            let passed = u64::from(report.elapsed_seconds).saturating_add(suspended);
            Some(text.is_empty() || report.span_seconds().is_some_and(|span| passed < span.unsigned_abs()))
        }
        Submit | Start | End => {
            let is_shorter = text.len() < cells[other_time(last)].len();
            Some(is_shorter && (text.is_empty() || super::column::starts_with_digit(text)))
        }
        AllocCpus | NNodes | NodeList if report.gpus.is_some() => Some(false),
        Timelimit | TimelimitRaw | Suspended | TotalCpu | MaxRss | NTasks => Some(false),
        NodeList => Some(report.nodes.is_none()).filter(|is_cut| *is_cut),
        _ => text.is_empty().then_some(true),
    }
}

fn other_time(column: Column) -> Column {
    if column == Submit { Start } else { Submit }
}
