//! The loop that surveys the topics, takes messages in batches and books them.

use std::{
    collections::{BTreeMap, VecDeque},
    time::{Duration, Instant},
};

use hourbook_api::PartitionStatus;
use hourbook_app::{
    intake::batch::{BATCHES_UNDER_WAY, Batch, Intake, Sent},
    service::Service,
};
use hourbook_engine::{Lane, Settle};
use hourbook_kafka_client::{Fault, Right, is_connection_error};
use hourbook_rules::{Command, Position, Request, Source};
use hourbook_slurm::read_message;
use hourbook_types::Text;
use rdkafka::{Message, Offset, TopicPartitionList, consumer::Consumer as _, error::KafkaError};

use super::{
    Feed, Partition,
    group::Group,
    health::Health,
    is_due,
    track::{Track, position_before},
};
use crate::client::{Consumer, POLL_WAIT, RETRY_AFTER, SURVEY_EVERY, drain, is_group_error, is_offset_error};

const ADVANCE_EVERY: Duration = Duration::from_secs(60);
/// librdkafka reports a refused fetch only once, so a new consumer asks again after so long.
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(3);
const STALLED_AFTER: Duration = Duration::from_secs(30);
const MAX_BATCH_MESSAGES: usize = 4_096;

#[derive(Debug, thiserror::Error)]
enum Trouble {
    #[error("cannot set up a consumer: {0:#}")]
    Consumer(#[from] anyhow::Error),
    #[error("cannot assign the partitions: {0}")]
    Assignment(#[from] KafkaError),
    #[error("paused: {0}")]
    Ledger(#[from] hourbook_engine::Error),
}

/// A consumer outlasts the errors of its connections, since a new one would meet the same broker that is down.
struct Fetcher {
    consumer: Consumer,
    made_at: Instant,
    /// librdkafka passes over messages that it cannot decode, so after a refusal a later offset proves nothing.
    was_refused: bool,
}

/// The messages of one batch, and the last of each partition among them.
#[derive(Default)]
struct Taken {
    batch: Batch,
    reached: BTreeMap<Partition, Position>,
    /// A partition whose last message has changed.
    replaced: Option<Partition>,
}

/// Batches that are queued, oldest first, each with the positions that it reaches.
struct UnderWay<'a> {
    intake: Intake<'a>,
    batches: VecDeque<(Option<Sent<'a>>, BTreeMap<Partition, Position>)>,
}

pub struct Reader<'a> {
    service: &'a Service,
    feed: &'a Feed,
    tracks: BTreeMap<Partition, Track>,
    fetcher: Option<Fetcher>,
    /// False whenever the consumer's positions are in doubt. They are then set again from the tracks, after a survey.
    is_attached: bool,
    /// Batches were booked without settling, while catching up.
    is_unsettled: bool,
    health: Health,
    /// The last error of the consumer's own connections, which a survey does not share.
    fetch_fault: Option<Fault>,
    group: Group,
    advanced_at: Instant,
}

impl<'a> Reader<'a> {
    pub fn new(service: &'a Service, feed: &'a Feed) -> Self {
        Self {
            service,
            feed,
            tracks: BTreeMap::new(),
            fetcher: None,
            is_attached: false,
            is_unsettled: false,
            health: Health::default(),
            fetch_fault: None,
            group: Group::default(),
            advanced_at: Instant::now(),
        }
    }

    pub fn run(&mut self) {
        while is_due(self.service) {
            if let Err(trouble) = self.round() {
                self.is_attached = false;
                self.tracks.values_mut().for_each(|track| track.waiting_since = None);
                self.health.troubles = vec![trouble.to_string()];
                self.publish();
                std::thread::sleep(RETRY_AFTER);
            }
        }
        // Were the duplicates since the last position to expire, the next start would take them for a loss.
        if self.service.engine.writes()
            && let Err(error) = self.advance()
        {
            tracing::warn!(%error, "stopping without recording how far Kafka was read");
        }
        self.commit();
    }

    fn round(&mut self) -> Result<(), Trouble> {
        self.survey()?;
        let is_stalled = self.note_stall();
        let should_ask_again =
            |fetcher: &mut Fetcher| (is_stalled || fetcher.was_refused) && fetcher.made_at.elapsed() >= ASK_AGAIN_AFTER;
        if self.fetcher.take_if(should_ask_again).is_some() {
            self.is_attached = false;
        }
        if self.tracks.values().all(|track| !track.is_reachable) {
            // The brokers may come back as another cluster, which a consumer that knew the old one would not trust.
            self.fetcher = None;
            self.publish();
            std::thread::sleep(RETRY_AFTER);
            return Ok(());
        }
        if !self.is_attached {
            self.attach()?;
        }
        let intake = Intake::new(&self.service.engine, actor(), None, self.feed.settings.cluster.clone());
        let mut under_way = UnderWay { intake, batches: VecDeque::new() };
        let read = self.read_for_a_while(&mut under_way);
        // What is queued is booked even after a failure, and the tracks must know of it.
        self.await_all_but(0, &mut under_way).and(read)?;
        if self.advanced_at.elapsed() >= ADVANCE_EVERY {
            self.advance()?;
        }
        self.commit();
        Ok(())
    }

    fn read_for_a_while(&mut self, under_way: &mut UnderWay<'a>) -> Result<(), Trouble> {
        let began = Instant::now();
        while began.elapsed() < SURVEY_EVERY && self.is_attached && is_due(self.service) {
            let taken = self.take();
            self.book(taken, under_way)?;
            self.record_empty_partitions()?;
            self.publish();
        }
        Ok(())
    }

    /// Brings the tracks up to date with the brokers, and records what they have lost.
    fn survey(&mut self) -> Result<(), Trouble> {
        let state = self.service.engine.state();
        let mut survey = self.feed.survey(|topic| state.positions.keys().any(|(known, _)| known == topic));
        for (partition, track) in &mut self.tracks {
            let offsets = survey.offsets.remove(partition);
            self.is_attached &= track.is_reachable == offsets.is_some();
            track.is_reachable = offsets.is_some();
            track.offsets = offsets.unwrap_or(track.offsets.clone());
            // Not every broker complains of an offset past the end.
            self.is_attached &= !track.is_reachable || track.next_offset() <= track.offsets.end;
        }
        for (partition, offsets) in survey.offsets {
            let last =
                state.positions.get(&partition).cloned().unwrap_or_else(|| position_before(&partition, &offsets));
            self.tracks.insert(partition, Track::new(last, offsets));
            self.is_attached = false;
        }
        // With no trouble to explain it, a partition that is not there went when its topic was made anew.
        self.tracks.retain(|_, track| track.is_reachable || !survey.troubles.is_empty());
        self.health.troubles = survey.troubles;
        self.health.notes = survey.notes;
        self.health.notes.extend(Group::note(self.feed));
        // While it is attached, the consumer may hold messages that the broker has since deleted.
        if self.is_attached {
            return Ok(());
        }
        let reachable = self.tracks.iter().filter(|(_, track)| track.is_reachable);
        self.record_gaps(reachable.filter_map(|(partition, track)| Some((partition.clone(), track.gap()?))).collect())
    }

    /// Whether a broker that answers surveys has long handed out none of the messages that it has.
    fn note_stall(&mut self) -> bool {
        let positions = self.fetcher.as_ref().and_then(|fetcher| fetcher.consumer.position().ok()).unwrap_or_default();
        let mut stalled = None;
        for ((topic, partition), track) in &mut self.tracks {
            // The consumer passes the marks that end transactions, which are no messages.
            let position = positions.find_partition(topic.as_str(), *partition).and_then(|at| at.offset().to_raw());
            if !track.is_reachable || track.lag() == 0 || position >= Some(track.offsets.end) {
                track.waiting_since = None;
            } else if track.waiting_since.get_or_insert_with(Instant::now).elapsed() >= STALLED_AFTER {
                stalled = Some(format!("no message comes from partition {partition} of {topic}"));
            }
        }
        let Some(stalled) = stalled else { return false };
        self.health.note_refusal(self.fetch_fault.iter().fold(stalled, |stalled, fault| format!("{stalled}: {fault}")));
        true
    }

    /// A partition with messages gets its position from the first of them. The others wait for every comparison, since
    /// the time of a gap begins at the last position that was recorded.
    fn record_empty_partitions(&self) -> Result<(), hourbook_engine::Error> {
        if self.tracks.values().any(|track| track.is_comparing) {
            return Ok(());
        }
        let state = self.service.engine.state();
        let unrecorded = self.tracks.iter().filter(|(partition, _)| !state.positions.contains_key(partition));
        let empty = unrecorded.filter(|(_, track)| track.offsets.is_empty());
        self.submit(empty.map(|(_, track)| advance_to(&track.last)).collect())
    }

    fn attach(&mut self) -> Result<(), Trouble> {
        let mut assignment = TopicPartitionList::new();
        for ((topic, partition), track) in self.tracks.iter_mut().filter(|(_, track)| track.is_reachable) {
            assignment.add_partition_offset(topic.as_str(), *partition, Offset::Offset(track.resume()))?;
        }
        let fetcher = match self.fetcher.take() {
            Some(fetcher) => {
                fetcher.consumer.unassign()?;
                drain(&fetcher.consumer);
                fetcher
            }
            None => Fetcher { consumer: self.feed.connector.consumer()?, made_at: Instant::now(), was_refused: false },
        };
        fetcher.consumer.assign(&assignment)?;
        self.fetcher = Some(fetcher);
        self.is_attached = true;
        Ok(())
    }

    fn take(&mut self) -> Taken {
        let mut taken = Taken::default();
        let Some(Fetcher { consumer, was_refused, .. }) = &mut self.fetcher else { return taken };
        let now = self.service.engine.now();
        for count in 0..MAX_BATCH_MESSAGES {
            let message = match consumer.poll(if count == 0 { POLL_WAIT } else { Duration::ZERO }) {
                None => break,
                Some(Ok(message)) => message,
                Some(Err(error)) if is_group_error(&error) => continue,
                Some(Err(error)) => match self.feed.connector.diagnostics.explain(&error, Right::Read) {
                    // The next survey says whether it lasts.
                    fault if is_connection_error(&error) || is_offset_error(&error) || fault == Fault::NoTopic => {
                        self.fetch_fault = Some(fault);
                        self.is_attached = false;
                        break;
                    }
                    fault => {
                        // The error does not say which topic it is about.
                        let topics = Vec::from_iter(self.feed.settings.topics.iter().map(Text::as_str)).join(" or ");
                        self.health.note_refusal(format!("cannot read topic {topics}: {fault}"));
                        *was_refused = true;
                        continue;
                    }
                },
            };
            let Some(topic) = self.feed.settings.topics.iter().find(|it| it.as_str() == message.topic()) else {
                continue;
            };
            let partition = (topic.clone(), message.partition());
            let payload = message.payload().unwrap_or_default();
            let position = Position {
                topic: partition.0.clone(),
                partition: partition.1,
                offset: message.offset(),
                crc32: crc32fast::hash(payload),
            };
            let Some(track) = self.tracks.get_mut(&partition) else { continue };
            let last = taken.reached.get(&partition).unwrap_or(&track.last);
            if *was_refused && position.offset > last.offset + i64::from(!track.is_comparing) {
                continue;
            }
            if !std::mem::take(&mut track.is_comparing) {
                let read = read_message(payload, self.feed.settings.cluster.as_ref(), now);
                taken.batch.push(Source::Kafka(position.clone()), read);
                taken.reached.insert(partition, position);
                track.waiting_since = None;
            } else if track.last != position {
                taken.replaced = Some(partition);
            }
            if taken.batch.is_full() || taken.replaced.is_some() {
                break;
            }
        }
        taken
    }

    /// In a backlog, the next batch is read while the last ones are decided and committed.
    fn book(&mut self, Taken { batch, reached, replaced }: Taken, under_way: &mut UnderWay<'a>) -> Result<(), Trouble> {
        // First, since the time of a gap begins at the last message that was booked.
        if let Some(partition) = replaced {
            self.await_all_but(0, under_way)?;
            self.record_gaps(vec![(partition, "the message last read is no longer in its place".into())])?;
        }
        // Settling after each batch of a backlog would post grants only to correct them.
        let lags = |(partition, track): (&Partition, &Track)| {
            let mut latest = [&reached].into_iter().chain(under_way.batches.iter().rev().map(|(_, reached)| reached));
            latest.find_map(|reached| reached.get(partition)).unwrap_or(&track.last).offset + 1 < track.offsets.end
        };
        let is_behind = !reached.is_empty() && self.tracks.iter().any(lags);
        let settle = if is_behind { Settle::Later } else { Settle::Touched };
        let sent = under_way.intake.send_live(batch, settle, &self.service.namesakes)?;
        under_way.batches.push_back((sent, reached));
        self.await_all_but(if is_behind { BATCHES_UNDER_WAY - 1 } else { 0 }, under_way)?;
        if self.is_unsettled && !is_behind {
            self.service.engine.submit(Lane::Bulk, Vec::new(), Settle::All(None))?;
        }
        self.is_unsettled = is_behind;
        Ok(())
    }

    /// A track moves only once its messages are durable, so after any failure they are simply read again.
    fn await_all_but(&mut self, left: usize, UnderWay { intake, batches }: &mut UnderWay<'a>) -> Result<(), Trouble> {
        while batches.len() > left
            && let Some((sent, reached)) = batches.pop_front()
        {
            // No later batch is booked after one that failed, though one that had nothing to book would move its tracks.
            sent.map_or(Ok(()), |sent| intake.count(sent)).inspect_err(|_| batches.clear())?;
            for (partition, position) in reached {
                self.tracks.entry(partition).and_modify(|track| track.last = position);
            }
        }
        if intake.retimed > 0 && self.health.warning.is_none() {
            let warning = "messages have corrected runs of a dump that was read in the wrong time zone; for its other runs, \
                           import it again with the right --timezone and --correct-times";
            tracing::warn!("{warning}");
            self.health.warning = Some(warning.into());
        }
        for row in intake.rejections.drain(..) {
            tracing::warn!(place = row.place, cause = row.cause, "rejected a message");
        }
        Ok(())
    }

    /// A gap erases its partition's position, so the place from which reading goes on is recorded with it.
    fn record_gaps(&mut self, gaps: Vec<(Partition, String)>) -> Result<(), Trouble> {
        let restart = |partition| position_before(partition, &self.tracks[partition].offsets);
        let restarts = Vec::from_iter(gaps.iter().map(|(partition, _)| restart(partition)));
        let records = gaps.iter().map(|((topic, partition), cause)| Request {
            actor: actor(),
            source: None,
            command: Command::Gap { topic: topic.clone(), partition: *partition, cause: Text::fitted(cause) },
        });
        self.submit(records.chain(restarts.iter().map(advance_to)).collect())?;
        for ((partition, cause), restart) in gaps.into_iter().zip(restarts) {
            let advice = "messages may have been missed; import sacct for that time to be sure";
            tracing::error!(topic = %partition.0, partition = partition.1, cause, "{advice}");
            self.tracks.entry(partition).and_modify(|track| track.last = restart);
            self.is_attached = false;
        }
        Ok(())
    }

    /// Records the positions that only duplicates have moved, so that a restart need not read them again.
    fn advance(&mut self) -> Result<(), Trouble> {
        self.submit(self.tracks.values().map(|track| advance_to(&track.last)).collect())?;
        self.advanced_at = Instant::now();
        Ok(())
    }

    fn submit(&self, requests: Vec<Request>) -> Result<(), hourbook_engine::Error> {
        if !requests.is_empty() {
            self.service.engine.submit(Lane::Bulk, requests, Settle::Later)?;
        }
        Ok(())
    }

    fn commit(&mut self) {
        let reachable = self.tracks.iter().filter(|(_, track)| track.is_reachable);
        self.group.commit(self.feed, reachable.map(|(partition, track)| (partition, track.next_offset())));
    }

    fn publish(&self) {
        let partitions = self.tracks.iter().map(|((topic, partition), track)| PartitionStatus {
            topic: topic.clone(),
            partition: *partition,
            next_offset: track.next_offset(),
            lag: track.lag(),
        });
        self.health.publish(self.service, partitions.collect());
    }
}

fn actor() -> Text {
    Text::fitted("system:kafka")
}

fn advance_to(position: &Position) -> Request {
    Request { actor: actor(), source: Some(Source::Kafka(position.clone())), command: Command::Advance }
}
