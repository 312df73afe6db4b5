//! Feeds that have stopped bringing runs.

use std::collections::BTreeMap;

use hourbook_rules::State;
use hourbook_types::{Instant, Text};

use super::{Thresholds, Warning, WarningKind};

/// A reader that keeps up with a busy cluster is behind by less.
const MAX_USUAL_LAG: i64 = 1_000;
const KAFKA: &str = "kafka";

/// How far one partition has been read.
#[derive(Debug, Clone, PartialEq)]
pub struct Reading {
    pub topic: Text,
    pub partition: i32,
    pub next_offset: i64,
    pub lag: i64,
}

/// Since when the Kafka feed has been in trouble or stood still. One that was never shown a feed finds nothing wrong.
#[derive(Debug, Default, Clone)]
pub struct KafkaWatch {
    trouble: Option<(Instant, Text)>,
    /// Each partition with unread messages, and since when it has been at its offset.
    lagging: BTreeMap<(Text, i32), (Instant, Reading)>,
}

impl KafkaWatch {
    pub fn observe(&mut self, now: Instant, trouble: Option<&str>, readings: impl IntoIterator<Item = Reading>) {
        let since = self.trouble.as_ref().map_or(now, |(since, _)| *since);
        self.trouble = trouble.map(|cause| (since, Text::fitted(cause)));
        let lagging = readings.into_iter().filter(|reading| reading.lag > 0).map(|reading| {
            let place = (reading.topic.clone(), reading.partition);
            let unmoved = self.lagging.get(&place).filter(|(_, before)| before.next_offset == reading.next_offset);
            (place, (unmoved.map_or(now, |(since, _)| *since), reading))
        });
        self.lagging = lagging.collect();
    }

    /// Whether many runs may be about to arrive. Trouble counts only until it is a stall, which may last for good.
    pub fn is_catching_up(&self, thresholds: &Thresholds, now: Instant) -> bool {
        self.lagging.values().map(|(_, reading)| reading.lag).sum::<i64>() > MAX_USUAL_LAG
            || self.trouble.as_ref().is_some_and(|(since, _)| now - *since < thresholds.kafka_seconds.into())
    }

    /// For the key of a warning that is not due: whether it was a feed's stall and is over, so that the next is news.
    ///
    /// After a restart no stall of Kafka is due for a while, so that one is over only once the feed is seen to be well.
    pub fn has_recovered_from(&self, key: &str) -> bool {
        match key.split_once(':').filter(|(kind, _)| *kind == WarningKind::FeedStalled.word()) {
            Some((_, KAFKA)) => self.trouble.is_none() && self.lagging.is_empty(),
            other => other.is_some(),
        }
    }

    pub(super) fn stall(&self, thresholds: &Thresholds, now: Instant) -> Option<Warning> {
        let is_long = |since: &Instant| now - *since >= thresholds.kafka_seconds.into();
        let summary = match self.trouble.as_ref().filter(|(since, _)| is_long(since)) {
            Some((since, cause)) => format!("The Kafka feed has been in trouble since {since}: {cause}"),
            None => {
                let (since, Reading { topic, partition, lag, .. }) =
                    self.lagging.values().find(|(since, _)| is_long(since))?;
                format!(
                    "The Kafka feed has not moved since {since}, with {lag} unread in {topic}, partition {partition}"
                )
            }
        };
        let advice = "New runs are not being charged. Check the brokers, `hourbook status` and the service's log.";
        Some(Warning::new(WarningKind::FeedStalled, KAFKA, summary, advice.into()))
    }
}

pub(super) fn behind(state: &State, thresholds: &Thresholds, now: Instant) -> impl Iterator<Item = Warning> {
    let late = state.sweeps.iter().filter(move |(_, swept)| now - swept.through >= thresholds.sweep_seconds.into());
    late.map(|(cluster, swept)| {
        let summary = format!("Cluster {cluster} is reconciled with sacct only up to {}", swept.through);
        let advice = "Runs whose messages were lost are not being found. Check that hourbook-agent runs, and its log.";
        Warning::new(WarningKind::FeedStalled, &format!("sweep:{cluster}"), summary, advice.into())
    })
}
