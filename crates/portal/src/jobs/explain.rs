//! One job with each charge explained, or an array with its tasks.

use axum::extract::Path;
use hourbook_api::{self as api, Explanation, MoveOrder, Options, Run, RunSelection, Step};
use hourbook_app::figures::credit_totals;
use hourbook_reports::usage::Filter;
use hourbook_rules::runs::Status;
use hourbook_types::{AccountName, JobId, Label};
use maud::{Markup, html};

use super::{state, table};
use crate::{
    Filters, Heading, Sent, Shown, Visitor,
    efficiency::share,
    in_path,
    kit::{
        Column::{Figure, Prose, Text},
        Field, Table, Tone, account_link, alert, card, card_with, cells, count, counted, day, duration, facts, link,
        message, or_dash, su, tile, tiles, with_warnings,
    },
    staff::{Place, part_of},
};

const MAX_RUNS_EXPLAINED: usize = 50;

pub(super) async fn show(
    visitor: Visitor,
    Path(job): Path<String>,
    Filters(place): Filters<Place<usize>>,
    Filters(Filter { cluster, .. }): Filters<Filter>,
) -> Shown {
    let job: JobId = in_path(&job)?;
    let selection = RunSelection { job: Some(job), ..RunSelection::default() };
    let filter = Filter { cluster: cluster.clone(), ..Filter::default() };
    let runs = visitor.all(api::ListRuns { selection, filter }).await?;
    let mut heading = Heading::new(format!("Job {job}")).under("Jobs", "/jobs");
    let body = if runs.iter().any(|run| run.job.whole() == Some(job)) {
        heading = heading.lead("It has several tasks or components. Open one to see how its charge comes about.");
        parts(&visitor, &runs, place)
    } else {
        let explained_runs = visitor.first(MAX_RUNS_EXPLAINED, api::Explain { job, cluster: cluster.clone() }).await?;
        if runs.len() > 1 {
            heading =
                heading.lead("It ran more than once, or was resized. Each run is charged by itself, the latest first.");
        }
        html! {
            @for (index, run) in explained_runs.items.iter().enumerate() { (explained(&visitor, run, index + 1)) }
            @if runs.len() > MAX_RUNS_EXPLAINED { (parts(&visitor, &runs, place)) }
        }
    };
    Ok(visitor
        .page(heading, html! { (body) @if visitor.may::<api::MoveCharge>() { (moving(&visitor, job, cluster)) } }))
}

fn parts(visitor: &Visitor, runs: &[Run], place: Place<usize>) -> Markup {
    let sum = |amount: fn(&Run) -> _| credit_totals(runs.iter().map(|run| (run.unit.unwrap_or_default(), amount(run))));
    let (shown, more) = part_of(visitor, runs, place);
    html! {
        (tiles([tile("Charged", sum(|run| run.charged), "in all"), tile("Held", sum(|run| run.held), "by those that run"), tile("Runs", count(runs.len()), "that have started")]))
        (card("Its runs", html! { (table(visitor, "Runs", shown)) (more) }))
    }
}

fn moving(visitor: &Visitor, job: JobId, cluster: Option<Label>) -> Markup {
    let fields = [
        Field::text("account", "Account that pays").required(),
        Field::text("reason", "Reason").required(),
        Field::date("started", "Only what started on").hint("If Slurm has used the id again."),
    ];
    let form = visitor.form(format!("{}/move", link(&["jobs", &job.to_string()], &()))).fields(fields);
    let form = cluster.into_iter().fold(form, |form, cluster| form.hidden("cluster", cluster));
    html! { section.card aria-label="Changes" { (form.folded("Move the charge to another account").submit("Preview the move")) } }
}

pub(super) async fn move_charge(visitor: Visitor, Path(job): Path<String>, sent: Sent) -> Shown {
    let to: AccountName = sent.required("account")?;
    let cluster = sent.optional("cluster")?;
    let back = link(&["jobs", &job], &[("cluster", &cluster)]);
    let order = MoveOrder {
        to: to.clone(),
        account: None,
        cluster,
        started: sent.optional("started")?,
        reason: sent.required("reason")?,
    };
    let moved = visitor
        .call_with(api::MoveCharge { job: in_path(&job)?, order }, Options::dry_run(!sent.is_confirmed()))
        .await?;
    let runs = counted(moved.runs as usize, "run");
    if !moved.dry_run || moved.runs == 0 {
        return Ok(visitor.done(&back, with_warnings(format!("Moved {runs} to {to}."), &moved.warnings)));
    }
    let rows = moved.items.iter().map(|it| cells![it.account, visitor.credit(it.change, it.unit)]);
    let body = html! { (Table::new("Changes", &[Text("Account"), Figure("Change to its balance")]).rows(rows)) };
    Ok(visitor.ask_to_confirm(&sent, &format!("Move {runs} of job {job} to {to}?"), body, "Move the charge"))
}

fn explained(visitor: &Visitor, explanation: &Explanation, number: usize) -> Markup {
    let Explanation { run, memory_mib, tres, efficiency, advice, policy, arithmetic, refunded, history } = explanation;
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
        @if let Some(used) = efficiency {
            (alert(Tone::Info, html! {
                "It used " (share(used.cpu_percent)) " of its CPU time and " (share(used.memory_percent)) " of its memory."
                @if let Some(advice) = advice { " Next time, ask for " (advice) "." }
            }))
        }
        .columns { (facts(who_and_when)) (facts(resources)) }
        h3 { "In the journal" }
        (Table::new(&label, &columns).rows(history.iter().map(step)))
    };
    card_with(title, state(run), body)
}
