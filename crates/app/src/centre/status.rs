//! The ledger's status.

use hourbook_api as api;
use hourbook_api::LedgerStatus;
use hourbook_rules::runs::Status;

use super::last_audit;
use crate::{ANY_ROLE, Audience, Call, Load, Result, Service, UseCase};

impl UseCase for api::GetStatus {
    const AUDIENCE: Audience = ANY_ROLE;
    const LOAD: Load = Load::Instant;

    fn run(self, call: &Call) -> Result<Self::Output> {
        Ok(status_of(call))
    }
}

pub(crate) fn status_of(service: &Service) -> LedgerStatus {
    let state = service.engine.state();
    let today = state.today(service.engine.now());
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
        kafka: service.kafka.lock().clone(),
        writes: service.engine.role().writes(),
        journal_topic: service.journal_topic.lock().clone(),
        last_audit: last_audit::read(service.engine.folder()),
    }
}
