//! Lists of jobs, and one job with each charge explained.

use std::num::NonZeroU16;

use axum::{
    extract::Path,
    response::{IntoResponse, Redirect},
};
use hourbook_api::{self as api, Explanation, Options, Run, RunSelection, Step};
use hourbook_app::UseCase;
use hourbook_reports::usage::Filter;
use hourbook_rules::{Month, runs::Status};
use maud::{Markup, html};
use serde::Deserialize;

use super::{
    Filters, Heading, Pages, Shown, Trouble, Visitor,
    kit::{
        Column::{Figure, Prose, Text},
        Field, Table, Tone, account_link, alert, badge, card_with, cells, count, day, duration, empty, facts, link,
        message, or_dash, paging, path, su,
    },
};
use crate::in_path;

/// A search goes through this many days or through one month, however long the ledger is.
pub(super) const RECENT_DAYS: u16 = 31;
const MONTHS_OFFERED: usize = 36;
const ROWS: usize = 50;
const MAX_RUNS_EXPLAINED: usize = 10;

pub(super) fn pages() -> Pages {
    Pages::new().get("/jobs", api::ListRuns::AUDIENCE, list).get("/jobs/{job}", api::Explain::AUDIENCE, explain)
}

#[derive(Deserialize)]
struct Wanted {
    job: Option<String>,
    status: Option<Status>,
    month: Option<Month>,
    cursor: Option<String>,
}

pub(super) fn recent(status: Option<Status>) -> RunSelection {
    RunSelection { status, days: NonZeroU16::new(RECENT_DAYS), ..RunSelection::default() }
}

/// A name that is misspelt is said beside the form, where it can be mended.
async fn list(visitor: Visitor, Filters(wanted): Filters<Wanted>, filter: Result<Filters<Filter>, Trouble>) -> Shown {
    let Wanted { job, status, month, cursor } = wanted;
    if let Some(job) = job {
        return Ok(Redirect::to(&path(&["jobs", &job])).into_response());
    }
    let (from, to) = month.map(|month| (month.days().start, month.days().end)).unzip();
    let selection = if month.is_some() { RunSelection { days: None, ..recent(status) } } else { recent(status) };
    let runs = async {
        let Filter { account, user, cluster, .. } = filter?.0;
        let filter = Filter { account, user, cluster, from, to, ..Filter::default() };
        visitor.call_with(api::ListRuns { selection, filter }, Options::page(cursor, ROWS)).await
    };
    let found = match runs.await {
        Ok(runs) => html! {
            (table(&visitor, "Jobs", &runs.items).or(empty("No jobs match", "Try another month, or fewer filters.")))
            (paging(&visitor.uri, runs.next.as_deref()))
        },
        Err(trouble) if trouble.status.is_client_error() => trouble.alert(),
        Err(trouble) => return Err(trouble),
    };
    let earlier = |month: &Month| Some(Month::of(month.days().start.plus_days(-1)));
    let mut months: Vec<_> =
        std::iter::successors(Some(Month::of(visitor.offers.today)), earlier).take(MONTHS_OFFERED).collect();
    months.extend(month.filter(|month| !months.contains(month)));
    let months = months.into_iter().map(|month| (month.to_string(), month.in_words()));
    let fields = [
        Field::text("account", "Account"),
        Field::text("user", "User"),
        Field::select(
            "month",
            "Started in",
            [(String::new(), format!("Last {RECENT_DAYS} days"))].into_iter().chain(months),
        ),
        Field::select(
            "status",
            "Status",
            [("", "Any"), ("held", "Running"), ("charged", "Charged"), ("unpriced", "Unpriced")],
        ),
        Field::text("job", "Or one job's id"),
    ];
    let body = html! { section.card { (visitor.filter_form("/jobs").fields(fields).submit("Show")) (found) } };
    Ok(visitor
        .page(Heading::new("Jobs").under("Home", "/").lead("Open a job to see how its charge comes about."), body))
}

pub(super) fn table<'a>(visitor: &Visitor, label: &'a str, runs: &[Run]) -> Table<'a> {
    let are_running = runs.iter().all(|run| run.status == Status::Held);
    let held = if visitor.offers.units.is_empty() { "SU held" } else { "Held" };
    let columns = [
        Text("Job"),
        Figure(if are_running { held } else { visitor.credit_heading() }),
        Text("State"),
        Text("Account"),
        Text("User"),
        Text("Partition"),
        Text("Started"),
        Figure(if are_running { "Time limit" } else { "Ran for" }),
        Figure("Cores"),
        Figure("GPUs"),
    ];
    Table::new(label, &columns).rows(runs.iter().map(|run| {
        let seconds = if are_running { run.limit_seconds } else { run.end.map(|_| run.elapsed_seconds) };
        cells![
            html! { a href=(link(&["jobs", &run.job.to_string()], &[("cluster", &run.cluster)])) { (run.job) } },
            html! {
                @if run.status == Status::Held && !are_running { span.muted { "holds " } } (visitor.credit(run.charged + run.held, run.unit))
            },
            state(run),
            account_link(&run.account),
            or_dash(run.user.as_ref()),
            or_dash(run.partition.as_ref()),
            visitor.time(run.start),
            or_dash(seconds.map(|seconds| duration(seconds.into()))),
            count(run.cpus),
            or_dash(run.gpus.filter(|gpus| *gpus > 0)),
        ]
    }))
}

fn state(run: &Run) -> Markup {
    let ended = run.state.as_ref().map_or("ended".into(), |state| state.as_str().to_lowercase().replace('_', " "));
    match run.status {
        Status::Held => badge(Tone::Info, "running"),
        Status::Charged => badge(if ended == "completed" { Tone::Good } else { Tone::Plain }, ended),
        Status::Unpriced => badge(Tone::Warning, "unpriced"),
        Status::Waiting => badge(Tone::Plain, "being resized"),
        Status::Overdue => badge(Tone::Warning, "no end reported"),
    }
}

async fn explain(
    visitor: Visitor,
    Path(job): Path<String>,
    Filters(wanted): Filters<Wanted>,
    Filters(Filter { cluster, .. }): Filters<Filter>,
) -> Shown {
    let page = Options::page(wanted.cursor, MAX_RUNS_EXPLAINED);
    let runs = visitor.call_with(api::Explain { job: in_path(&job)?, cluster }, page).await?;
    let mut heading = Heading::new(format!("Job {job}")).under("Home", "/").under("Jobs", "/jobs");
    if runs.items.len() > 1 {
        heading =
            heading.lead("It ran more than once, or was resized. Each run is charged by itself, the latest first.");
    }
    let body = html! {
        @for (index, run) in runs.items.iter().enumerate() { (explained(&visitor, run, index + 1)) }
        (paging(&visitor.uri, runs.next.as_deref()))
    };
    Ok(visitor.page(heading, body))
}

fn explained(visitor: &Visitor, explanation: &Explanation, number: usize) -> Markup {
    let Explanation { run, memory_mib, tres, policy, arithmetic, refunded, history } = explanation;
    let title = match run.status {
        Status::Held => format!("Holding {} {} until it ends", su(run.held), run.unit.unwrap_or_default()),
        Status::Charged => format!("Charged {} {}", su(run.charged), run.unit.unwrap_or_default()),
        _ => "Not charged".into(),
    };
    let who_and_when = [
        ("Account", account_link(&run.account)),
        ("User", html! { (or_dash(run.user.as_ref())) }),
        ("Submitted", visitor.time(run.submit)),
        ("Started", visitor.time(run.start)),
        ("Ended", run.end.map_or(html! { "–" }, |end| visitor.time(end))),
        ("Ran for", html! { (or_dash(run.end.map(|_| duration(run.elapsed_seconds.into())))) }),
        ("Time limit", html! { (or_dash(run.limit_seconds.map(|seconds| duration(seconds.into())))) }),
        ("Counts on", day(run.day)),
    ];
    let others = tres.iter().map(|(name, held)| format!("{name} {}", or_dash(held.map(count))));
    let resources = [
        ("Cluster", html! { (run.cluster) }),
        ("Partition", html! { (or_dash(run.partition.as_ref())) }),
        ("QOS", html! { (or_dash(run.qos.as_ref())) }),
        ("Nodes", html! { (or_dash(run.nodes)) @if let Some(list) = &run.node_list { " (" (list) ")" } }),
        ("Cores", html! { (count(run.cpus)) }),
        ("GPUs", html! { (or_dash(run.gpus)) @for (kind, gpus) in &run.gpu_types { " (" (gpus) " " (kind) ")" } }),
        ("Memory", html! { (or_dash(memory_mib.map(|mib| count(mib) + " MiB"))) }),
        ("Other resources", html! { (or_dash(others.reduce(|all, one| all + ", " + &one))) }),
        (
            "Policy",
            html! { (or_dash(policy.name.as_ref())) @if let Some(from) = policy.from { ", from " (day(from)) } },
        ),
    ];
    let step = |step: &Step| {
        let source = step.source.clone().unwrap_or_else(|| step.actor.to_string());
        cells![
            step.entry,
            step.kind.word().replace('_', " "),
            visitor.credit(step.change, step.unit),
            visitor.time(step.recorded_at),
            source
        ]
    };
    let (label, columns) = (
        format!("Journal entries of run {number}"),
        [
            Text("Entry"),
            Text("Kind"),
            Figure(if run.unit.is_some() { "Change" } else { "Change in SU" }),
            Text("Recorded"),
            Prose("Source"),
        ],
    );
    let body = html! {
        pre { (arithmetic) }
        @if let Some(cause) = &run.unpriced_because { (alert(Tone::Warning, message(cause))) }
        @if !refunded.is_zero() { (alert(Tone::Good, format!("{} {} of this were refunded.", su(*refunded), run.unit.unwrap_or_default()))) }
        @for flag in &run.flags {
            (alert(Tone::Warning, format!("Slurm's reports disagree: {}.", flag.word().replace('_', " "))))
        }
        .columns { (facts(who_and_when)) (facts(resources)) }
        h3 { "In the journal" }
        (Table::new(&label, &columns).rows(history.iter().map(step)))
    };
    card_with(title, state(run), body)
}
