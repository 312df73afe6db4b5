//! The agent's side: events in, sweeps recorded, and what Slurm must enforce.

use std::collections::BTreeMap;

use hourbook_api::{self as api, ClusterControls, ClusterRecord, Events, Imported, Sweep, SweepRecorded};
use hourbook_engine::{Answer, Lane, Outcome, Settle};
use hourbook_reports::{
    controls::{Charges, controls, shorten_holds},
    usage::{Dimension, Filter},
};
use hourbook_rules::{Command, Entry, EntryKind, Source, State};
use hourbook_slurm::Row;
use hourbook_types::{AccountName, Text};

use super::batch::{Batch, Intake};
use crate::{ANY_ROLE, Audience, Call, Error, FEEDERS, Load, Result, Service, UseCase};

impl UseCase for api::BookEvents {
    const AUDIENCE: Audience = FEEDERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let known = call.state().accounts.len();
        let name = Text::fitted("events");
        let mut intake = Intake::new(&call.engine, call.caller.actor.clone(), None, None);
        let mut batch = Batch::default();
        for (line, event) in (1..).zip(self.events.events) {
            batch.push(Source::File { name: name.clone(), line }, Row::Report(event));
            if batch.is_full() {
                intake.book(std::mem::take(&mut batch), Settle::Touched)?;
            }
        }
        intake.book(batch, Settle::Touched)?;
        let Intake { tally, rejections, .. } = intake;
        let state = call.state();
        let new_accounts = state.accounts.len().saturating_sub(known);
        Ok(Imported { seq: state.seq, tally, rejections, new_accounts, ..Imported::default() })
    }
}

impl UseCase for api::GetCluster {
    const AUDIENCE: Audience = ANY_ROLE;
    const LOAD: Load = Load::Instant;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let state = call.state();
        let now = call.engine.now();
        let holds = state.accounts.values().flat_map(|account| &account.holds);
        Ok(ClusterRecord {
            seq: state.seq,
            ledger: state.ledger,
            now,
            swept: state.sweeps.get(&self.name).copied(),
            held: holds.filter(|(_, hold)| hold.cluster == self.name).map(|((_, run), _)| *run).collect(),
            policy: state.policies.version_on(state.today(now)).policy.clone(),
        })
    }
}

impl UseCase for api::RecordSweep {
    const AUDIENCE: Audience = FEEDERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let Self { name: cluster, sweep: Sweep { swept, vanished } } = self;
        call.commit(Command::Sweep { cluster: cluster.clone(), swept })?;
        let requests = vanished.into_iter().map(|run| call.request(Command::Vanish { cluster: cluster.clone(), run }));
        let receipt = call.engine.submit(Lane::Bulk, requests.collect(), Settle::Touched)?;
        let released = appended(&receipt.outcomes).count();
        Ok(SweepRecorded { seq: receipt.seq, swept: call.state().sweeps.get(&cluster).copied(), released })
    }
}

impl UseCase for api::GetControls {
    const AUDIENCE: Audience = FEEDERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let Self { name: cluster, events: Events { events } } = self;
        if let Some(other) = events.iter().find(|event| event.cluster != cluster) {
            return Err(Error::field(
                "events",
                format!("one is of cluster {}; send those of {cluster}", other.cluster),
            ));
        }
        let booked = call.state();
        let controls = if events.is_empty() {
            answer(call, booked.seq, &booked, &[])?
        } else {
            let reports = Vec::from_iter(events.iter().map(|event| call.request(Command::Report(event.clone()))));
            let Answer { seq, value: (mut foreseen, outcomes) } = call.engine.foresee(&reports)?;
            shorten_holds(&mut foreseen, &events);
            answer(call, seq, &foreseen, &outcomes)?
        };
        // Only for a cluster that has been swept, so that a misspelt name leaves no series that alerts for ever.
        if booked.sweeps.contains_key(&cluster) {
            let synced_at = call.meters.agent_synced_at_seconds.get_or_create(&[("cluster", cluster.to_string())]);
            synced_at.set(call.engine.now().epoch_seconds());
        }
        Ok(controls)
    }
}

/// `foreseen` is the ledger with the `outcomes` of the events.
fn answer(service: &Service, seq: u64, foreseen: &State, outcomes: &[Outcome]) -> Result<ClusterControls> {
    let mut unbooked = BTreeMap::<_, Vec<_>>::new();
    for (run, booking) in appended(outcomes).filter(|entry| entry.kind == EntryKind::Charge).flat_map(Entry::runs) {
        let charge = run.user.clone().map(|user| (user, booking.amount));
        unbooked.entry(foreseen.resolve(run.account_or_none())).or_default().extend(charge);
    }
    let charged = |account: &AccountName, from| -> Result<Charges> {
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
    Ok(ClusterControls { seq, items: controls(foreseen, &standings, now, charged)? })
}

fn appended(outcomes: &[Outcome]) -> impl Iterator<Item = &Entry> {
    outcomes.iter().filter_map(|outcome| outcome.as_ref().ok()?.appended())
}
