//! A producer that waits for every in-sync replica, and says why when they do not answer.

use std::time::Duration;

use parking_lot::Mutex;
use rdkafka::{
    ClientConfig, ClientContext, Message,
    config::RDKafkaLogLevel,
    error::KafkaError,
    producer::{BaseProducer, BaseRecord, DeliveryResult, Producer as _, ProducerContext},
};

use crate::{Diagnostics, Fault, Right, SettingsError, create, describe_topic};

/// Drop it after a fault, with whatever it still means to send.
pub struct Producer(BaseProducer<Receipts>);

impl Producer {
    pub fn new(config: &ClientConfig, diagnostics: &Diagnostics) -> Result<Self, SettingsError> {
        let receipts = Receipts { diagnostics: diagnostics.clone(), last: Mutex::new(Ok(0)) };
        create(config.clone().set("acks", "all"), receipts).map(Self)
    }

    /// Without a partition, the key picks one.
    pub fn enqueue(&self, topic: &str, partition: Option<i32>, key: &[u8], payload: &[u8]) -> Result<(), Fault> {
        let record = BaseRecord { partition, ..BaseRecord::to(topic).key(key).payload(payload) };
        self.0.send(record).map_err(|(error, _)| self.explain(topic, error))
    }

    /// Waits until the brokers have all that was enqueued for the topic. Returns the offset of the last message.
    pub fn deliver(&self, topic: &str, timeout: Duration) -> Result<i64, Fault> {
        let flushed = self.0.flush(timeout);
        let last = self.0.context().last.lock().clone();
        last.and_then(|offset| flushed.map(|()| offset)).map_err(|error| self.explain(topic, error))
    }

    fn explain(&self, topic: &str, error: KafkaError) -> Fault {
        let diagnostics = &self.0.context().diagnostics;
        // After a fatal error, messages fail with no word of it.
        let error = self.0.client().fatal_error().map_or(error.clone(), |(code, _)| match code {
            rdkafka::error::RDKafkaErrorCode::GaplessGuarantee => error,
            code => KafkaError::Global(code),
        });
        self.0.poll(Duration::from_millis(10));
        match diagnostics.explain(&error, Right::Write) {
            // Messages for a topic that is missing only time out.
            Fault::Unreachable(cause) => match describe_topic(self.0.client(), topic) {
                Err(error) => diagnostics.explain(&error, Right::Write),
                Ok(_) => Fault::Unreachable(format!("{cause}; the topic may have too few replicas in sync")),
            },
            fault => fault,
        }
    }
}

struct Receipts {
    diagnostics: Diagnostics,
    /// The offset of the last message, or the first failure.
    last: Mutex<Result<i64, KafkaError>>,
}

impl ClientContext for Receipts {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.diagnostics.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.diagnostics.error(error, reason);
    }
}

impl ProducerContext for Receipts {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult, (): ()) {
        let mut last = self.last.lock();
        if last.is_ok() {
            *last = result.as_ref().map(Message::offset).map_err(|(error, _)| error.clone());
        }
    }
}
