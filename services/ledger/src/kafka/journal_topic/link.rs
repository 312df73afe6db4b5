//! One attachment to the topic. After any trouble its place is in doubt, so a new one is made.
//!
//! A message's value is a line of the journal, or a piece of a long one, and its key is the mark. A header would do
//! as well, but Tansu searches all of a topic's headers for each message that it hands out.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use hourbook_engine::replica::{Mark, Replica};
use parking_lot::Mutex;
use rdkafka::{
    ClientContext, Message, Offset, TopicPartitionList,
    config::RDKafkaLogLevel,
    consumer::Consumer as _,
    error::KafkaError,
    message::BorrowedMessage,
    producer::{BaseProducer, BaseRecord, DeliveryResult, Producer, ProducerContext},
};

use super::{JournalTopic, Trouble};
use crate::kafka::client::{Complaints, Consumer};

/// Half of what a broker takes unless it is told otherwise.
const PIECE_BYTES: usize = 512 << 10;
/// What is sent before any of it is read back.
const MOST_SENT_ENTRIES: u64 = 2_000;
const MOST_SENT_BYTES: usize = 16 << 20;
/// Past all that a replaced writer can have sent after the promotion, so that it finds that when it starts again.
const LOOK_BACK_MESSAGES: i64 = 2 * MOST_SENT_ENTRIES as i64 + 1_000;
const MOST_READ_MESSAGES: usize = 8_192;
const POLL_WAIT: Duration = Duration::from_millis(100);
const BROKER_PATIENCE: Duration = Duration::from_secs(3);
const DELIVERY_PATIENCE: Duration = Duration::from_secs(30);

pub struct Link<'a> {
    topic: &'a JournalTopic,
    consumer: Consumer,
    /// Made when it is first needed, so that a follower needs no right to write.
    producer: Option<BaseProducer<Deliveries>>,
    next_offset: i64,
    /// Of the messages that the broker is known to have.
    end_offset: i64,
    heard_at: Instant,
    has_met_stranger: bool,
    /// The entry after which the last sending began.
    sent_after: Option<u64>,
}

impl<'a> Link<'a> {
    /// For a journal of `size` entries. Each has at least one message, so no later entry lies before offset `size`.
    pub fn attach(topic: &'a JournalTopic, size: u64) -> Result<Self, Trouble> {
        let consumer: Consumer = topic.config.create_with_context(topic.complaints.clone())?;
        // Only a poll hands over librdkafka's complaints.
        let offsets = survey(&consumer, topic).inspect_err(|_| _ = consumer.poll(POLL_WAIT))?;
        let next_offset = (offsets.end.min(size as i64) - LOOK_BACK_MESSAGES).max(offsets.start);
        let mut assignment = TopicPartitionList::new();
        assignment.add_partition_offset(topic.name.as_str(), 0, Offset::Offset(next_offset))?;
        consumer.assign(&assignment)?;
        let (end_offset, heard_at) = (offsets.end, Instant::now());
        Ok(Self {
            topic,
            consumer,
            producer: None,
            next_offset,
            end_offset,
            heard_at,
            has_met_stranger: false,
            sent_after: None,
        })
    }

    pub fn unread_messages(&self) -> u64 {
        (self.end_offset - self.next_offset).max(0).unsigned_abs()
    }

    pub fn survey(&mut self) -> Result<(), Trouble> {
        let end = survey(&self.consumer, self.topic)?.end;
        if end < self.next_offset {
            return Err(Trouble::Shrunk);
        }
        if self.unread_messages() == 0 {
            self.heard_at = Instant::now();
        }
        self.end_offset = end;
        Ok(())
    }

    /// Waits briefly for messages, and hands over those that have come.
    pub fn read(&mut self, mut take: impl FnMut(&Mark, &[u8]) -> Result<(), Trouble>) -> Result<(), Trouble> {
        for count in 0..MOST_READ_MESSAGES {
            let Some(message) = self.consumer.poll(if count == 0 { POLL_WAIT } else { Duration::ZERO }) else { break };
            let message = message?;
            match mark_of(&message) {
                Some(mark) => take(&mark, message.payload().unwrap_or_default())?,
                None if std::mem::replace(&mut self.has_met_stranger, true) => {}
                None => tracing::warn!(offset = message.offset(), "the journal topic has messages that are no entries"),
            }
            (self.next_offset, self.heard_at) = (message.offset() + 1, Instant::now());
        }
        let is_stuck = self.unread_messages() > 0 && self.heard_at.elapsed() > DELIVERY_PATIENCE;
        if is_stuck { Err(Trouble::Unconfirmed) } else { Ok(()) }
    }

    pub fn read_into(&mut self, replica: &mut Replica) -> Result<(), Trouble> {
        self.read(|mark, bytes| Ok(replica.take(mark, bytes)?))?;
        Ok(replica.flush()?)
    }

    /// Sends the first of the entries that the topic lacks. All before must have been read.
    pub fn send_lacking(&mut self, replica: &mut Replica, size: u64) -> Result<(), Trouble> {
        let (confirmed, mut bytes) = (replica.confirmed(), 0);
        if self.sent_after.replace(confirmed) == Some(confirmed) {
            return Err(Trouble::Unconfirmed);
        }
        for seq in confirmed + 1..=size.min(confirmed + MOST_SENT_ENTRIES) {
            let (mark, line) = replica.marked(seq)?;
            self.enqueue(mark, line)?;
            bytes += line.len();
            if bytes >= MOST_SENT_BYTES {
                break;
            }
        }
        self.deliver()
    }

    pub fn send(&mut self, mark: Mark, line: &[u8]) -> Result<(), Trouble> {
        self.enqueue(mark, line)?;
        self.deliver()
    }

    fn enqueue(&mut self, mark: Mark, line: &[u8]) -> Result<(), Trouble> {
        let producer = match &self.producer {
            Some(producer) => producer,
            None => self.producer.insert(producer(self.topic)?),
        };
        for (mark, piece) in mark.cut(line, PIECE_BYTES) {
            let mark = serde_json::to_vec(&mark).expect("a mark has a JSON form");
            let record = BaseRecord::to(self.topic.name.as_str()).partition(0).key(&mark).payload(piece);
            producer.send(record).map_err(|(error, _)| error)?;
        }
        Ok(())
    }

    /// What was delivered then counts as unread.
    fn deliver(&mut self) -> Result<(), Trouble> {
        let Some(producer) = &self.producer else { return Ok(()) };
        producer.flush(DELIVERY_PATIENCE)?;
        let last_offset = producer.context().last.lock().clone()?;
        // A broker that knows a retry for a repeat may not say where the first went.
        (self.end_offset, self.heard_at) = (self.next_offset.max(last_offset) + 1, Instant::now());
        Ok(())
    }
}

fn survey(consumer: &Consumer, topic: &JournalTopic) -> Result<Range<i64>, Trouble> {
    let described = consumer.fetch_metadata(Some(topic.name.as_str()), BROKER_PATIENCE)?;
    match described.topics().first().map_or(0, |topic| topic.partitions().len()) {
        0 => Err(Trouble::NoTopic),
        1 => Ok(consumer.fetch_watermarks(topic.name.as_str(), 0, BROKER_PATIENCE).map(|(low, high)| low..high)?),
        several => Err(Trouble::Partitions(several)),
    }
}

fn mark_of(message: &BorrowedMessage) -> Option<Mark> {
    serde_json::from_slice(message.key()?).ok()
}

fn producer(topic: &JournalTopic) -> Result<BaseProducer<Deliveries>, KafkaError> {
    let mut config = topic.config.clone();
    // No entry may reach the topic unless all before it have.
    config.set("enable.idempotence", "true").set("enable.gapless.guarantee", "true").set("acks", "all");
    config.create_with_context(Deliveries { complaints: topic.complaints.clone(), last: Mutex::new(Ok(0)) })
}

struct Deliveries {
    complaints: Complaints,
    /// The offset of the last message, or the first failure.
    last: Mutex<Result<i64, KafkaError>>,
}

impl ClientContext for Deliveries {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.complaints.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.complaints.error(error, reason);
    }
}

impl ProducerContext for Deliveries {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult, (): ()) {
        let mut last = self.last.lock();
        if last.is_ok() {
            *last = result.as_ref().map(Message::offset).map_err(|(error, _)| error.clone());
        }
    }
}
