//! The ledger's status.

use std::collections::BTreeSet;

use hourbook_api::{self as api, LedgerStatus, MachineRole};
use hourbook_engine::Role;
use hourbook_rules::{State, runs::Status};
use hourbook_types::{AccountName, HOUR_SECONDS};

use super::last_audit;
use crate::{ANY_ROLE, Audience, Call, Result, Service, UseCase, intake::clusters::statuses};

impl UseCase for api::GetStatus {
    const AUDIENCE: Audience = ANY_ROLE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        Ok(status_of(call))
    }
}

pub(crate) fn status_of(service: &Service) -> LedgerStatus {
    let state = service.engine.state();
    let today = state.today(service.engine.now());
    let obstacle = service.engine.check_can_write().err().map(|obstacle| match obstacle {
        hourbook_engine::Error::DiskFull => {
            "the disk is nearly full, so only revocations are written; free some space".into()
        }
        other => other.to_string(),
    });
    let mut kafka = service.kafka.lock().clone();
    // The feed itself learns of it only from the next message.
    if let Some((kafka, obstacle)) = kafka.as_mut().zip(obstacle.as_ref()) {
        kafka.trouble.get_or_insert_with(|| format!("paused: {obstacle}"));
    }
    let now = service.engine.now();
    let off =
        state.tokens.values().filter(|token| token.is_valid(now) && service.restored_tokens.is_off(token)).count();
    let off = (off > 0 || service.restored_tokens.are_waiting() && !state.roles.is_empty())
        .then(|| format!("tokens of a restored backup are off ({off}); see `hourbook confirm tokens --dry-run`"));
    let mut troubles =
        Vec::from_iter(obstacle.into_iter().chain(service.engine.clock_doubt().map(|it| it.to_string())).chain(off));
    troubles.dedup();
    let ahead = state.latest_recorded_at.filter(|latest| *latest - now > HOUR_SECONDS);
    troubles
        .extend(ahead.map(|latest| format!("an entry was recorded at {latest}, ahead of the clock; check the clock")));
    let mut journal_topic = service.journal_topic.lock().clone();
    // A writer's journal has nothing that the topic lacks.
    journal_topic.iter_mut().filter(|_| service.engine.writes()).for_each(|topic| topic.confirmed = state.seq);
    LedgerStatus {
        seq: state.seq,
        ledger: state.ledger,
        version: env!("CARGO_PKG_VERSION").into(),
        timezone: state.calendar.zone.clone(),
        today,
        policy: state.policies.on(today).name.clone(),
        accounts: state.accounts.len(),
        flagged_accounts: state.accounts.values().filter(|account| account.branch.is_none()).count(),
        charged_runs: state.count_of(Status::Charged),
        running: state.count_of(Status::Held),
        unpriced_runs: state.count_of(Status::Unpriced),
        waiting_runs: state.count_of(Status::Waiting),
        overdue_runs: state.count_of(Status::Overdue),
        open_rejections: state.open_rejections,
        gaps: state.gaps,
        sweeps: state.sweeps.clone(),
        kafka,
        writes: service.engine.writes(),
        role: match service.engine.role() {
            Role::Writer | Role::Promoted => MachineRole::Writer,
            Role::Standby { .. } => MachineRole::Standby,
            Role::Follower => MachineRole::Follower,
            Role::Restored => MachineRole::Restored,
            Role::Retired { .. } => MachineRole::Retired,
        },
        journal_topic,
        last_audit: last_audit::read(service.engine.folder()),
        troubles,
        clusters: statuses(service, &state),
        waiting_for_credit: if state.policies.on(today).is_prepaid(today) {
            waiting_for_credit(&state)
        } else {
            Vec::new()
        },
    }
}

fn waiting_for_credit(state: &State) -> Vec<AccountName> {
    let active = state.clusters.values().filter(|cluster| cluster.retired.is_none());
    let used = active.flat_map(|cluster| cluster.tree.iter().flatten()).filter(|(_, branch)| !branch.users.is_empty());
    let names =
        BTreeSet::from_iter(used.map(|(name, _)| state.resolve(name)).filter(|name| **name != AccountName::ROOT));
    let waits =
        |name: &&AccountName| state.accounts.get(*name).is_some_and(|it| !it.is_funded() && it.closing.is_none());
    names.into_iter().filter(waits).cloned().collect()
}
