//! librdkafka's clients, set up so that the journal alone says where to resume.

use std::time::Duration;

use anyhow::{Context, bail};
use hourbook_kafka_client::{Diagnostics, Fault, Right, create};
use hourbook_types::Text;
use rdkafka::{
    ClientConfig,
    config::RDKafkaLogLevel,
    consumer::BaseConsumer,
    error::{KafkaError, RDKafkaErrorCode},
};

use crate::Kafka;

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

pub const POLL_WAIT: Duration = Duration::from_millis(100);
pub const SURVEY_EVERY: Duration = Duration::from_secs(2);
pub const RETRY_AFTER: Duration = Duration::from_millis(500);

pub type Consumer = BaseConsumer<Diagnostics>;

/// Makes clients that share their settings and what they hear of failures.
pub struct Connector {
    pub config: ClientConfig,
    pub diagnostics: Diagnostics,
}

impl Connector {
    pub fn new(kafka: &Kafka) -> anyhow::Result<Self> {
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
        Ok(Self { config, diagnostics: Diagnostics::default() })
    }

    pub fn consumer(&self) -> anyhow::Result<Consumer> {
        create(&self.config, self.diagnostics.clone()).context("kafka.settings")
    }

    /// The cause of an error from a question to a consumer that is assigned nothing.
    pub fn explain(&self, consumer: &Consumer, error: &KafkaError) -> Fault {
        drain(consumer);
        self.diagnostics.explain(error, Right::Describe)
    }
}

/// Hands the waiting events of a consumer that is assigned nothing to its diagnostics.
pub fn drain(consumer: &Consumer) {
    // With no time at all, a poll would end at the first line of librdkafka's log.
    while consumer.poll(Duration::from_millis(1)).is_some() {}
}

/// Whether an error from a poll is only about the consumer group, which no reading depends on.
pub fn is_group_error(error: &KafkaError) -> bool {
    use RDKafkaErrorCode as Code;
    matches!(
        error.rdkafka_error_code(),
        Some(
            Code::GroupAuthorizationFailed
                | Code::CoordinatorNotAvailable
                | Code::CoordinatorLoadInProgress
                | Code::NotCoordinator
                | Code::WaitingForCoordinator
        )
    )
}

/// Whether an error from a poll says that the broker no longer has the offset that was asked for.
pub fn is_offset_error(error: &KafkaError) -> bool {
    use RDKafkaErrorCode as Code;
    matches!(error.rdkafka_error_code(), Some(Code::AutoOffsetReset | Code::OffsetOutOfRange | Code::LogTruncation))
}
