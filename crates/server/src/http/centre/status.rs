//! Health checks and the ledger's status.

use axum::{Json, extract::State, http::StatusCode};
use hourbook_api::status::LedgerStatus;
use hourbook_app::service::Service;
use hourbook_rules::runs::Status;
use utoipa_axum::routes;

use crate::{
    http::{Routes, Shared},
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(health)).routes(routes!(readiness)).routes(routes!(status))
}

/// The process answers.
#[utoipa::path(get, path = "/healthz", tag = "service", responses((status = OK, body = String)))]
async fn health() -> &'static str {
    "ok\n"
}

/// The ledger is open and not stopping. It is ready whether Kafka is or not.
#[utoipa::path(get, path = "/readyz", tag = "service", responses((status = OK, body = String)))]
async fn readiness(State(service): Shared) -> Result<&'static str, Problem> {
    if service.is_stopping() {
        Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, "the service is stopping"))
    } else {
        Ok("ready\n")
    }
}

pub(super) fn status_of(service: &Service) -> LedgerStatus {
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
        last_audit: hourbook_app::last_audit::read(service.engine.folder()),
    }
}

/// Counts of what is booked and of what needs attention, and how far Kafka has been read.
#[utoipa::path(get, path = "/v1/status", tag = "service", responses((status = OK, body = LedgerStatus)))]
async fn status(State(service): Shared) -> Json<LedgerStatus> {
    Json(status_of(&service))
}
