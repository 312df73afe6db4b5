//! One attachment to the topic. It outlasts a lost connection; after other trouble a new one is made.
//!
//! A message's value is a line of the journal, or a piece of a long one, and its key is the mark.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use hourbook_engine::replica::{Mark, Replica};
use hourbook_kafka_client::{Fault, Producer, REQUEST_TIMEOUT, Right, describe_topic, is_connection_error};
use rdkafka::{
    Message, Offset, TopicPartitionList, consumer::Consumer as _, error::KafkaError, message::BorrowedMessage,
};

use super::{JournalTopic, Trouble};
use crate::client::{Consumer, POLL_WAIT, is_group_error, is_offset_error};

/// Half of what a broker takes unless it is told otherwise.
const PIECE_BYTES: usize = 512 << 10;
/// What is sent before any of it is read back.
const MAX_SENT_ENTRIES: u64 = 2_000;
const MAX_SENT_BYTES: usize = 16 << 20;
/// Past all that a replaced writer can have sent after the promotion, so that it finds that when it starts again.
const LOOK_BACK_MESSAGES: i64 = 2 * MAX_SENT_ENTRIES as i64 + 1_000;
const MAX_READ_MESSAGES: usize = 8_192;
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Link<'a> {
    topic: &'a JournalTopic,
    consumer: Consumer,
    /// Made when it is first needed, so that a follower needs no right to write.
    producer: Option<Producer>,
    next_offset: i64,
    /// Of the messages that the broker is known to have.
    end_offset: i64,
    heard_at: Instant,
    has_met_stranger: bool,
    has_fetched: bool,
    has_delivered: bool,
    /// The entry after which the last sending began.
    sent_after: Option<u64>,
}

impl<'a> Link<'a> {
    /// For a journal of `size` entries. Each has at least one message, so no later entry lies before offset `size`.
    pub fn attach(topic: &'a JournalTopic, size: u64) -> Result<Self, Trouble> {
        let consumer = topic.connector.consumer().map_err(Trouble::of_client)?;
        let offsets = survey(&consumer, topic, |error| topic.connector.explain(&consumer, &error))?;
        let next_offset = (offsets.end.min(size as i64) - LOOK_BACK_MESSAGES).max(offsets.start);
        let mut assignment = TopicPartitionList::new();
        let added = assignment.add_partition_offset(topic.name.as_str(), 0, Offset::Offset(next_offset));
        added.and_then(|()| consumer.assign(&assignment)).map_err(Trouble::of_client)?;
        Ok(Self {
            topic,
            consumer,
            producer: None,
            next_offset,
            end_offset: offsets.end,
            heard_at: Instant::now(),
            has_met_stranger: false,
            has_fetched: false,
            has_delivered: false,
            sent_after: None,
        })
    }

    pub fn unread_messages(&self) -> u64 {
        (self.end_offset - self.next_offset).max(0).unsigned_abs()
    }

    /// Whether the broker has let it read and, if `must_send`, write. Attaching takes neither right.
    pub fn is_proven(&self, must_send: bool) -> bool {
        self.has_fetched && (self.has_delivered || !must_send)
    }

    pub fn survey(&mut self) -> Result<(), Trouble> {
        let explain = |error| self.topic.connector.diagnostics.explain(&error, Right::Describe);
        let end = survey(&self.consumer, self.topic, explain)?.end;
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
        for count in 0..MAX_READ_MESSAGES {
            let Some(message) = self.consumer.poll(if count == 0 { POLL_WAIT } else { Duration::ZERO }) else { break };
            let message = match message {
                Ok(message) => message,
                Err(KafkaError::PartitionEOF(_)) => {
                    self.has_fetched = true;
                    break;
                }
                Err(error) if is_connection_error(&error) || is_group_error(&error) => continue,
                Err(error) if is_offset_error(&error) => return Err(Trouble::Shrunk),
                Err(error) => return Err(self.topic.connector.diagnostics.explain(&error, Right::Read).into()),
            };
            match mark_of(&message) {
                Some(mark) => take(&mark, message.payload().unwrap_or_default())?,
                None if std::mem::replace(&mut self.has_met_stranger, true) => {}
                None => tracing::warn!(offset = message.offset(), "the journal topic has messages that are no entries"),
            }
            self.next_offset = message.offset() + 1;
            self.heard_at = Instant::now();
            self.has_fetched = true;
        }
        let is_stuck = self.unread_messages() > 0 && self.heard_at.elapsed() > DELIVERY_TIMEOUT;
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
        for seq in confirmed + 1..=size.min(confirmed + MAX_SENT_ENTRIES) {
            let (mark, line) = replica.marked(seq)?;
            self.enqueue(mark, line)?;
            bytes += line.len();
            if bytes >= MAX_SENT_BYTES {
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
            producer.enqueue(self.topic.name.as_str(), Some(0), &mark, piece)?;
        }
        Ok(())
    }

    /// What was delivered then counts as unread.
    fn deliver(&mut self) -> Result<(), Trouble> {
        let Some(producer) = &self.producer else { return Ok(()) };
        let last_offset = producer.deliver(self.topic.name.as_str(), DELIVERY_TIMEOUT)?;
        self.has_delivered = true;
        // A broker that knows a retry for a repeat may not say where the first went.
        (self.end_offset, self.heard_at) = (self.next_offset.max(last_offset) + 1, Instant::now());
        Ok(())
    }
}

fn survey(
    consumer: &Consumer,
    topic: &JournalTopic,
    explain: impl Fn(KafkaError) -> Fault + Copy,
) -> Result<Range<i64>, Trouble> {
    let described = describe_topic(consumer.client(), topic.name.as_str()).map_err(explain)?;
    match described.topics().first().map_or(0, |topic| topic.partitions().len()) {
        0 => Err(Trouble::NoTopic),
        1 => {
            let (low, high) = consumer.fetch_watermarks(topic.name.as_str(), 0, REQUEST_TIMEOUT).map_err(explain)?;
            topic.connector.diagnostics.forget_failures();
            Ok(low..high)
        }
        several => Err(Trouble::Partitions(several)),
    }
}

fn mark_of(message: &BorrowedMessage) -> Option<Mark> {
    serde_json::from_slice(message.key()?).ok()
}

fn producer(topic: &JournalTopic) -> Result<Producer, Trouble> {
    let mut config = topic.connector.config.clone();
    // No entry may reach the topic unless all before it have.
    config.set("enable.idempotence", "true").set("enable.gapless.guarantee", "true");
    Producer::new(&config, &topic.connector.diagnostics).map_err(Trouble::of_client)
}
