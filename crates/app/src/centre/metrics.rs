//! The ledger's status and the service's meters, for Prometheus. `infra/monitoring` has the rules that read them.

use std::{cmp::Reverse, sync::atomic::AtomicU64};

use hourbook_api::{self as api, File, KafkaStatus, LedgerStatus};
use hourbook_rules::balance::balance;
use hourbook_types::Day;
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        family::Family,
        gauge::{ConstGauge, Gauge},
    },
    registry::Registry,
};

use super::status::status_of;
use crate::{ANY_ROLE, Audience, Call, Error, Result, Service, UseCase, service::meters::ByCluster};

/// Each takes four series, and Prometheus slows with their number.
const MAX_BALANCES: usize = 1_000;

impl UseCase for api::GetMetrics {
    const AUDIENCE: Audience = ANY_ROLE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let status = status_of(call);
        let mut registry = Registry::with_prefix("hourbook");
        register_ledger(&mut registry, call, &status);
        status.kafka.iter().for_each(|kafka| register_kafka(&mut registry, kafka));
        register_accounts(&mut registry, call);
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
        registry.register("journal_topic_up", "1 while the journal topic is being written or followed", is_up);
        registry.register(
            "journal_topic_lag_entries",
            "Entries yet to be copied from the journal topic, or to it",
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

/// Of the open accounts, in each unit that they have. Past the bound, those that used least lately are left out.
fn register_accounts(registry: &mut Registry, service: &Service) {
    let state = service.engine.state();
    let now = service.engine.now();
    let today = state.today(now);
    let lately = api::Days::default().or_lately(today);
    let mut balances = Vec::new();
    for (name, account) in state.accounts.iter().filter(|(_, account)| !account.is_closed(today)) {
        balances.extend(state.units_of(account, today).into_iter().map(|unit| (name, account, unit)));
    }
    balances.sort_by_cached_key(|(_, account, unit)| Reverse(account.charged(*unit, lately.clone())));
    let left_out = balances.drain(MAX_BALANCES.min(balances.len())..).count() as u64;
    registry.register(
        "account_balances_left_out",
        "Balances beyond the 1,000 that are given",
        ConstGauge::new(left_out),
    );
    let names = [
        ("account_balance", "An account's credit, less its overdraft"),
        ("account_available", "Its balance, less what running jobs hold"),
        ("account_used", "What its runs were charged in all; a correction can lower it"),
        ("account_used_30_days", "What its runs of the last 30 days were charged"),
    ];
    let families = names.map(|_| Family::<[(&str, String); 2], Gauge<f64, AtomicU64>>::default());
    for (name, account, unit) in balances {
        let now = balance(&state, name, account, unit, None, now);
        let [in_all, lately] = [Day::FIRST..Day::LAST, lately.clone()].map(|days| account.charged(unit, days));
        // The encoder writes a label as it is given.
        let labels =
            [("account", name.as_str().replace('\\', "\\\\").replace('"', "\\\"")), ("unit", unit.to_string())];
        for (family, amount) in families.iter().zip([now.balance, now.available, in_all, lately]) {
            family.get_or_create(&labels).set(amount.approximate());
        }
    }
    names.into_iter().zip(families).for_each(|((name, help), family)| registry.register(name, help, family));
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
