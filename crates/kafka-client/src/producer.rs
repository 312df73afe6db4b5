//! A producer that waits for every in-sync replica, and says why when they do not answer.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use rdkafka::{
    ClientConfig, ClientContext, Message,
    config::RDKafkaLogLevel,
    error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code},
    producer::{BaseProducer, BaseRecord, DeliveryResult, Producer as _, ProducerContext},
};

use crate::{Diagnostics, Fault, Right, SettingsError, create, describe_topic};

/// rdkafka's own flush sleeps for a tenth of a second at a time.
const POLL_EVERY: Duration = Duration::from_micros(200);

/// Drop it after a fault, with whatever it still means to send.
pub struct Producer(BaseProducer<Receipts>);

impl Producer {
    pub fn new(config: &ClientConfig, diagnostics: &Diagnostics) -> Result<Self, SettingsError> {
        let receipts = Receipts { diagnostics: diagnostics.clone(), last: Mutex::new(Ok(None)) };
        create(config.clone().set("acks", "all"), receipts).map(Self)
    }

    /// For the calls of a transaction.
    pub fn client(&self) -> &BaseProducer<impl ProducerContext> {
        &self.0
    }

    /// The key picks the partition.
    pub fn enqueue(&self, topic: &str, key: &[u8], payload: &[u8]) -> Result<(), Fault> {
        let record = BaseRecord::with_opaque_to(topic, 0).key(key).payload(payload);
        self.0.send(record).map_err(|(error, _)| self.explain(topic, error))
    }

    /// To a topic's first partition, once there is room. `deliver_while` gives the offsets of those that are `tracked`.
    pub fn enqueue_first(&self, topic: &str, key: &[u8], payload: Option<&[u8]>, tracked: bool) -> KafkaResult<()> {
        let mut record =
            BaseRecord { payload, ..BaseRecord::with_opaque_to(topic, tracked.into()).partition(0).key(key) };
        loop {
            record = match self.0.send(record) {
                Err((KafkaError::MessageProduction(Code::QueueFull), record)) => record,
                sent => return sent.map_err(|(error, _)| error),
            };
            self.0.poll(Duration::from_millis(5));
        }
    }

    /// Waits until the brokers have all that was enqueued for the topic.
    pub fn deliver(&self, topic: &str, timeout: Duration) -> Result<(), Fault> {
        let began = Instant::now();
        self.deliver_while(|| began.elapsed() < timeout).map(drop).map_err(|error| self.explain(topic, error))
    }

    pub fn deliver_while(&self, is_worth_waiting: impl Fn() -> bool) -> KafkaResult<Option<Range<i64>>> {
        let mut waiting = self.0.in_flight_count();
        while waiting > 0 && self.0.context().last.lock().is_ok() {
            self.0.poll(Duration::ZERO);
            if std::mem::replace(&mut waiting, self.0.in_flight_count()) == waiting {
                is_worth_waiting().then_some(()).ok_or(KafkaError::Flush(Code::OperationTimedOut))?;
                std::thread::sleep(POLL_EVERY);
            }
        }
        std::mem::replace(&mut self.0.context().last.lock(), Ok(None))
    }

    pub fn explain(&self, topic: &str, error: KafkaError) -> Fault {
        let diagnostics = &self.0.context().diagnostics;
        // After a fatal error, messages fail with no word of it.
        let error = self.0.client().fatal_error().map_or(error, |(code, _)| KafkaError::Global(code));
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
    /// The offsets of the tracked messages since the last delivery, or the first failure.
    last: Mutex<KafkaResult<Option<Range<i64>>>>,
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
    /// 1 for a message that is tracked.
    type DeliveryOpaque = usize;

    fn delivery(&self, result: &DeliveryResult, tracked: usize) {
        let last = &mut *self.last.lock();
        match (result, &mut *last) {
            (Err((error, _)), Ok(_)) => *last = Err(error.clone()),
            // A broker that knows a retry for a repeat may not say where the first went.
            (Ok(message), Ok(offsets)) if tracked == 1 && message.offset() >= 0 => {
                offsets.get_or_insert(message.offset()..0).end = message.offset() + 1;
            }
            _ => {}
        }
    }
}
