//! Lists of jobs.

mod explain;

use std::num::NonZeroU16;

use axum::response::{IntoResponse, Redirect, Response};
use hourbook_api::{self as api, Options, Run, RunSelection};
use hourbook_app::UseCase;
use hourbook_reports::usage::Filter;
use hourbook_rules::{Month, runs::Status};
use hourbook_types::{Day, JobId, Label};
use maud::{Markup, html};
use serde::Deserialize;

use super::{
    Filters, Heading, Pages, Shown, Trouble, Visitor,
    kit::{
        Column::{Figure, Text},
        Field, Table, Tone, account_link, badge, cells, count, duration, empty, link, or_dash, paging, path,
    },
    staff::tabbed,
};

/// A search goes through this many days or through one month, however long the ledger is.
pub(super) const RECENT_DAYS: u16 = 31;
const MONTHS_OFFERED: usize = 36;
const ROWS: usize = 50;
const ENDINGS: [(&str, &str); 6] = [
    ("completed", "Completed"),
    ("failed", "Failed"),
    ("timeout", "At the time limit"),
    ("out_of_memory", "Out of memory"),
    ("cancelled", "Cancelled"),
    ("node_fail", "By a node's failure"),
];

pub(super) fn pages() -> Pages {
    Pages::new()
        .get("/jobs", api::ListRuns::AUDIENCE, list)
        .get("/jobs/{job}", api::Explain::AUDIENCE, explain::show)
        .post("/jobs/{job}/move", api::MoveCharge::AUDIENCE, explain::move_charge)
}

pub(super) fn page(visitor: &Visitor, shown: &str, lead: &str, body: Markup) -> Response {
    let views = [("Jobs", "/jobs".into()), ("Efficiency", "/efficiency".into())];
    tabbed(visitor, Heading::new("Jobs").lead(lead), views, shown, body)
}

pub(super) fn job_link(job: JobId, cluster: &Label) -> Markup {
    html! { a href=(link(&["jobs", &job.to_string()], &[("cluster", cluster)])) { (job) } }
}

/// The choice of a list's order, as `Order` reads it.
pub(super) fn order_field() -> Field {
    Field::select("by_cost", "First come", [("", "The latest"), ("true", "The dearest")])
}

#[derive(Deserialize)]
pub(super) struct Order {
    pub by_cost: Option<bool>,
}

#[derive(Deserialize)]
struct Wanted {
    job: Option<JobId>,
    status: Option<Status>,
    state: Option<hourbook_types::Text>,
    month: Option<Month>,
    day: Option<Day>,
    by_cost: Option<bool>,
    cursor: Option<String>,
}

/// Those that ran on any of the last days, however long ago they started.
pub(super) fn recent(status: Option<Status>) -> RunSelection {
    RunSelection { status, days: NonZeroU16::new(RECENT_DAYS), overlapping: Some(true), ..RunSelection::default() }
}

/// A name that is misspelt is said beside the form, where it can be mended.
async fn list(visitor: Visitor, Filters(wanted): Filters<Wanted>, filter: Result<Filters<Filter>, Trouble>) -> Shown {
    let Wanted { job, status, state, month, day, by_cost, cursor } = wanted;
    if let Some(job) = job {
        visitor.first(1, api::Explain { job, cluster: None }).await.map_err(|trouble| trouble.at("job"))?;
        return Ok(Redirect::to(&path(&["jobs", &job.to_string()])).into_response());
    }
    let days = day.map(|day| day..day.plus_days(1)).or(month.map(Month::days));
    let (from, to) = days.map(|days| (days.start, days.end)).unzip();
    let usual = if from.is_some() { RunSelection { status, ..RunSelection::default() } } else { recent(status) };
    let selection = RunSelection { state, by_cost, all_users: Some(true), ..usual };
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
            [(String::new(), format!("Any, if it ran in the last {RECENT_DAYS} days"))].into_iter().chain(months),
        ),
        Field::select(
            "status",
            "Status",
            [("", "Any"), ("held", "Running"), ("charged", "Charged"), ("unpriced", "Unpriced")],
        ),
        Field::date("day", "Or on the day"),
        Field::select("state", "Ended", [("", "In any way")].into_iter().chain(ENDINGS)),
        order_field(),
        Field::text("job", "Or one job's id"),
    ];
    let body = html! { section.card { (visitor.filter_form("/jobs").fields(fields).submit("Show")) (found) } };
    Ok(page(&visitor, "Jobs", "Those of all your accounts. Open one to see how its charge comes about.", body))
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
            job_link(run.job, &run.cluster),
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
