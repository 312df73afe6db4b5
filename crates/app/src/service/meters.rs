//! What is measured as it happens, for `/metrics`. It is kept in memory, so a restart begins it anew.

use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::{ConstGauge, Gauge},
        histogram::Histogram,
    },
    registry::Registry,
};

/// From a fast disk's sync to one that people notice.
const SYNC_BUCKETS_SECONDS: [f64; 12] = [0.000_5, 0.001, 0.002_5, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 5.0];

pub type ByCluster = Family<[(&'static str, String); 1], Gauge>;

pub struct Meters {
    started_at_seconds: i64,
    pub journal_sync_seconds: Histogram,
    pub agent_synced_at_seconds: ByCluster,
    pub connections: Gauge,
    pub evicted_connections: Counter,
    pub refused_connections: Counter,
    pub refused_requests: Counter,
    /// 0 without TLS.
    pub certificate_expires_at_seconds: Gauge,
}

impl Default for Meters {
    fn default() -> Self {
        Self {
            started_at_seconds: hourbook_engine::system_clock().epoch_seconds(),
            journal_sync_seconds: Histogram::new(SYNC_BUCKETS_SECONDS),
            agent_synced_at_seconds: Family::default(),
            connections: Gauge::default(),
            evicted_connections: Counter::default(),
            refused_connections: Counter::default(),
            refused_requests: Counter::default(),
            certificate_expires_at_seconds: Gauge::default(),
        }
    }
}

impl Meters {
    pub fn register(&self, registry: &mut Registry) {
        let started_at = ConstGauge::new(self.started_at_seconds);
        registry.register("start_timestamp_seconds", "When this process opened the ledger", started_at);
        registry.register("journal_sync_seconds", "Writing and syncing one batch", self.journal_sync_seconds.clone());
        registry.register(
            "agent_sync_timestamp_seconds",
            "When a cluster's agent last fetched what Slurm must enforce",
            self.agent_synced_at_seconds.clone(),
        );
        registry.register("connections", "Open connections", self.connections.clone());
        for (name, help, counter) in [
            ("evicted_connections", "Idle connections that were closed to make room", &self.evicted_connections),
            ("refused_connections", "New connections that were closed as none was idle", &self.refused_connections),
            ("refused_requests", "Requests past their caller's share", &self.refused_requests),
        ] {
            registry.register(name, help, counter.clone());
        }
        if self.certificate_expires_at_seconds.get() != 0 {
            let expires_at = self.certificate_expires_at_seconds.clone();
            registry.register("certificate_expiry_timestamp_seconds", "When the certificate in use ends", expires_at);
        }
    }
}
