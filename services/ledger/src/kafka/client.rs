//! librdkafka's clients, set up so that the journal alone says where to resume.

use std::sync::Arc;

use anyhow::{anyhow, bail};
use hourbook_core::name::Text;
use parking_lot::Mutex;
use rdkafka::{
    ClientConfig, ClientContext,
    config::RDKafkaLogLevel,
    consumer::{BaseConsumer, ConsumerContext},
    error::KafkaError,
};

use crate::config::Kafka;

/// What the ledger's promises rest on.
const FIXED: [(&str, &str); 5] = [
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("enable.partition.eof", "false"),
    ("auto.offset.reset", "error"),
    ("allow.auto.create.topics", "false"),
];

const DEFAULTS: [(&str, &str); 5] = [
    ("client.id", "hourbook"),
    ("check.crcs", "true"),
    ("fetch.wait.max.ms", "200"),
    // librdkafka would rest for a second whenever its queue is full.
    ("fetch.queue.backoff.ms", "10"),
    ("reconnect.backoff.max.ms", "2000"),
];

/// Keeps librdkafka's last complaint, which says more than the error of the call that then fails.
#[derive(Clone, Default)]
pub struct Complaints(pub Arc<Mutex<Option<String>>>);

impl ClientContext for Complaints {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        tracing::debug!(?level, facility, "{message}");
        if facility == "FAIL" {
            *self.0.lock() = Some(message.into());
        }
    }

    fn error(&self, error: KafkaError, reason: &str) {
        tracing::debug!(%error, "{reason}");
    }
}

impl ConsumerContext for Complaints {}

pub type Consumer = BaseConsumer<Complaints>;

pub fn configure(kafka: &Kafka) -> anyhow::Result<ClientConfig> {
    // Left to itself, OpenSSL frees its locks as the process exits, under the threads of a client that is still closing.
    #[cfg(feature = "kafka-tls")]
    openssl_sys::init();
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", kafka.brokers.iter().map(Text::as_str).collect::<Vec<_>>().join(","));
    config.set("group.id", kafka.group.as_ref().map_or("hourbook", Text::as_str));
    for (key, value) in DEFAULTS.into_iter().chain(FIXED) {
        config.set(key, value);
    }
    for (key, value) in kafka.flat_settings() {
        if FIXED.iter().any(|fixed| fixed.0 == key && fixed.1 != value) {
            bail!("kafka.settings: {key} cannot be changed, since the ledger keeps its own positions; remove it");
        }
        config.set(key, value);
    }
    config.set_log_level(RDKafkaLogLevel::Info);
    Ok(config)
}

pub fn connect(config: &ClientConfig, complaints: &Complaints) -> anyhow::Result<Consumer> {
    config.create_with_context(complaints.clone()).map_err(|error| {
        // The error's own text would show the value, which may be a password.
        let cause = match error {
            KafkaError::ClientConfig(_, cause, key, _) => format!("{key}: {cause}"),
            other => other.to_string(),
        };
        let lacks_tls = !cfg!(feature = "kafka-tls") && (cause.contains("SSL") || cause.contains("SASL"));
        anyhow!(
            "kafka.settings: {cause}{}",
            if lacks_tls { "; build with `--features kafka-tls` for TLS and SCRAM" } else { "" }
        )
    })
}
