//! Reads what is committed to a topic of one partition. It outlasts a lost connection.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use hourbook_kafka_client::{Fault, REQUEST_TIMEOUT, Right, describe_topic, is_connection_error};
use rdkafka::{Message, Offset, TopicPartitionList, consumer::Consumer as _, error::KafkaError};

use super::{Aside, Trouble};
use crate::client::{Connector, Consumer, is_group_error, is_offset_error};

const MAX_READ_MESSAGES: usize = 8_192;
const STALLED_AFTER: Duration = Duration::from_secs(30);

pub struct Tail<'a> {
    topic: &'a str,
    connector: &'a Connector,
    consumer: Aside<Consumer>,
    /// Those that the broker had committed when it was last asked.
    pub offsets: Range<i64>,
    /// It passes the marks that end transactions, which are no messages.
    pub next_offset: i64,
    heard_at: Instant,
    /// Whether the broker has let it read, which describing the topic does not prove.
    pub has_fetched: bool,
}

impl<'a> Tail<'a> {
    /// It reads nothing before a `seek`.
    pub fn attach(connector: &'a Connector, topic: &'a str) -> Result<Self, Trouble> {
        let consumer = Aside::new(connector.consumer().map_err(Trouble::of_client)?);
        let offsets = survey(&consumer, connector, topic, |error| connector.explain(&consumer, &error))?;
        let (next_offset, heard_at) = (offsets.start, Instant::now());
        Ok(Self { topic, connector, consumer, offsets, next_offset, heard_at, has_fetched: false })
    }

    pub fn seek(&mut self, offset: i64) -> Result<(), Trouble> {
        (self.next_offset, self.heard_at) = (offset.max(self.offsets.start), Instant::now());
        let mut assignment = TopicPartitionList::new();
        let added = assignment.add_partition_offset(self.topic, 0, Offset::Offset(self.next_offset));
        added.and_then(|()| self.consumer.assign(&assignment)).map_err(Trouble::of_client)
    }

    /// Until the next `seek`, so that a writer does not fetch all that it sends.
    pub fn rest(&mut self) -> Result<(), Trouble> {
        self.consumer.unassign().map_err(Trouble::of_client)
    }

    pub fn unread_messages(&self) -> u64 {
        (self.offsets.end - self.next_offset).max(0).unsigned_abs()
    }

    pub fn survey(&mut self) -> Result<(), Trouble> {
        let explain = |error| self.connector.diagnostics.explain(&error, Right::Describe);
        let offsets = survey(&self.consumer, self.connector, self.topic, explain)?;
        if offsets.end < self.offsets.end {
            return Err(Trouble::Shrunk);
        }
        if self.unread_messages() == 0 {
            self.heard_at = Instant::now();
        }
        self.offsets = offsets;
        Ok(())
    }

    /// Waits so long for a message, and hands over the key and value of each that has come.
    pub fn read(
        &mut self,
        wait: Duration,
        mut take: impl FnMut(&[u8], Option<&[u8]>) -> Result<(), Trouble>,
    ) -> Result<(), Trouble> {
        let (before, mut is_drained) = (self.next_offset, false);
        for count in 0..MAX_READ_MESSAGES {
            match self.consumer.poll(if count == 0 { wait } else { Duration::ZERO }) {
                Some(Ok(message)) => {
                    take(message.key().unwrap_or_default(), message.payload())?;
                    (self.next_offset, self.has_fetched) = (message.offset() + 1, true);
                }
                end @ (None | Some(Err(KafkaError::PartitionEOF(_)))) => {
                    (self.has_fetched, is_drained) = (self.has_fetched || end.is_some(), true);
                    break;
                }
                Some(Err(error)) if is_connection_error(&error) || is_group_error(&error) => {}
                Some(Err(error)) if is_offset_error(&error) => return Err(Trouble::Shrunk),
                Some(Err(error)) => return Err(self.connector.diagnostics.explain(&error, Right::Read).into()),
            }
        }
        if is_drained && self.unread_messages() > 0 {
            let positions = self.consumer.position().unwrap_or_default();
            let position = positions.find_partition(self.topic, 0).and_then(|it| it.offset().to_raw());
            self.next_offset = self.next_offset.max(position.unwrap_or(0));
        }
        if self.next_offset > before {
            self.heard_at = Instant::now();
        }
        if self.unread_messages() > 0 && self.heard_at.elapsed() > STALLED_AFTER {
            Err(Trouble::Stalled)
        } else {
            Ok(())
        }
    }
}

fn survey(
    consumer: &Consumer,
    connector: &Connector,
    topic: &str,
    explain: impl Fn(KafkaError) -> Fault + Copy,
) -> Result<Range<i64>, Trouble> {
    let described = describe_topic(consumer.client(), topic).map_err(explain)?;
    match described.topics().first().map_or(0, |topic| topic.partitions().len()) {
        0 => Err(Trouble::NoTopic),
        1 => {
            let (low, high) = consumer.fetch_watermarks(topic, 0, REQUEST_TIMEOUT).map_err(explain)?;
            connector.diagnostics.forget_failures();
            Ok(low..high)
        }
        several => Err(Trouble::Partitions(several)),
    }
}
