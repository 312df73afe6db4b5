//! Clusters: their events and sweeps, their agents' settings, their names and their end.

use hourbook_api::{self as api, ClusterChanged, ClusterRecord, ClusterStatus, Imported, Sweep, SweepRecorded};
use hourbook_engine::{Lane, Settle, repeats::Likeness};
use hourbook_reports::tree_changes::deleted_on;
use hourbook_rules::{Command, Source, State, apply, clusters::Cluster};
use hourbook_slurm::Row;
use hourbook_types::{DAY_SECONDS, Label, RunKey, Su, Text};

use super::{
    batch::{Batch, Intake},
    controls::appended,
    duplicates::withdraw,
};
use crate::{
    ADMINS, ANY_ROLE, Audience, Call, Committed, Error, ErrorCode, FEEDERS, Load, Result, Service, UseCase,
    service::parts::peers,
};

/// How long `status` shows a conflict.
const CONFLICT_SECONDS: i64 = 7 * DAY_SECONDS;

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
                intake.book_live(std::mem::take(&mut batch), Settle::Touched, &call.namesakes)?;
            }
        }
        intake.book_live(batch, Settle::Touched, &call.namesakes)?;
        let Intake { tally, rejections, .. } = intake;
        let state = call.state();
        let new_accounts = state.accounts.len().saturating_sub(known);
        Ok(Imported { seq: state.seq, tally, rejections, new_accounts, ..Imported::default() })
    }
}

/// Each with the name of the cluster that it is filed under.
fn held_on<'a>(state: &'a State, cluster: &'a Label) -> impl Iterator<Item = (&'a Label, RunKey)> {
    let holds = state.accounts.values().flat_map(|account| &account.holds);
    let own = holds.filter(move |(_, hold)| state.cluster_named(&hold.cluster) == cluster);
    own.map(|((_, run), hold)| (&hold.cluster, *run))
}

/// How many holds it released.
fn release<'a>(call: &Call, runs: impl Iterator<Item = (&'a Label, RunKey)>) -> Result<usize> {
    let requests = runs.map(|(cluster, run)| call.request(Command::Vanish { cluster: cluster.clone(), run }));
    Ok(appended(&call.engine.submit(Lane::Bulk, requests.collect(), Settle::Touched)?.outcomes).count())
}

impl UseCase for api::GetCluster {
    const AUDIENCE: Audience = ANY_ROLE;
    const LOAD: Load = Load::Instant;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let (state, now) = (call.state(), call.engine.now());
        let name = state.cluster_named(&self.name);
        let cluster = state.clusters.get(name);
        let retired = cluster.and_then(|cluster| cluster.retired);
        Ok(ClusterRecord {
            seq: state.seq,
            ledger: state.ledger,
            now,
            swept: state.sweeps.get(name).copied().or(retired.and_then(|retired| retired.swept)),
            held: held_on(&state, name).map(|(_, run)| run).collect(),
            policy: state.policies.version_on(state.today(now)).policy.clone(),
            agent: cluster.and_then(|cluster| cluster.agent.clone()),
            is_retired: retired.is_some(),
            shares_credit: peers(&state, name).next().is_some(),
        })
    }
}

impl UseCase for api::RecordSweep {
    const AUDIENCE: Audience = FEEDERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let Self { name, sweep: Sweep { swept, mut vanished } } = self;
        let cluster = call.state().cluster_named(&name).clone();
        let Committed { state, .. } = call.commit(Command::Sweep { cluster: cluster.clone(), swept })?;
        vanished.sort();
        let released = release(call, held_on(&state, &cluster).filter(|(_, run)| vanished.binary_search(run).is_ok()))?;
        Ok(SweepRecorded { seq: call.state().seq, swept: state.sweeps.get(&cluster).copied(), released })
    }
}

impl UseCase for api::SetAgent {
    const AUDIENCE: Audience = FEEDERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let cluster = call.state().cluster_named(&self.name).clone();
        Ok(call.commit(Command::SetAgent { cluster, settings: self.settings })?.recorded)
    }
}

impl UseCase for api::ListClusters {
    const AUDIENCE: Audience = ANY_ROLE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let state = call.state();
        let all = statuses(call, &state).into_iter().map(|status| (status.name.clone(), status));
        Ok(call.window()?.page_of_all(state.seq, all))
    }
}

pub(crate) fn statuses(service: &Service, state: &State) -> Vec<ClusterStatus> {
    let now = service.engine.now();
    let status = |name: &Label, cluster: &Cluster| {
        let standing = service.parts.standing(state, name, now).filter(|_| cluster.retired.is_none());
        let is_silent = standing.as_ref().is_some_and(|standing| standing.is_silent);
        let is_gone = |account: &&_| {
            state.accounts.get(*account).is_some_and(|it| it.closing.is_none())
                && deleted_on(state, account).any(|it| it == name)
        };
        let deleted =
            std::collections::BTreeSet::from_iter(cluster.deleted.iter().map(|old| state.resolve(old)).filter(is_gone));
        ClusterStatus {
            name: name.clone(),
            other_names: state
                .cluster_aliases
                .iter()
                .filter(|(_, it)| *it == name)
                .map(|(old, _)| old.clone())
                .collect(),
            retired_at: cluster.retired.map(|retired| retired.at),
            reconciled_through: state.sweeps.get(name).map(|swept| swept.through),
            agent: cluster.agent.clone(),
            synced_at: standing.as_ref().map(|standing| standing.synced_at),
            is_silent,
            unit: state.policies.on(state.today(now)).first_unit(),
            offered: standing.as_ref().map(|standing| standing.offered),
            could_overspend: standing.filter(|_| is_silent).map(|standing| standing.offered + standing.decaying),
            deleted_accounts: deleted.into_iter().cloned().collect(),
            conflicts: cluster
                .conflicts
                .iter()
                .filter(|conflict| now - conflict.at < CONFLICT_SECONDS)
                .cloned()
                .collect(),
        }
    };
    state.clusters.iter().map(|(name, cluster)| status(name, cluster)).collect()
}

impl UseCase for api::RetireCluster {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let (before, dry_run) = (call.state(), call.options.dry_run);
        let cluster = before.cluster_named(&self.name);
        let recorded =
            call.commit(Command::RetireCluster { cluster: cluster.clone(), reason: self.order.reason })?.recorded;
        let held = held_on(&before, cluster);
        let released = if dry_run { held.count() } else { release(call, held)? };
        let unswept = before.sweeps.get(cluster).map(|swept| {
            format!("{cluster} is reconciled through {}; import its sacct for any jobs that ran later", swept.through)
        });
        Ok(ClusterChanged {
            recorded,
            dry_run,
            released,
            duplicates: 0,
            returned: Su::ZERO,
            by_unit: Default::default(),
            warnings: Vec::from_iter(unswept),
        })
    }
}

impl UseCase for api::JoinCluster {
    const AUDIENCE: Audience = ADMINS;
    const LOAD: Load = Load::Journal;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let Self { name: from, order: api::Joining { to, reason } } = self;
        let before = call.state();
        let is_either = |name: Label| [&from, &to].contains(&before.cluster_named(&name));
        let command = Command::JoinClusters { from: from.clone(), to: to.clone(), reason: reason.clone() };
        let mut joined = State::clone(&before);
        call.engine.preview(&before, &call.request(command.clone()))?.appended().inspect(|it| apply(&mut joined, it));
        let found = call.engine.duplicates_among(&joined, |differ_in, run| {
            differ_in == Likeness::Cluster && is_either(run.facts.cluster.clone())
        })?;
        // A join cannot be undone, and one cluster's tree would remove the other's members.
        let is_live = |name| before.clusters.get(name).is_some_and(|it| it.tree.is_some() && it.retired.is_none());
        if found.is_empty() && from != to && is_live(&from) && is_live(&to) {
            let detail = format!(
                "{from} and {to} each have an account tree and share no run, so they look like two clusters; if {from} \
                 is an old name, run `hourbook cluster retire {from}` first"
            );
            return Err(Error::new(ErrorCode::Conflict, detail));
        }
        let Committed { recorded, .. } = call.commit(command)?;
        let corrected = withdraw(call, &found, &reason)?;
        let (dry_run, duplicates, returned) = (corrected.dry_run, corrected.runs, corrected.returned);
        Ok(ClusterChanged {
            recorded,
            dry_run,
            released: 0,
            duplicates,
            returned,
            by_unit: corrected.by_unit,
            warnings: Vec::new(),
        })
    }
}
