//! The ledger's status and the service's meters, for Prometheus. `infra/monitoring` has the rules that read them.

use hourbook_api::{self as api, File, KafkaStatus, LedgerStatus};
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        family::Family,
        gauge::{ConstGauge, Gauge},
    },
    registry::Registry,
};

use super::status::status_of;
use crate::{ANY_ROLE, Audience, Call, Error, Load, Result, Service, UseCase, service::meters::ByCluster};

impl UseCase for api::GetMetrics {
    const AUDIENCE: Audience = ANY_ROLE;
    const LOAD: Load = Load::Instant;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let status = status_of(call);
        let mut registry = Registry::with_prefix("hourbook");
        register_ledger(&mut registry, call, &status);
        status.kafka.iter().for_each(|kafka| register_kafka(&mut registry, kafka));
        call.meters.register(&mut registry);
        if let Ok(free) = call.engine.folder().free_bytes().map(ConstGauge::new) {
            registry.register("disk_free_bytes", "Room on the data folder's file system", free);
        }
        let mut text = String::new();
        encode(&mut text, &registry).map_err(Error::internal)?;
        Ok(File::new("application/openmetrics-text; version=1.0.0; charset=utf-8", text))
    }
}

fn register_ledger(registry: &mut Registry, service: &Service, status: &LedgerStatus) {
    for (name, help, value) in [
        ("journal_entries", "Entries in the journal", status.seq),
        ("writer", "1 for the writer, 0 for a follower", status.writes.into()),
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
    if let Some(topic) = &status.journal_topic {
        let is_up = ConstGauge::new(u64::from(topic.trouble.is_none()));
        registry.register("journal_topic_up", "1 while the journal is being relayed or followed", is_up);
        registry.register(
            "journal_topic_lag_entries",
            "Entries yet to be relayed or copied",
            ConstGauge::new(topic.lag),
        );
    }
    if let Some(audit) = &status.last_audit {
        let at = ConstGauge::new(audit.at.epoch_seconds());
        registry.register("last_audit_timestamp_seconds", "When the data folder was last audited", at);
        registry.register("last_audit_ok", "1 if that audit passed", ConstGauge::new(u64::from(audit.ok)));
    }
    let sweeps = ByCluster::default();
    for (cluster, swept) in &status.sweeps {
        sweeps.get_or_create(&[("cluster", cluster.to_string())]).set(swept.through.epoch_seconds());
    }
    registry.register("swept_through_timestamp_seconds", "Up to when a cluster is reconciled with sacct", sweeps);
}

fn register_kafka(registry: &mut Registry, kafka: &KafkaStatus) {
    let is_up = ConstGauge::new(u64::from(kafka.trouble.is_none()));
    registry.register("kafka_up", "1 while every topic is being read", is_up);
    let lags = Family::<[(&str, String); 2], Gauge>::default();
    for at in &kafka.partitions {
        lags.get_or_create(&[("topic", at.topic.to_string()), ("partition", at.partition.to_string())]).set(at.lag);
    }
    registry.register("kafka_lag_messages", "Messages that are not booked yet", lags);
}
