//! Health checks, the ledger's status and its metrics.

use axum::{
    Json,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
};
use hourbook_api::status::LedgerStatus;
use hourbook_core::runs::Status;
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        family::Family,
        gauge::{ConstGauge, Gauge},
    },
    registry::Registry,
};
use utoipa_axum::routes;

use super::{Routes, Shared, problem::Problem};
use crate::service::Service;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(health)).routes(routes!(readiness)).routes(routes!(status)).routes(routes!(metrics))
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

fn status_of(service: &Service) -> LedgerStatus {
    let state = service.engine.state();
    let today = state.today(service.engine.now());
    LedgerStatus {
        seq: state.seq,
        ledger: state.ledger,
        version: env!("CARGO_PKG_VERSION").into(),
        timezone: state.zone.clone(),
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
        last_audit: crate::last_audit::read(service.engine.folder()),
    }
}

/// Counts of what is booked and of what needs attention, and how far Kafka has been read.
#[utoipa::path(get, path = "/v1/status", tag = "service", responses((status = OK, body = LedgerStatus)))]
async fn status(State(service): Shared) -> Json<LedgerStatus> {
    Json(status_of(&service))
}

/// The status for Prometheus.
#[utoipa::path(get, path = "/metrics", tag = "service", responses((status = OK, body = String, content_type = "application/openmetrics-text")))]
async fn metrics(State(service): Shared) -> Result<impl IntoResponse, Problem> {
    let status = status_of(&service);
    let mut registry = Registry::with_prefix("hourbook");
    for (name, help, value) in [
        ("journal_entries", "Entries in the journal", status.seq),
        ("accounts", "Accounts", status.accounts as u64),
        ("flagged_accounts", "Accounts that only runs have named", status.flagged_accounts as u64),
        ("charged_runs", "Runs that have ended and have a price", status.charged_runs),
        ("running_jobs", "Jobs that hold credit", status.running),
        ("unpriced_runs", "Runs that the policy gives no price", status.unpriced_runs),
        ("waiting_runs", "Parts of resized jobs whose start or end is not known", status.waiting_runs),
        ("overdue_runs", "Jobs long past their limit with no end reported", status.overdue_runs),
        ("open_rejections", "Rows and messages that could not be booked", status.open_rejections),
        ("feed_gaps", "Times that Kafka may have lost messages before they were read", status.gaps),
        ("failing_warning_recipients", "Recipients whose last digest failed", service.warnings.failing()),
    ] {
        registry.register(name, help, ConstGauge::new(value));
    }
    if let Some(audit) = status.last_audit {
        let at = ConstGauge::new(audit.at.epoch_seconds());
        registry.register("last_audit_timestamp_seconds", "When the data folder was last audited", at);
        registry.register("last_audit_ok", "1 if that audit passed", ConstGauge::new(u64::from(audit.ok)));
    }
    let sweeps = Family::<[(&str, String); 1], Gauge>::default();
    for (cluster, swept) in status.sweeps {
        sweeps.get_or_create(&[("cluster", cluster.to_string())]).set(swept.through.epoch_seconds());
    }
    registry.register("swept_through_timestamp_seconds", "Up to when a cluster is reconciled with sacct", sweeps);
    if let Some(kafka) = status.kafka {
        registry.register(
            "kafka_up",
            "1 while every topic is being read",
            ConstGauge::new(u64::from(kafka.trouble.is_none())),
        );
        let lags = Family::<[(&str, String); 2], Gauge>::default();
        for at in kafka.partitions {
            lags.get_or_create(&[("topic", at.topic.to_string()), ("partition", at.partition.to_string())]).set(at.lag);
        }
        registry.register("kafka_lag_messages", "Messages that are not booked yet", lags);
    }
    let mut text = String::new();
    encode(&mut text, &registry).map_err(Problem::internal)?;
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}
