//! The agent's side: events in, sweeps recorded, and what Slurm must enforce.

use std::collections::BTreeMap;

use axum::{
    Json,
    extract::{DefaultBodyLimit, State},
};
use hourbook_api::{
    clusters::{ClusterControls, ClusterRecord, Events, Sweep, SweepRecorded},
    imports::Imported,
};
use hourbook_app::{
    intake::{Batch, Intake},
    service::Service,
};
use hourbook_engine::{Answer, Error, Lane, Outcome, Settle};
use hourbook_reports::{
    controls::{Charges, controls, shorten_holds},
    usage::{Dimension, Filter},
};
use hourbook_rules::{
    command::{Command, Request, Source},
    entry::{Entry, EntryKind},
    state,
};
use hourbook_slurm::Row;
use hourbook_types::name::{AccountName, Label, Text};
use utoipa_axum::routes;

use crate::{
    http::{
        Routes, Shared, blocking,
        centre::metrics,
        extract::{Author, Body, Segment},
    },
    problem::Problem,
};

/// Some 300,000 events.
const MAX_BODY_BYTES: usize = 128 << 20;

pub fn routes() -> Routes {
    let routes = Routes::new().routes(routes!(book_events)).routes(routes!(record_sweep)).routes(routes!(get_controls));
    routes.layer(DefaultBodyLimit::max(MAX_BODY_BYTES)).routes(routes!(get_cluster))
}

/// Books starts and ends, for a site without Kafka. Safe to repeat: a run is charged once.
#[utoipa::path(post, path = "/v1/events", tag = "feeds", request_body = Events, responses((status = OK, body = Imported)))]
async fn book_events(
    State(service): Shared,
    author: Author,
    Body(Events { events }): Body<Events>,
) -> Result<Json<Imported>, Problem> {
    blocking(service, move |Service { engine, .. }| {
        let (known, name) = (engine.state().accounts.len(), Text::fitted("events"));
        let (mut intake, mut batch) = (Intake::new(engine, author.actor, None, None), Batch::default());
        for (line, event) in (1..).zip(events) {
            batch.push(Source::File { name: name.clone(), line }, Row::Report(event));
            if batch.is_full() {
                intake.book(std::mem::take(&mut batch), Settle::Touched)?;
            }
        }
        intake.book(batch, Settle::Touched)?;
        let (state, Intake { tally, rejections, .. }) = (engine.state(), intake);
        let new_accounts = state.accounts.len().saturating_sub(known);
        Ok(Json(Imported { seq: state.seq, tally, rejections, new_accounts, ..Imported::default() }))
    })
    .await
}

/// How far a cluster is reconciled, which of its runs hold credit, and the policy.
#[utoipa::path(get, path = "/v1/clusters/{name}", tag = "feeds", params(("name" = Label, Path)), responses((status = OK, body = ClusterRecord)))]
async fn get_cluster(State(service): Shared, Segment(name): Segment<Label>) -> Json<ClusterRecord> {
    let (state, now) = (service.engine.state(), service.engine.now());
    let holds = state.accounts.values().flat_map(|account| &account.holds);
    Json(ClusterRecord {
        seq: state.seq,
        ledger: state.ledger,
        now,
        swept: state.sweeps.get(&name).copied(),
        held: holds.filter(|(_, hold)| hold.cluster == name).map(|((_, run), _)| *run).collect(),
        policy: state.policies.version_on(state.today(now)).policy.clone(),
    })
}

/// Records that all of sacct's runs in some time have been imported, and releases the holds of jobs that vanished.
#[utoipa::path(post, path = "/v1/clusters/{name}/sweeps", tag = "feeds", params(("name" = Label, Path)), request_body = Sweep, responses((status = OK, body = SweepRecorded)))]
async fn record_sweep(
    State(service): Shared,
    Segment(cluster): Segment<Label>,
    author: Author,
    Body(Sweep { swept, vanished }): Body<Sweep>,
) -> Result<Json<SweepRecorded>, Problem> {
    let actor = author.actor.clone();
    author.command(&service, Command::Sweep { cluster: cluster.clone(), swept }).await?;
    blocking(service, move |Service { engine, .. }| {
        let commands = vanished.into_iter().map(|run| Command::Vanish { cluster: cluster.clone(), run });
        let receipt = engine.submit(Lane::Bulk, requests(&actor, commands), Settle::Touched)?;
        let (released, swept) = (appended(&receipt.outcomes).count(), engine.state().sweeps.get(&cluster).copied());
        Ok(Json(SweepRecorded { seq: receipt.seq, swept, released }))
    })
    .await
}

/// What Slurm must enforce for each account. The events, which the ledger may not have yet, count and are not booked.
#[utoipa::path(post, path = "/v1/clusters/{name}/controls", tag = "feeds", params(("name" = Label, Path)), request_body = Events, responses((status = OK, body = ClusterControls)))]
async fn get_controls(
    State(service): Shared,
    Segment(cluster): Segment<Label>,
    author: Author,
    Body(Events { events }): Body<Events>,
) -> Result<Json<ClusterControls>, Problem> {
    if let Some(other) = events.iter().find(|event| event.cluster != cluster) {
        return Err(Problem::field("events", format!("one is of cluster {}; send those of {cluster}", other.cluster)));
    }
    blocking(service, move |service| {
        let controls = if events.is_empty() {
            let booked = service.engine.state();
            answer(service, booked.seq, &booked, &[])?
        } else {
            let reports = requests(&author.actor, events.iter().cloned().map(Command::Report));
            let Answer { seq, value: (mut foreseen, outcomes) } = service.engine.foresee(&reports)?;
            shorten_holds(&mut foreseen, &events);
            answer(service, seq, &foreseen, &outcomes)?
        };
        metrics::note_agent_sync(service, &cluster);
        Ok(controls)
    })
    .await
}

/// `foreseen` is the ledger with the `outcomes` of the events.
fn answer(
    service: &Service,
    seq: u64,
    foreseen: &state::State,
    outcomes: &[Outcome],
) -> Result<Json<ClusterControls>, Problem> {
    let mut unbooked = BTreeMap::<_, Vec<_>>::new();
    for (run, booking) in appended(outcomes).filter(|entry| entry.kind == EntryKind::Charge).flat_map(Entry::runs) {
        let charge = run.user.clone().map(|user| (user, booking.amount));
        unbooked.entry(foreseen.resolve(run.account_or_none())).or_default().extend(charge);
    }
    let charged = |account: &AccountName, from| -> Result<Charges, Error> {
        let filter = Filter { account: Some(account.clone()), from, ..Filter::default() };
        let rows = service.engine.usage(&filter, &[Dimension::User])?.value.into_iter();
        let known = rows.filter_map(|row| Some((row.keys.first()?.as_ref()?.parse().ok()?, row.measures.charged)));
        let mut charges = Charges::new();
        for (user, amount) in known.chain(unbooked.remove(account).unwrap_or_default()) {
            *charges.entry(user).or_default() += amount;
        }
        Ok(charges)
    };
    let now = service.engine.now();
    let standings = service.engine.fairshare(&foreseen.policies.on(foreseen.today(now)).fairshare, None)?.value;
    Ok(Json(ClusterControls { seq, items: controls(foreseen, &standings, now, charged)? }))
}

fn requests(actor: &Text, commands: impl Iterator<Item = Command>) -> Vec<Request> {
    commands.map(|command| Request { actor: actor.clone(), source: None, command }).collect()
}

fn appended(outcomes: &[Outcome]) -> impl Iterator<Item = &Entry> {
    outcomes.iter().filter_map(|outcome| outcome.as_ref().ok()?.appended())
}
