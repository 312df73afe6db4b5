//! The loop that surveys the topics, takes messages in batches and books them.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use hourbook_api::status::{KafkaStatus, PartitionStatus};
use hourbook_core::{
    command::{Command, Position, Request, Source},
    name::Text,
};
use hourbook_engine::{Lane, Settle, ShiftCheck};
use hourbook_slurm::read_message;
use rdkafka::{
    Message, Offset, TopicPartitionList,
    consumer::{CommitMode, Consumer},
    error::KafkaError,
};

use super::{Feed, client};
use crate::{
    intake::{Batch, Intake},
    service::Service,
};

const POLL_WAIT: Duration = Duration::from_millis(100);
const BROKER_PATIENCE: Duration = Duration::from_secs(3);
const SURVEY_EVERY: Duration = Duration::from_secs(2);
const RETRY_AFTER: Duration = Duration::from_millis(500);
const ADVANCE_EVERY: Duration = Duration::from_secs(60);
const MOST_BATCH_MESSAGES: usize = 4_096;

type Partition = (Text, i32);

#[derive(Default)]
struct Track {
    /// The last message booked or found to be a duplicate, which may be ahead of the journal's position.
    last: Option<Position>,
    /// The next message must be `last` again.
    comparing: bool,
    offsets: std::ops::Range<i64>,
}

impl Track {
    fn next_offset(&self) -> i64 {
        self.last.as_ref().map_or(self.offsets.start, |last| last.offset + 1)
    }
}

#[derive(Debug, thiserror::Error)]
enum Trouble {
    #[error("waiting for Kafka: {0}")]
    Broker(#[from] KafkaError),
    #[error("paused: {0}")]
    Ledger(#[from] hourbook_engine::Error),
}

pub struct Reader<'a> {
    service: &'a Service,
    feed: &'a Feed,
    tracks: BTreeMap<Partition, Track>,
    /// Dropped whenever its positions are in doubt. A new one starts from the tracks, and knows no old topic.
    consumer: Option<client::Consumer>,
    /// Topics that the broker does not offer, each with its reason.
    missing: Vec<String>,
    /// Batches were booked without settling, while catching up.
    unsettled: bool,
    warning: Option<String>,
    committed: TopicPartitionList,
    advanced_at: Instant,
}

impl<'a> Reader<'a> {
    pub fn new(service: &'a Service, feed: &'a Feed) -> Self {
        let (tracks, committed, advanced_at) = (BTreeMap::new(), TopicPartitionList::new(), Instant::now());
        Self {
            service,
            feed,
            tracks,
            consumer: None,
            missing: Vec::new(),
            unsettled: false,
            warning: None,
            committed,
            advanced_at,
        }
    }

    pub fn run(mut self) {
        while !self.service.is_stopping() {
            if let Err(trouble) = self.round() {
                self.rest();
                let complaint = self.feed.complaints.0.lock().take().filter(|_| matches!(trouble, Trouble::Broker(_)));
                self.publish(Some(trouble.to_string()), complaint);
            }
        }
        self.commit();
    }

    /// Waits before the next try, and meanwhile hears what went wrong.
    fn rest(&mut self) {
        self.consumer = None;
        let began = Instant::now();
        while began.elapsed() < RETRY_AFTER && !self.service.is_stopping() {
            _ = self.feed.scout.poll(POLL_WAIT);
        }
    }

    fn round(&mut self) -> Result<(), Trouble> {
        self.survey()?;
        if self.consumer.is_none() {
            self.attach()?;
        }
        let began = Instant::now();
        let lasts = if self.missing.is_empty() { SURVEY_EVERY } else { RETRY_AFTER };
        while began.elapsed() < lasts && self.consumer.is_some() && !self.service.is_stopping() {
            self.take_batch()?;
            self.publish(
                (!self.missing.is_empty()).then(|| format!("waiting for {}", self.missing.join(" and "))),
                None,
            );
        }
        self.advance()?;
        self.commit();
        Ok(())
    }

    /// Finds every partition and its offsets, and notices those that are new or have shrunk.
    fn survey(&mut self) -> Result<(), Trouble> {
        let (scout, mut found) = (&self.feed.scout, BTreeMap::new());
        _ = scout.poll(Duration::ZERO);
        self.missing.clear();
        for topic in &self.feed.settings.topics {
            for described in scout.fetch_metadata(Some(topic.as_str()), BROKER_PATIENCE)?.topics() {
                if let Some(error) = described.error() {
                    self.missing.push(format!("topic {topic} ({})", rdkafka::types::RDKafkaErrorCode::from(error)));
                }
                for id in described.partitions().iter().map(|partition| partition.id()) {
                    // One partition without a leader must not hold up the others.
                    match scout.fetch_watermarks(topic.as_str(), id, BROKER_PATIENCE) {
                        Ok((low, high)) => _ = found.insert((topic.clone(), id), low..high),
                        Err(error) => self.missing.push(format!("partition {id} of {topic} ({error})")),
                    }
                }
            }
        }
        let mut changed = !found.keys().eq(self.tracks.keys());
        self.tracks.retain(|partition, _| found.contains_key(partition));
        let state = self.service.engine.state();
        for (partition, offsets) in found {
            let last = state.positions.get(&partition).cloned();
            let track = self.tracks.entry(partition).or_insert_with(|| Track { last, ..Track::default() });
            // Not every broker complains of an offset past the end.
            changed |= track.last.as_ref().is_some_and(|last| last.offset >= offsets.end);
            track.offsets = offsets;
        }
        self.consumer.take_if(|_| changed);
        Ok(())
    }

    fn attach(&mut self) -> Result<(), Trouble> {
        let mut assignment = TopicPartitionList::new();
        for (partition, track) in &mut self.tracks {
            if let Some(last) = track.last.as_ref().filter(|last| !track.offsets.contains(&last.offset)) {
                let (offset, offsets) = (last.offset, &track.offsets);
                record_gap(self.service, partition, &format!("offset {offset} is gone; the broker has {offsets:?}"))?;
                track.last = None;
            }
            track.comparing = track.last.is_some();
            let offset = track.last.as_ref().map_or(Offset::Beginning, |last| Offset::Offset(last.offset));
            assignment.add_partition_offset(partition.0.as_str(), partition.1, offset)?;
        }
        let consumer: client::Consumer = self.feed.config.create_with_context(self.feed.complaints.clone())?;
        consumer.assign(&assignment)?;
        self.consumer = Some(consumer);
        Ok(())
    }

    /// A track moves only once its messages are durable, so after any failure they are simply read again.
    fn take_batch(&mut self) -> Result<(), Trouble> {
        let (engine, cluster) = (&self.service.engine, self.feed.settings.cluster.as_ref());
        let (mut batch, mut reached, mut count, mut failed) = (Batch::default(), BTreeMap::new(), 0, None);
        let (Some(consumer), mut moved) = (&self.consumer, false) else { return Ok(()) };
        while count < MOST_BATCH_MESSAGES && !batch.is_full() && !moved {
            let message = match consumer.poll(if count == 0 { POLL_WAIT } else { Duration::ZERO }) {
                Some(Ok(message)) => message,
                Some(Err(error)) => {
                    failed = Some(error);
                    break;
                }
                None => break,
            };
            let (partition, payload) =
                ((Text::fitted(message.topic()), message.partition()), message.payload().unwrap_or_default());
            let (topic, offset, crc32) = (partition.0.clone(), message.offset(), crc32fast::hash(payload));
            let position = Position { topic, partition: partition.1, offset, crc32 };
            let Some(track) = self.tracks.get_mut(&partition) else { continue };
            if !std::mem::take(&mut track.comparing) {
                batch.push(Source::Kafka(position.clone()), read_message(payload, cluster, engine.now()));
                reached.insert(partition, position);
                count += 1;
            } else if track.last.as_ref() != Some(&position) {
                record_gap(self.service, &partition, "the message last read is no longer in its place")?;
                (track.last, moved) = (None, true);
            }
        }
        self.consumer.take_if(|_| moved);

        // Settling after each batch of a backlog would post grants only to correct them.
        let lags = |(partition, track): (&Partition, &Track)| {
            reached.get(partition).map_or(track.next_offset(), |at: &Position| at.offset + 1) < track.offsets.end
        };
        let is_behind = count > 0 && self.tracks.iter().any(lags);
        self.warn_if_shifted(&batch)?;
        let mut intake = Intake::new(engine, actor(), None, cluster.cloned());
        intake.book(batch, if is_behind { Settle::Later } else { Settle::Touched })?;
        intake
            .rejections
            .iter()
            .for_each(|row| tracing::warn!(place = row.place, cause = row.cause, "rejected a message"));
        for (partition, position) in reached {
            self.tracks.entry(partition).and_modify(|track| track.last = Some(position));
        }
        if self.unsettled && !is_behind {
            engine.submit(Lane::Bulk, Vec::new(), Settle::All(None))?;
        }
        self.unsettled = is_behind;
        failed.map_or(Ok(()), |error| Err(error.into()))
    }

    /// A feed cannot refuse, and a message's times are right. But its runs are now charged twice, so it says so.
    fn warn_if_shifted(&mut self, batch: &Batch) -> Result<(), Trouble> {
        let mut check = ShiftCheck::default();
        if batch.has_reports() && self.warning.is_none() {
            self.service.engine.check_shift(&mut check, &batch.reports())?;
        }
        if let Some(shift) = check.verdict() {
            let warning = format!("{shift}; a dump was imported in the wrong time zone, and they are charged twice");
            tracing::error!("{warning}");
            self.warning = Some(warning);
        }
        Ok(())
    }

    /// Records the positions that only duplicates have moved, so that a restart need not read them again.
    fn advance(&mut self) -> Result<(), Trouble> {
        if self.advanced_at.elapsed() >= ADVANCE_EVERY {
            let sources = self.tracks.values().filter_map(|track| track.last.clone().map(Source::Kafka));
            let requests =
                sources.map(|source| Request { actor: actor(), source: Some(source), command: Command::Advance });
            self.service.engine.submit(Lane::Bulk, requests.collect(), Settle::Later)?;
            self.advanced_at = Instant::now();
        }
        Ok(())
    }

    /// Only for those who watch consumer lag. The ledger never reads these offsets.
    fn commit(&mut self) {
        let mut offsets = TopicPartitionList::new();
        for ((topic, partition), track) in self.tracks.iter().filter(|(_, track)| track.last.is_some()) {
            _ = offsets.add_partition_offset(topic.as_str(), *partition, Offset::Offset(track.next_offset()));
        }
        if offsets.count() > 0
            && offsets != self.committed
            && self.feed.scout.commit(&offsets, CommitMode::Async).is_ok()
        {
            self.committed = offsets;
        }
    }

    /// Logs a trouble when it begins and when it ends, not at each try.
    fn publish(&self, trouble: Option<String>, complaint: Option<String>) {
        let partitions = self.tracks.iter().map(|((topic, partition), track)| PartitionStatus {
            topic: topic.clone(),
            partition: *partition,
            next_offset: track.next_offset(),
            lag: (track.offsets.end - track.next_offset()).max(0),
        });
        let mut status = self.service.kafka.lock();
        let before = status.take().and_then(|status| status.trouble);
        let trouble = match (trouble, before) {
            (Some(now), Some(before)) if before.starts_with(&now) && (before != now || complaint.is_none()) => {
                Some(before)
            }
            (Some(now), _) => {
                let now = complaint.map_or(now.clone(), |complaint| format!("{now}: {complaint}"));
                tracing::warn!("{now}");
                Some(now)
            }
            (None, before) => {
                before.inspect(|_| tracing::info!(partitions = self.tracks.len(), "reading from Kafka"));
                None
            }
        };
        *status = Some(KafkaStatus { trouble, warning: self.warning.clone(), partitions: partitions.collect() });
    }
}

fn actor() -> Text {
    Text::fitted("system:kafka")
}

fn record_gap(service: &Service, (topic, partition): &Partition, cause: &str) -> Result<(), hourbook_engine::Error> {
    let command = Command::Gap { topic: topic.clone(), partition: *partition, cause: Text::fitted(cause) };
    service.engine.submit(Lane::Bulk, vec![Request { actor: actor(), source: None, command }], Settle::Later)?;
    tracing::error!(%topic, partition, cause, "messages may have been missed; import sacct for that time to be sure");
    Ok(())
}
